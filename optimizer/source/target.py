"""Turns what the user names into a target."""

import ast
import difflib
import os
import re
import unicodedata
from dataclasses import dataclass, replace
from importlib.util import decode_source
from pathlib import Path

from optimizer.errors import BadInput, Unavailable
from optimizer.source.analysis.names import Function
from optimizer.source.analysis.syntax import (
    decorator_names,
    first_line,
    last_line,
    outline,
    parse,
    statements,
)
from optimizer.source.analysis.versions import OWN_PYTHON, newer_python_for
from optimizer.source.project.ownership import foreign_folder
from optimizer.source.project.roots import MAX_FILE_BYTES, locate
from optimizer.source.types import Project, Target, TargetKind

_FORMS = "Name a target as file.py::func, file.py::Class.method or file.py:LINE."
_KINDS: dict[str, TargetKind] = {
    "classmethod": "classmethod",
    "staticmethod": "staticmethod",
    "property": "property",
    "cached_property": "property",
}
_NO_MODULE = {".ipynb": "a notebook", ".pyi": "a stub", ".pyx": "Cython source"}
_LISTED_NAMES = 10


class NewerSyntax(BadInput):
    """The file is right, and the Python that runs the tool is too old to read it."""

    exit_code = Unavailable.exit_code


@dataclass(frozen=True)
class _File:
    project: Project
    path: Path
    module: str
    source: bytes
    text: str
    tree: ast.Module
    shown: str

    def target(self, qualname: str) -> Target:
        node = outline(self.tree).functions[qualname]
        kinds = (_KINDS[name] for name in decorator_names(node) if name in _KINDS)
        kind: TargetKind = next(kinds, "method") if "." in qualname else "function"
        return self.span(kind, qualname, first_line(node), last_line(node))

    def span(self, kind: TargetKind, qualname: str, first: int, last: int) -> Target:
        return Target(
            project=self.project,
            path=self.path,
            module=self.module,
            qualname=qualname,
            kind=kind,
            source=self.source,
            text=self.text,
            first_line=first,
            last_line=last,
            label=f"{self.shown}::{qualname}" if qualname else self.shown,
        )


def find_target(spec: str, buffer: bytes | None = None) -> Target:
    """`buffer` stands in for the file's content. An inherited method is named by its definer."""
    path, separator, name = spec.partition("::")
    if path and separator and name:
        file = _open(Path(path), buffer)
        return file.target(_by_name(file, name))
    if position := re.fullmatch(r"(.+?):(\d{1,9})(?::\d+)?", spec):
        file = _open(Path(position[1]), buffer)
        return file.target(_by_line(file, int(position[2])))
    raise BadInput(f"{spec!r} does not name a function.", _FORMS)


def find_any_target(spec: str, buffer: bytes | None = None) -> Target:
    """A function, or else `file.py::Class` or a whole `file.py`."""
    path, separator, name = spec.partition("::")
    if separator and path:
        file = _open(Path(path), buffer)
        if node := outline(file.tree).classes.get(name):
            return file.span("class", name, first_line(node), last_line(node))
    elif path.endswith(".py"):
        file = _open(Path(path), buffer)
        return file.span("module", "", 1, file.text.count("\n") + 1)
    return find_target(spec, buffer)


def program_target(project: Project, script: Path, command: str) -> Target:
    """All that a command runs, which starts in `script`."""
    file = replace(_open(script, None), project=project)
    return replace(file.span("program", "", 1, 1), label=command)


def targets_in(path: Path) -> list[Target]:
    """Every function and method of the file, in the order of their lines."""
    file = _open(path, None)
    targets = map(file.target, outline(file.tree).functions)
    return sorted(targets, key=lambda target: target.first_line)


def read_source(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError as error:
        names = [other.name for other in path.parent.glob("*.py")]
        near = difflib.get_close_matches(path.name, names, n=1)
        hint = f"Did you mean {path.with_name(near[0])}?" if near else ""
        raise BadInput(f"{path} does not exist.", hint) from error
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from error


def decode(source: bytes, shown: str) -> str:
    if len(source) > MAX_FILE_BYTES:
        raise BadInput(
            f"{shown} is over the limit of {MAX_FILE_BYTES // 1_000_000} MB.",
            "Move the function to a smaller module.",
        )
    try:
        return decode_source(source)
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise BadInput(
            f"{shown} cannot be decoded: {error}.",
            "Save it as UTF-8, or declare its encoding in a coding line.",
        ) from error


def parse_file(text: str, shown: str) -> ast.Module:
    try:
        return parse(text)
    except SyntaxError as error:
        where = f" on line {error.lineno}" if error.lineno else ""
        if needed := newer_python_for(text):
            raise NewerSyntax(
                f"{shown} uses syntax of Python {needed}{where}, "
                f"and optimize runs on {OWN_PYTHON}.",
                f"Install optimize on Python {needed} or later, as with "
                f"`uv tool install --python {needed}`.",
            ) from error
        raise BadInput(f"{shown} has a syntax error{where}: {error.msg}.") from error


def readable_tree(path: Path) -> ast.Module | None:
    """None where the file cannot be read as Python."""
    try:
        return parse_file(decode(read_source(path), path.name), path.name)
    except BadInput:
        return None


def shown_path(path: Path) -> str:
    """Relative to the working directory, unless it is on another drive."""
    same_drive = path.drive == Path.cwd().drive
    return Path(os.path.relpath(path) if same_drive else path).as_posix()


def _open(given: Path, buffer: bytes | None) -> _File:
    source = read_source(given) if buffer is None else buffer
    path = given.resolve()
    shown = shown_path(path)
    if path.suffix in _NO_MODULE:
        raise BadInput(
            f"{shown} is {_NO_MODULE[path.suffix]}, which Python does not import.",
            "Name a function in a .py file.",
        )
    text = decode(source, shown)
    tree = parse_file(text, shown)
    project, module = locate(path, tree)
    if folder := foreign_folder(project.root, path):
        raise BadInput(
            f"{shown} is not the project's own source: {shown_path(folder)} holds installed or "
            "built files.",
            "Name a function of your own that calls it, or the file in a checkout of its source.",
        )
    return _File(project, path, module, source, text, tree, shown)


def _by_name(file: _File, written: str) -> str:
    # Python normalises identifiers, and pytest's users write Class::method.
    name = unicodedata.normalize("NFKC", written).replace("::", ".").removesuffix("()")
    found = outline(file.tree)
    if qualname := found.resolve(name):
        return qualname
    known = list(found.functions)
    if name in found.classes:
        methods = [each for each in known if each.startswith(f"{name}.")]
        raise BadInput(f"{name} in {file.shown} is a class, not a function.", _offer(methods))
    if any(getattr(node, "name", None) == name for node in statements(file.tree.body)):
        raise BadInput(
            f"Importing {file.shown} does not define {name}.",
            "Move its definition out of `if __name__ == '__main__':`.",
        )
    near = [each for each in known if each.rpartition(".")[2] == name.rpartition(".")[2]]
    near += difflib.get_close_matches(name, known, n=1)
    hint = f"Did you mean {file.shown}::{near[0]}?" if near else _offer(known)
    raise BadInput(f"{file.shown} has no function {name}.", hint)


def _by_line(file: _File, line: int) -> str:
    functions = outline(file.tree).functions
    body, parts = file.tree.body, []
    while around := [
        node
        for node in statements(body)
        if isinstance(node, Function | ast.ClassDef) and first_line(node) <= line <= last_line(node)
    ]:
        node = around[0]
        parts.append(node.name)
        if isinstance(node, ast.ClassDef):
            body = node.body
            continue
        qualname = ".".join(parts)
        winner = functions.get(qualname)
        if winner is node or (winner and "overload" in decorator_names(node)):
            return qualname
        raise BadInput(
            f"The definition of {qualname} at {file.shown}:{line} cannot be a target.",
            "Only the last definition of a name that an import runs can, and no property's setter.",
        )
    raise BadInput(f"Line {line} of {file.shown} is not in a function.", _offer(list(functions)))


def _offer(names: list[str]) -> str:
    more = ", ..." if len(names) > _LISTED_NAMES else "."
    return f"Choose from: {', '.join(names[:_LISTED_NAMES])}{more}" if names else ""
