"""How a project runs its own tests, and what it needs before a plain import."""

import os
import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from optimizer.execution.commands import from_root
from optimizer.source.analysis.examples import EXAMPLES_SCRIPT, examples_script
from optimizer.source.project.ownership import is_test
from optimizer.source.project.roots import imports_in, module_of, sources
from optimizer.source.types import Project

_TEST_FILES = ("test_*.py", "*_test.py", "tests.py")
# More files than this have no time to run, and only make the command hard to read.
_MOST_FILES = 12
_PYTEST_SETTINGS = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_PYTEST_SECTION = re.compile(rb"^\[(tool[.:])?pytest", re.MULTILINE)
_DJANGO_SETTINGS = re.compile(
    rb"""(?:DJANGO_SETTINGS_MODULE(?:["']\s*,|["']?]?\s*=)\s*|--ds[= ])["']?([A-Za-z_][\w.]*)"""
)
_DJANGO_SETUP = """\
import os, django
os.environ.setdefault("DJANGO_SETTINGS_MODULE", {!r})
django.setup()
"""


def django_setup(project: Project) -> str:
    """Python to run before a plain import, or nothing. The project's commands need none."""
    settings = _django_settings(project, (*_PYTEST_SETTINGS, "manage.py", "*/manage.py"))
    return _DJANGO_SETUP.format(settings) if settings else ""


def find_tests(
    project: Project, paths: Collection[str], names: Collection[str], folder: Path
) -> str:
    """The command for the tests that are likeliest to reach these names in these files, or nothing.
    Where there are none, it runs the examples of the docs.

    `paths` are from the project's root, and the command is to be started in `folder`.
    """
    files = {
        path.relative_to(project.root).as_posix(): text for path, text in sources(project.root)
    }
    words = {part for name in names for part in name.split(".") if not part.endswith("__")}
    tests = _likeliest(project, files, paths, words)
    doctests = [f"./{path}" for path in paths if b">>>" in files.get(path, b"")]
    collected = _collected_folders(project, files, paths, words)
    if not (tests or collected):
        has_examples = examples_script(project).files
        return from_root(project, ["python", EXAMPLES_SCRIPT], folder) if has_examples else ""
    is_plain = tests and not _uses_pytest(project, files, tests)
    if is_plain and (manage := next(iter(_existing(project, "manage.py", "*/manage.py")), None)):
        script = manage.relative_to(project.root).as_posix()
        command = ["python", script, "test", *(module_of(project, path) for path in tests)]
    elif is_plain:
        command = ["python", "-m", "unittest", *tests]
    else:
        command = ["pytest", "-q", *["--doctest-modules"] * bool(doctests), *doctests]
        command += [f"./{path}" for path in (*collected, *tests)]
        settings = _django_settings(project, ("manage.py", "*/manage.py"))
        if settings and not _django_settings(project, _PYTEST_SETTINGS):
            command.insert(0, f"DJANGO_SETTINGS_MODULE={settings}")
    return from_root(project, command, folder)


def _likeliest(
    project: Project, files: Mapping[str, bytes], paths: Collection[str], words: set[str]
) -> list[str]:
    modules = [module_of(project, path).split(".") for path in paths if path.endswith(".py")]
    packages, stems = {parts[0] for parts in modules}, {parts[-1] for parts in modules}
    ranks = {}
    for path, source in files.items():
        file = PurePosixPath(path)
        if any(fnmatch(file.name, pattern) for pattern in _TEST_FILES):
            used = set(re.findall(r"\w+", source.decode(errors="replace")))
            subject = file.stem.replace("test", "").strip("_")
            is_beside = any(subject == stem.strip("_") for stem in stems)
            reached = {name.partition(".")[0] for name in imports_in(source)} | {*file.parts}
            is_near = bool(packages & reached)
            mentions = len(words & used) * is_near, len(stems & used) * is_near
            ranks[path] = (is_beside, *mentions, is_near, len(source))
    return sorted(ranks, key=ranks.__getitem__, reverse=True)[:_MOST_FILES]


def _collected_folders(
    project: Project, files: Mapping[str, bytes], paths: Collection[str], words: set[str]
) -> list[str]:
    """Folders of examples that a conftest.py turns into tests, where named after what changed."""
    subjects = {word.lower() for word in (*words, *(Path(path).stem for path in paths))}
    subjects |= {re.sub(r"[A-Z][a-z]+$", "", word).lower() for word in words}
    found = []
    for path, source in files.items():
        if is_test(path) and path.endswith("conftest.py") and b"pytest_collect_file" in source:
            parent = PurePosixPath(path).parent
            folders = [entry.name for entry in os.scandir(project.root / parent) if entry.is_dir()]
            found += [str(parent / name) for name in sorted(folders) if name.lower() in subjects]
    return found[:_MOST_FILES]


def _uses_pytest(project: Project, files: Mapping[str, bytes], tests: list[str]) -> bool:
    """Else the project may well not have it installed."""
    return (
        any(_PYTEST_SECTION.search(f.read_bytes()) for f in _existing(project, *_PYTEST_SETTINGS))
        or any(path.endswith("conftest.py") for path in files)
        or any(re.search(rb"\bpytest\b|^def test", files[path], re.MULTILINE) for path in tests)
        or not any(b"TestCase" in files[path] for path in tests)
    )


def _django_settings(project: Project, patterns: Collection[str]) -> str:
    found = (_DJANGO_SETTINGS.search(file.read_bytes()) for file in _existing(project, *patterns))
    return next((each[1].decode() for each in found if each), "")


def _existing(project: Project, *patterns: str) -> list[Path]:
    return [file for each in patterns for file in sorted(project.root.glob(each)) if file.is_file()]
