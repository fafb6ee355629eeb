"""What the names and attributes in a unit stand for, across the files of one version."""

import ast
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from optimizer.source.analysis.names import Function, dotted_name, names_in_scope
from optimizer.source.analysis.units import (
    ANY,
    CALL,
    CLASS,
    SELF,
    SUPER,
    AnalysedFile,
    Unit,
    analyse,
)
from optimizer.source.project.ownership import is_own_source
from optimizer.source.project.roots import MAX_FILE_BYTES
from optimizer.source.types import Change, Project

_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")

# A module is its path without a suffix, since a namespace package has no file.
_Module = str
_Meaning = Unit | _Module


@dataclass
class Referents:
    certain: dict[Unit, None] = field(default_factory=dict)
    possible: dict[Unit, None] = field(default_factory=dict)  # special methods, computed names
    unknown: dict[str, None] = field(default_factory=dict)  # attributes that any class may supply


class Resolver:
    def __init__(self, project: Project, change: Change) -> None:
        self._project = project
        self._change = change
        self._sources: dict[str, bytes | None] = {}
        self._files: dict[str, AnalysedFile] = {}
        self._globals: dict[tuple[str, str], list[_Meaning]] = {}
        self._lineages: dict[Unit, list[Unit]] = {}
        self._resolved: dict[Unit, Referents] = {}

    def source(self, path: str) -> bytes | None:
        """None for what is missing, unreadable, too large or not the project's own."""
        if path not in self._sources:
            try:
                source = self._change.read(self._project, path)
            except OSError:
                source = None
            fits = source is not None and len(source) <= MAX_FILE_BYTES
            self._sources[path] = source if fits and is_own_source(self._project, path) else None
        return self._sources[path]

    def file(self, path: str) -> AnalysedFile:
        if path not in self._files:
            self._files[path] = analyse(path, self.source(path) or b"")
        return self._files[path]

    @property
    def opened(self) -> list[str]:
        return list(self._files)

    def resolved(self, unit: Unit) -> Referents:
        if unit not in self._resolved:
            found = Referents(unknown=dict.fromkeys(unit.references.loose))
            for head, *steps in unit.references.chains:
                self._follow(unit, head, steps, found)
            if unit.within:
                found.certain[unit.within] = None
            found.certain.pop(unit, None)
            self._resolved[unit] = found
        return self._resolved[unit]

    def _follow(self, unit: Unit, head: str, steps: list[str], found: Referents) -> None:
        if head in (SELF, CLASS, SUPER):
            meanings: Sequence[_Meaning] = [unit.class_header] if unit.class_header else []
            steps = ["__call__", *steps] if (head, steps[:1]) == (SELF, [CALL]) else steps
            # A subclass may override it.
            found.unknown.update(dict.fromkeys(s for s in steps[:1] if s not in (CALL, ANY)))
        elif (head, steps[:1]) == ("globals", [CALL]):
            meanings, steps = [unit.path.removesuffix(".py")], [ANY]
        else:
            meanings = self._named(unit, head)
        for place, step in enumerate([*steps, ""]):
            found.certain.update(dict.fromkeys(m for m in meanings if isinstance(m, Unit)))
            following: list[_Meaning] = []
            for meaning in meanings:
                if isinstance(meaning, str):
                    if step in (ANY, ""):
                        found.possible.update(dict.fromkeys(self._module_units(meaning)))
                    else:
                        following += self._in_module(meaning, step)
                elif isinstance(meaning.node, ast.ClassDef):
                    lineage = self.lineage(meaning)[head == SUPER and not place :]
                    following += self._in_class(lineage, step, found)
            if step not in (CALL, ANY, "") and (not following or any(map(_is_value, meanings))):
                found.unknown[step] = None
            meanings = following

    def _in_class(self, lineage: list[Unit], step: str, found: Referents) -> list[Unit]:
        for each in lineage:
            members = self.file(each.path).members.get(each.qualname, ())
            found.possible.update({m: None for m in members if step == ANY or is_special(m)})
        if step not in (CALL, ""):
            return self._member(lineage, step)
        for name in _CONSTRUCTORS if step else ():
            found.certain.update(dict.fromkeys(self._member(lineage, name)))
        return lineage[:1]

    def _named(self, unit: Unit, name: str) -> list[_Meaning]:
        meanings = self._imported(unit, name)
        siblings = self.file(unit.path).bound.get((unit.owner, name), ()) if unit.owner else ()
        if siblings and name in names_in_scope(unit.node):
            meanings += siblings
        return [*meanings, *self._global(unit.path, name)]

    def _global(self, path: str, name: str) -> list[_Meaning]:
        if (path, name) not in self._globals:
            # Stands in while imports that go round in a circle are followed.
            self._globals[path, name] = []
            bound = self.file(path).bound
            meanings: list[_Meaning] = []
            for unit in bound.get(("", "*"), ()):
                if supplied := self._imported(unit, name):
                    meanings += [unit, *supplied]
            for unit in bound.get(("", name), ()):
                is_function = isinstance(unit.node, Function)
                meanings += [unit, *([] if is_function else self._imported(unit, name))]
            self._globals[path, name] = list(dict.fromkeys(meanings))
        return self._globals[path, name]

    def _imported(self, unit: Unit, name: str) -> list[_Meaning]:
        """What the unit's own imports make of the name."""
        meanings: list[_Meaning] = []
        for bound, origin in unit.references.imports:
            if bound in (name, "*"):
                meanings += self._origin(unit.path, origin.replace("*", name))
        return meanings

    def _origin(self, path: str, origin: str) -> list[_Meaning]:
        parts = origin.lstrip(".").split(".")
        level = len(origin) - len(origin.lstrip("."))
        folder = posixpath.dirname(path)
        if level:
            starts = [posixpath.join(folder, *[".."] * (level - 1))]
        else:
            # A script finds the modules beside it.
            is_package = self.source(_joined(folder, "__init__.py")) is not None
            starts = [*([] if is_package else [folder]), *self._project.import_roots]
        for start in starts:
            module = _joined(start, *parts[:-1])
            if level or len(parts) > 1:
                meanings = self._in_module(module, parts[-1])
            else:
                meanings = [*self._submodule(module, parts[-1])]
            if meanings:
                return meanings
        return []

    def _in_module(self, module: _Module, name: str) -> list[_Meaning]:
        path = self._module_file(module)
        meanings = [*(self._global(path, name) if path else ()), *self._submodule(module, name)]
        return meanings or (self._global(path, "__getattr__") if path else [])

    def _submodule(self, module: _Module, name: str) -> Iterator[_Module]:
        inner = _joined(module, name)
        if name.isidentifier() and (
            self._module_file(inner)
            or (self._project.root / inner).is_dir()
            or any(path.startswith(f"{inner}/") for path in self._change.files)
        ):
            yield inner

    def _module_file(self, module: _Module) -> str | None:
        paths = (_joined(module, "__init__.py"), f"{module}.py")
        return next((path for path in paths if self.source(path) is not None), None)

    def _module_units(self, module: _Module) -> Sequence[Unit]:
        path = self._module_file(module)
        return self.file(path).members.get("", ()) if path else ()

    def lineage(self, header: Unit) -> list[Unit]:
        """The class and its bases in the project, in the order that members are looked up."""
        if header not in self._lineages:
            self._lineages[header] = [header]
            order = [header]
            for base in getattr(header.node, "bases", ()):
                written = dotted_name(base.value if isinstance(base, ast.Subscript) else base)
                for each in self._classes(header, written):
                    order += self.lineage(each) if each is not header else []
            # A shared base comes after all that derive from it.
            self._lineages[header] = list(reversed(dict.fromkeys(reversed(order))))
        return self._lineages[header]

    def _classes(self, user: Unit, dotted: str) -> list[Unit]:
        head, *steps = dotted.split(".")
        meanings = self._named(user, head)
        for step in steps:
            meanings = [
                inner
                for m in meanings
                for inner in (
                    self._in_module(m, step)
                    if isinstance(m, str)
                    else self._member(self.lineage(m), step)
                )
            ]
        return [m for m in meanings if isinstance(m, Unit) and isinstance(m.node, ast.ClassDef)]

    def _member(self, lineage: Sequence[Unit], name: str) -> list[Unit]:
        for each in lineage:
            if each.qualname and (units := self.file(each.path).bound.get((each.qualname, name))):
                return list(units)
        return []


def is_special(member: Unit) -> bool:
    """Whether Python calls or reads it without the code naming it."""
    return any(name.startswith("__") and name.endswith("__") for name in member.names)


def _is_value(meaning: _Meaning) -> bool:
    """Of a type that the syntax does not show."""
    return isinstance(meaning, Unit) and not isinstance(
        meaning.node, ast.ClassDef | ast.Import | ast.ImportFrom
    )


def _joined(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))
