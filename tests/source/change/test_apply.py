import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from optimizer.errors import BadInput
from optimizer.source.change.apply import Edit, apply_edits, digest
from optimizer.source.change.diff import text_edits, unified_diff

CANDIDATE = "import math\ndef f(x):\n    y = 'é'\n    return math.pi"
SOURCES = [
    b"def f(x):\n    return x\n",
    b"def f(x):\r\n    return x\r\n",
    b"\xef\xbb\xbfdef f(x):\n    return x",
    b"# coding: latin-1\n" + b"a = '\xe9'\n" * 12 + b"def f(x):\n    return x\nb = 1",
    "def f(x):\n    return '😀'".encode(),
]


@pytest.mark.parametrize("file", ["m.py", "my código/é m.py"])
@pytest.mark.parametrize("source", SOURCES)
def test_git_applies_the_diff(git, patched, source, file):
    patch = patched(source, CANDIDATE, file=file)
    git("apply", stdin=unified_diff(patch).encode("utf-8", "surrogateescape"))
    assert patch.target.path.read_bytes() == patch.source


@pytest.mark.parametrize("source", SOURCES)
def test_text_edits_give_the_patched_text(patched, source):
    patch = patched(source, CANDIDATE)
    units = patch.target.text.encode("utf-16-le")
    lengths = [len(line.encode("utf-16-le")) + 2 for line in patch.target.text.split("\n")]
    for edit in reversed(text_edits(patch)):
        ends = (edit.range.start, edit.range.end)
        start, stop = (sum(lengths[: end.line]) + 2 * end.character for end in ends)
        assert stop <= sum(lengths) - 2
        units = units[:start] + edit.newText.encode("utf-16-le") + units[stop:]
    assert units.decode("utf-16-le").replace("\r\n", "\n") == patch.text


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_applying_keeps_the_mode_and_links(write, link):
    path = write("m.py", "old text")
    path.chmod(0o751)
    other = path.with_name("link.py")
    link(path, other)
    apply_edits({other: Edit(digest(b"old text"), b"new")})
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o751)
    assert other.samefile(path)
    assert sorted(os.listdir()) == ["link.py", "m.py"]


def test_a_file_that_has_changed_is_left_alone(write):
    path = write("m.py", "edited")
    with pytest.raises(BadInput, match="has changed"):
        apply_edits({path: Edit(digest(b"old"), b"new")})
    assert path.read_text() == "edited"


def test_of_many_patches_to_one_file_at_once_exactly_one_is_applied(tmp_path):
    path = tmp_path / "m.py"
    path.write_bytes(b"x = 0\n")
    before = digest(path.read_bytes())
    sources = [b"x = %d\n" % number for number in range(1, 9)]
    with ThreadPoolExecutor(len(sources)) as pool:
        tries = {new: pool.submit(apply_edits, {path: Edit(before, new)}) for new in sources}
    assert [s for s, tried in tries.items() if not tried.exception()] == [path.read_bytes()]


@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_a_patch_that_stops_half_way_is_undone(write, tmp_path, monkeypatch, failure):
    old, last = write("old.py", "a"), write("last.py", "b")
    edits = {
        tmp_path / "new" / "deep" / "m.py": Edit(None, b"n"),
        old: Edit(digest(b"a"), None),
        last: Edit(digest(b"b"), b"c"),
    }

    def fail(_):
        monkeypatch.setattr(os, "fsync", id)
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((BadInput, KeyboardInterrupt)):
        apply_edits(edits)
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"old.py": "a", "last.py": "b"}
