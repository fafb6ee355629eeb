"""Who uses what, in one version of a project. A file is parsed once, and only when it is needed."""

import ast
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import PurePosixPath

from optimizer.source.analysis.names import Function, Import, declared_global
from optimizer.source.analysis.resolution import Resolver, is_special
from optimizer.source.analysis.syntax import is_companion
from optimizer.source.analysis.units import CALL, SELF, SUPER, Unit
from optimizer.source.project.files import walk
from optimizer.source.project.ownership import is_own_source, is_test
from optimizer.source.project.packages import is_application
from optimizer.source.project.roots import MAX_FILES, module_of
from optimizer.source.types import Change, Project, Target

__all__ = [
    "Index",
    "Unit",
    "depends_on",
    "index_of",
    "is_application",
    "is_own_source",
    "is_test",
    "module_of",
]

# All of an ordinary call's guesses. Further ones are namesakes of namesakes, all over the project.
_NEAREST_GUESSES = 500
_WORD = re.compile(r"\w+")
# Whatever may be a class's member, and a function's local variables with it.
_MEMBER = re.compile(r"^[ \t]+(?:(?:async +)?def +(\w+)|(\w+) *[:=])", re.MULTILINE)


class Index:
    def __init__(self, project: Project, change: Change = Change()) -> None:  # noqa: B008
        self._project = project
        self._change = change
        self._resolver = Resolver(project, change)
        self._members: dict[str, list[Unit]] = {}

    def source(self, path: str) -> bytes | None:
        """None for what is missing, unreadable, too large or not the project's own."""
        return self._resolver.source(path)

    def units(self, path: str) -> Sequence[Unit]:
        """In the order of their lines. A file that cannot be read as Python has none."""
        return self._resolver.file(path).units

    def function(self, path: str, qualname: str) -> Unit:
        """Its last definition, by preference one that an import runs. Raises KeyError."""
        owner, _, name = qualname.rpartition(".")
        found = [
            unit
            for unit in self._resolver.file(path).bound.get((owner, name), ())
            if isinstance(unit.node, Function) and not is_companion(unit.node)
            if unit.qualname == qualname
        ]
        if not found:
            raise KeyError(f"{path}::{qualname}")
        return ([unit for unit in found if not unit.only_in_a_script] or found)[-1]

    def lineage(self, header: Unit) -> Sequence[Unit]:
        """The headers of a class and of its bases, in the order that members are looked up."""
        return self._resolver.lineage(header)

    def members(self, header: Unit) -> Sequence[Unit]:
        """Those in the class's own body."""
        members = self._resolver.file(header.path).members
        return members.get(header.qualname, ()) if header.qualname else ()

    def uses(self, unit: Unit, *, guessed: bool = False) -> Sequence[Unit]:
        """Directly, with the imports on the way and the header that it stands under.

        `guessed` adds the members of any class for an attribute of an unknown object, the special
        methods of the classes that it names, and all that a computed name may stand for.
        """
        found = self._resolver.resolved(unit)
        if not guessed:
            return list(found.certain)
        named = (member for name in found.unknown for member in self._members_named(name))
        used = dict.fromkeys([*found.certain, *found.possible, *named])
        return [each for each in used if each is not unit]

    def reach(self, *units: Unit, guessed: bool = False, most: int = sys.maxsize) -> list[Unit]:
        """These and all that they use, the nearest first. Guesses soon span a large project."""
        reached = list(dict.fromkeys(units))
        seen, guesses = set(reached), set[str]()
        for unit in reached:
            if len(reached) >= most:
                return reached[:most]
            found = self._resolver.resolved(unit)
            used = [*found.certain]
            if guessed:
                names = [name for name in found.unknown if name not in guesses]
                guesses.update(names)
                used += [*found.possible, *(m for name in names for m in self._members_named(name))]
            reached += (each for each in dict.fromkeys(used) if each not in seen)
            seen.update(used)
        return reached

    def users(self, unit: Unit) -> list[Unit]:
        """The units outside the tests that may use it directly, guesses included."""
        names = sorted(unit.names)
        candidates = dict.fromkeys(self.units(unit.path))
        implicit = bool(unit.owner) and is_special(unit)
        if unit.owner:
            names.append(unit.owner.rpartition(".")[2])
        for name in names:
            for each in self.mentions(name):
                candidates[each] = None
                # It goes by other names after `import as`, and in a subclass.
                pairs = each.references.imports
                aliases = {alias for alias, origin in pairs if origin.endswith(f".{name}")}
                if isinstance(each.node, ast.ClassDef):
                    candidates.update(dict.fromkeys(self.members(each)))
                    aliases |= each.names if implicit or name not in unit.names else set()
                names += sorted(aliases.difference(names))
        return [
            each
            for each in candidates
            if each is not unit and not is_test(each.path) and self._may_use(each, unit)
        ]

    def _may_use(self, user: Unit, unit: Unit) -> bool:
        found = self._resolver.resolved(user)
        by_name = bool(unit.owner) and not unit.names.isdisjoint(found.unknown)
        return by_name or unit in found.certain or unit in found.possible

    def mentions(self, name: str) -> list[Unit]:
        """The units outside the tests that read, write or spell that name or attribute."""
        return [
            unit
            for path in self._files_by_word.get(name, ())
            for unit in self.units(path)
            if name in unit.references.words
        ]

    def mutators(self, unit: Unit) -> list[Unit]:
        """The other functions that change a global which it reads."""
        neighbours = self.units(unit.path)
        found = [
            each
            for used in self.uses(unit)
            if not used.owner and not isinstance(used.node, Function)
            for name in sorted(used.names & unit.references.words)
            # What another file calls `re` or `os` is not this file's import.
            for each in (neighbours if isinstance(used.node, Import) else self.mentions(name))
            if name in each.writes and used in self._resolver.resolved(each).certain
        ]
        # A global need not be assigned outside a function.
        heads = {chain[0] for chain in unit.references.chains}
        found += (
            each
            for each in neighbours
            if heads & each.writes and heads & declared_global(each.node)
        )
        return [f for f in dict.fromkeys(found) if f is not unit and isinstance(f.node, Function)]

    def changes_self(self, unit: Unit) -> bool:
        """Whether the method changes its object, itself or through the object's other methods."""
        methods = [unit]
        for method in methods:
            if method.receiver in method.writes:
                return True
            chains = method.references.chains
            own = {c[1] for c in chains if c[0] in (SELF, SUPER) and c[1:]} - {CALL}
            used = (each for each in self.uses(method) if each.receiver and each.names & own)
            methods += [each for each in used if each not in methods]
        return False

    def _members_named(self, name: str) -> list[Unit]:
        if name not in self._members:
            files = map(self._resolver.file, self._files_by_member.get(name, ()))
            self._members[name] = [
                member
                for file in files
                for owner in filter(None, file.members)
                for member in file.bound.get((owner, name), ())
            ]
        return self._members[name]

    @cached_property
    def _files_by_word(self) -> Mapping[str, Sequence[str]]:
        return self._files_by(_words)

    @cached_property
    def _files_by_member(self) -> Mapping[str, Sequence[str]]:
        return self._files_by(_member_names)

    def _files_by(self, keys: Callable[[bytes], Iterable[str]]) -> Mapping[str, Sequence[str]]:
        found: dict[str, list[str]] = {}
        for path in self.paths:
            for key in keys(self.source(path) or b""):
                found.setdefault(key, []).append(path)
        return found

    @cached_property
    def paths(self) -> Sequence[str]:
        """The project's own Python files, less its tests."""
        root = self._project.root
        on_disk = (file.relative_to(root).as_posix() for file in islice(walk(root), MAX_FILES))
        laid_over = (path for path in self._change.files if path.endswith(".py"))
        # A file that git ignores is not walked, but counts once something has led to it.
        paths = {*on_disk, *laid_over, *self._resolver.opened}
        return sorted(p for p in paths if not is_test(p) and self.source(p) is not None)


def index_of(target: Target) -> Index:
    """With the target's file as it was read, which may be an editor's buffer."""
    return Index(target.project, Change({target.file: target.source}))


def depends_on(target: Target) -> set[str]:
    """The files that a verdict on the target rests on, by their paths from the project's root."""
    index = index_of(target)
    certain = index.reach(index.function(target.file, target.qualname))
    used = index.reach(*certain, guessed=True, most=len(certain) + _NEAREST_GUESSES)
    paths = {unit.path for unit in used}
    packages = {str(up / "__init__.py") for path in paths for up in PurePosixPath(path).parents}
    return paths | {path for path in packages if index.source(path) is not None}


@lru_cache(maxsize=MAX_FILES)
def _words(source: bytes) -> frozenset[str]:
    return frozenset(_WORD.findall(source.decode(errors="replace")))


@lru_cache(maxsize=MAX_FILES)
def _member_names(source: bytes) -> frozenset[str]:
    text = source.decode(errors="replace") if b"class " in source else ""
    return frozenset(method or attribute for method, attribute in _MEMBER.findall(text))
