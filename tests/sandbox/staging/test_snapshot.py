import os
import shutil
from pathlib import Path

import pytest

from sandbox.staging import listing, snapshot
from tests.sandbox.driving import write


def take(root: Path) -> tuple[set[str], list[str]]:
    """What can be read in the copy, and the notes."""
    copy = root.with_name("copy")
    taken = snapshot.TreeSnapshot(root, copy, ())
    taken.update()
    return {str(path.relative_to(copy)) for path in copy.rglob("*") if path.is_file()}, taken.notes


def project(tmp_path: Path, *names: str) -> Path:
    return write(tmp_path / "project", dict.fromkeys(names, "text"))


def test_secrets_and_tooling_stay_out(tmp_path: Path) -> None:
    kept = {"a.py", "pkg/credentials.py", "pkg/data.json", ".coveragerc", ".github/scripts/x.py"}
    left = [".env", ".env.local", ".env.py", "pkg/prod.env", "TLS.PEM", "pkg/id_ed25519", ".netrc"]
    left += [".git/HEAD", ".optimize/runs/1", "node_modules/x/y.js", ".aws/config"]
    left += ["any name/pyvenv.cfg", "any name/lib/x.py", "conda/conda-meta/x", "conda/lib/x.py"]
    assert take(project(tmp_path, *kept, *left)) == (kept, [])


def test_links_work_within_the_project_and_never_lead_out(tmp_path: Path) -> None:
    root = project(tmp_path, "real/a.py", ".env")
    write(tmp_path, {"outside/private.txt": "secret"})
    links = {"alias.py": root / "real/a.py", "env.txt": ".env", "loop": "loop"}
    links |= {"out": "../outside", "out.txt": tmp_path / "outside/private.txt"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    files, (note,) = take(root)
    assert files == {"real/a.py", "alias.py"}
    assert (tmp_path / "copy/alias.py").resolve() == tmp_path / "copy/real/a.py"
    assert note.startswith("2 link(s)")


def test_a_named_pipe_is_not_waited_on(tmp_path: Path) -> None:
    root = project(tmp_path, "a.py")
    os.mkfifo(root / "pipe.py")
    assert take(root) == ({"a.py"}, [])


def test_of_a_home_folder_only_modules_and_packages_are_taken(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    kept = {"script.py", "pkg/__init__.py", "pkg/table.csv"}
    root = project(tmp_path, *kept, "taxes.csv", "Documents/other.py")
    monkeypatch.setenv("HOME", str(root))
    files, (note,) = take(root)
    assert files == kept
    assert "not a project" in note


def test_data_never_crowds_out_code(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(listing, "MAX_DATA_FILES", 4)
    monkeypatch.setattr(listing, "MAX_DATA_BYTES", 100)
    root = project(tmp_path, "b.txt", "c.txt", "data/d.txt", "z/deep/a.py")
    (root / "a.bin").write_bytes(bytes(99))
    files, notes = take(root)
    assert files == {"b.txt", "c.txt", "data/d.txt", "z/deep/a.py"}
    assert notes == ["1 file(s) did not fit in the sandbox, such as a.bin"]


def test_a_huge_tree_is_not_walked_to_its_end(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(listing, "MAX_ENTRIES", 5)
    files, (note,) = take(project(tmp_path, "a.py", *(f"deep/{n}/x.py" for n in range(20))))
    assert files == {"a.py", "deep/0/x.py"}
    assert note.startswith("19 folder(s) did not fit")


@pytest.mark.parametrize("layout", ["data/{0}.csv", "data/{1}/{0}.csv", "a{0}.csv"])
def test_a_heap_of_data_pushes_out_neither_source_nor_small_inputs(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, layout: str
) -> None:
    monkeypatch.setattr(listing, "MAX_ENTRIES", 200)
    monkeypatch.setattr(listing, "MAX_DATA_FILES", 50)
    wanted = {"src/app/__init__.py", "src/app/a/b/c.py", "tests/cases/one.json", "in/sales.csv"}
    heap = [layout.format(n, n % 20) for n in range(440)]
    files, notes = take(project(tmp_path, *wanted, *heap, "zebra.py"))
    assert wanted | {"zebra.py"} < files
    assert len(files) == 53
    assert all("did not fit" in note for note in notes) and notes


def test_what_cannot_be_read_is_named(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def refusing(call):
        def refuse(path, *others):
            if "locked" in str(path):
                raise PermissionError
            return call(path, *others)

        return refuse

    root = project(tmp_path, "a.py", "locked.csv", "locked/b.py")
    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    monkeypatch.setattr(shutil, "copyfile", refusing(shutil.copyfile))
    assert [note.split()[-1] for note in take(root)[1]] == ["locked", "locked.csv"]


def test_bytecode_from_before_an_edit_is_left_out(tmp_path: Path) -> None:
    root = project(tmp_path, "a.py", "b.py", "__pycache__/a.x.pyc", "__pycache__/b.x.pyc")
    for name, time in {"a.py": 5.9, "b.py": 5.1}.items():
        os.utime(root / name, (time, time))
        os.utime(root / f"__pycache__/{name[0]}.x.pyc", (5.5, 5.5))
    assert take(root)[0] == {"a.py", "b.py", "__pycache__/b.x.pyc"}


def test_an_update_follows_removals_and_changes_of_kind(tmp_path: Path) -> None:
    root, copy = project(tmp_path, "gone/a.py", "becomes_folder", "becomes_file/x"), tmp_path / "c"
    (root / "link").symlink_to("gone/a.py")
    taken = snapshot.TreeSnapshot(root, copy, ())
    assert taken.update() and not taken.update()
    shutil.rmtree(root)
    project(tmp_path, "becomes_folder/x", "becomes_file", "link")
    assert taken.update()
    found = {str(path.relative_to(copy)) for path in copy.rglob("*") if not path.is_symlink()}
    assert found == {"becomes_folder", "becomes_folder/x", "becomes_file", "link"}


def test_the_copy_is_readable_by_another_user_and_keeps_its_times(tmp_path: Path) -> None:
    mask = os.umask(0o077)
    try:
        root = project(tmp_path, "pkg/a.py")
        os.utime(root / "pkg/a.py", (5, 5))
        take(root)
    finally:
        os.umask(mask)
    file = tmp_path / "copy/pkg/a.py"
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o644, 0o755)
    assert file.stat().st_mtime == 5
