"""The hunks in files that are not Python source: data, configuration, and what is only listed."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from optimizer.source.change.hunks.hunk import Hunk, Side
from optimizer.source.change.hunks.mutants import text_mutant
from optimizer.source.types import Change, Location

_PROSE = re.compile(
    r"(docs?|\.github|\.gitlab|\.circleci)/.*|(changelog\.d|news)/[^/]*|[^/]*\.(md|rst|adoc)"
)
_ABOUT = re.compile(
    r"(.*/)?(readme|change(s|log)|history|news|licen[cs]e|authors|contribut\w+|notice)"
    r"(\.(md|rst|txt|adoc))?",
    re.IGNORECASE,
)
_BUILD_TOOL = re.compile(rb"setuptools|distutils|skbuild")
_METADATA = re.compile(
    r"(.*/)?(pyproject\.toml|setup\.cfg|(tox|mypy|pytest)\.ini|MANIFEST\.in|py\.typed|.*\.pyi"
    r"|\.(git\w+|editorconfig|flake8|coveragerc|(pre-commit-config|gitlab-ci|readthedocs)\.ya?ml)"
    r"|\.?ruff\.toml|mkdocs\.yml|CODEOWNERS|noxfile\.py)|docs?/(source/)?conf\.py"
)
_DEPENDENCIES = re.compile(r"(.*/)?(requirements.*\.(txt|in)|.*\.lock|Pipfile|environment\.ya?ml)")
# Lines are compared in quadratic time, and each block costs a run of the program.
_LARGEST_TEXT, _MOST_BLOCKS = 1 << 20, 6


def listed_as(path: str, before: bytes | None, after: bytes | None) -> str:
    """Why no program can tell the two apart, if its name shows that."""
    is_metadata = _is_metadata(path, before, after)
    if is_metadata and _requirements(path, before) == _requirements(path, after):
        return "metadata"
    is_prose = _PROSE.fullmatch(path) or _ABOUT.fullmatch(path)
    return "prose" if is_prose and not path.endswith(".py") else ""


def is_about_the_project(path: str) -> bool:
    """AUTHORS is, while authors.txt may be a program's data."""
    return bool(_ABOUT.fullmatch(path)) and PurePosixPath(path).stem.isupper()


def is_packaging(path: str, *sources: bytes | None) -> bool:
    return _is_metadata(path, *sources) or bool(_DEPENDENCIES.fullmatch(path))


def _is_metadata(path: str, *sources: bytes | None) -> bool:
    """An ordinary module may be called setup.py too."""
    is_setup = PurePosixPath(path).name == "setup.py"
    builds = is_setup and any(_BUILD_TOOL.search(each or b"") for each in sources)
    return builds or bool(_METADATA.fullmatch(path))


def _requirements(path: str, source: bytes | None) -> object:
    text = (source or b"").decode("utf-8-sig", "replace")
    if PurePosixPath(path).name == "pyproject.toml":
        with suppress(tomllib.TOMLDecodeError, AttributeError):
            table = tomllib.loads(text)
            poetry = table.get("tool", {}).get("poetry", {})
            return table.get("project", {}).get("dependencies"), poetry.get("dependencies")
        return text
    return re.findall(r"install_requires\s*=\s*(?:\[[^\]]*\]|.*(?:\n[ \t]+.+)*)", text)


def document_hunks(path: str, before: bytes | None, after: bytes | None) -> Iterator[Hunk]:
    def whole(lack: str) -> Hunk:
        return Hunk("original" if after is None else "candidate", Location(path, 1), lack)

    if is_packaging(path, before, after):
        yield whole("the dependencies change, and both versions run on the same packages")
    elif path.endswith(".ipynb"):
        yield whole("a notebook is not run")
    elif max(len(before or b""), len(after or b"")) > _LARGEST_TEXT:
        yield whole(f"a file of more than {_LARGEST_TEXT >> 20} MiB is not mutated")
    elif b"\0" in (before or b"") + (after or b""):
        yield whole("a binary file is not mutated")
    else:
        blocks = list(_blocks(path, before or b"", after or b""))
        if len(blocks) > _MOST_BLOCKS:
            blocks = [whole(f"it changes in more than {_MOST_BLOCKS} places")]
        yield from blocks or [whole("an empty file has no value to mutate")]


def _blocks(path: str, before: bytes, after: bytes) -> Iterator[Hunk]:
    olds, news = (each.decode("latin-1").splitlines(keepends=True) for each in (before, after))
    for tag, i, j, k, m in SequenceMatcher(None, olds, news).get_opcodes():
        if tag == "equal":
            continue
        side: Side = "candidate" if m > k else "original"
        lines, span, others = (news, range(k, m), olds[i:j]) if m > k else (olds, range(i, j), [])
        texts = dict.fromkeys(text_mutant(lines, span, known) for known in (others, []))
        mutants = [Change({path: t.encode("latin-1")}) for t in texts if t != "".join(lines)]
        lack = f"no outcome depends on line {span[0] + 1} of the {side}"
        yield Hunk(side, Location(path, span[0] + 1), lack, mutants=tuple(mutants[:1]))
