"""A change as the outside sees it: its entry points, and which names come, go or are private."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from optimizer.source.analysis.index import Index, Unit
from optimizer.source.analysis.names import (
    Definition,
    Function,
    Import,
    binds,
    dotted_name,
    parameters,
)
from optimizer.source.analysis.syntax import first_line, last_line
from optimizer.source.change.hunks.hunk import Side
from optimizer.source.change.hunks.pairing import CodeScope, Pair, ParsedFile
from optimizer.source.change.hunks.statements import Statement, nodes_in
from optimizer.source.change.hunks.values import (
    Placed,
    is_declared_to_a_library,
    is_registered,
    subject_of,
)

_PRIVATE = re.compile(r"(^|[./])_(?!_\w+__\b)")
# These bases call no method of their subclasses.
_INERT_BASES = frozenset({"ABC", "Generic", "Protocol"})
# A helper that the whole project uses is judged through this many of its callers.
_MOST_CALLERS = 200


def is_private(name: str) -> bool:
    """Of a dotted name or a path: whether a part that is not special starts with an underscore."""
    return bool(_PRIVATE.search(name))


@dataclass(frozen=True)
class Surface:
    before: Index
    after: Index
    # The changed Python files, as they were and are.
    files: tuple[dict[str, ParsedFile], dict[str, ParsedFile]]
    pairs: Sequence[Pair]
    is_application: bool

    def units(self, index: Index, scope: CodeScope, statements: Iterable[Statement]) -> list[Unit]:
        """The innermost that hold these statements."""
        units = index.units(scope.file.path)
        return [
            *dict.fromkeys(
                around[-1]
                for line in {each.node.lineno for each in statements}
                if (around := [u for u in units if first_line(u.node) <= line <= last_line(u.node)])
            )
        ]

    def index(self, side: Side) -> Index:
        return self.after if side == "candidate" else self.before

    def is_reachable(self, side: Side, scope: CodeScope) -> bool:
        """Of a function on one side only: whether anything that both sides have may call it."""
        index = self.index(side)
        units = self.units(index, scope, scope.statements[:1])
        for unit in units:
            if self._is_hook(index, unit) or not self._is_one_sided(index, unit):
                return True
            units += [each for each in _callers(index, unit) if each not in units]
        return not units

    def _is_hook(self, index: Index, unit: Unit) -> bool:
        """Whether a library may call it, by a decorator, as an operator or as an override."""
        node, header = unit.node, unit.within
        if not isinstance(node, Definition):
            return False
        if is_registered(node) or not header or not isinstance(header.node, ast.ClassDef):
            return is_registered(node) or node.name.endswith("__")
        if self._is_one_sided(index, header):
            return False
        heirs = (each for each in index.users(header) if isinstance(each.node, ast.ClassDef))
        family = {each for heir in (header, *heirs) for each in index.lineage(heir)}
        known = _INERT_BASES.union(*(each.names for each in family))
        inherited = (each for base in index.lineage(header)[1:] for each in index.members(base))
        return (
            node.name.endswith("__")
            or any(node.name in each.names for each in inherited)
            or not known.issuperset(name for each in family for name in base_names(each.node))
        )

    def _is_one_sided(self, index: Index, unit: Unit) -> bool:
        others = (self.before if index is self.after else self.after).units(unit.path)
        if unit.qualname:
            # An import or an assignment may have taken its place.
            name = unit.qualname.rpartition(".")[2]
            return not any(each.owner == unit.owner and name in each.names for each in others)
        return not others and not self.is_imported(unit.path)

    def is_out_of_reach(self, scope: CodeScope, side: Side) -> bool:
        """Whether it is in a new file that nothing imports."""
        path = scope.file.path
        return side == "candidate" and path not in self.files[0] and not self.is_imported(path)

    def is_apart(self, placed: Placed, is_new: bool) -> bool:
        """Whether the statement only makes something that the other side does not know at all."""
        scope, statement = placed
        names = subject_of(statement)
        own, other = (self.after, self.before) if is_new else (self.before, self.after)
        # A library may read a public name that nothing in the project does.
        is_read = any(
            is_private(name) or name in scope.file.names_read or len(own.mentions(name)) > 1
            for name in names
        )
        if scope.name:
            is_shared = all(
                p.before and p.after for p in self.pairs if scope in (p.before, p.after)
            )
            # A class that only one side has is judged by its use, but for what it may override.
            has_value = bool(getattr(statement.node, "value", None))
            if not is_shared and not (has_value and base_names(scope.statements[0].node)):
                return True
            if is_shared and any(name.endswith("__") for name in names):
                return False
            is_unknown = bool(names) and not any(other.mentions(name) for name in names)
            return is_unknown and (is_read or not is_declared_to_a_library(placed))
        if self.is_out_of_reach(scope, "candidate" if is_new else "original"):
            return True
        filled = names - binds(statement.node)
        if any(scope.file.origins.get(name) != {f"{scope.file.module}.{name}"} for name in filled):
            return False  # it changes an object of another module
        file = self.files[not is_new].get(scope.file.path)
        return is_read and not (file and names & file.origins.keys())

    def is_imported(self, path: str) -> bool:
        """Whether any other file so much as names it."""
        name = path.rpartition("/")[2].removesuffix(".py")
        if name == "__init__" or name.endswith("customize"):
            return True
        word = re.compile(rf"\b{re.escape(name)}\b".encode(errors="replace"))
        sources = (self.after.source(each) for each in self.after.paths if each != path)
        return name != "__main__" and any(word.search(source or b"") for source in sources)

    def entry_points(
        self, changed: Iterable[tuple[Index, Unit]], named: tuple[str, str] | None
    ) -> list[tuple[str, str]]:
        """Paths and names: each that is public and shared, and else its nearest such callers."""
        pending = list(dict.fromkeys(changed))
        found: dict[tuple[str, str], None] = {}
        seen = set(pending)
        for index, unit in pending:
            if (unit.path, unit.qualname) == named or self._is_entry_point(unit):
                found[unit.path, unit.qualname] = None
            elif len(pending) < _MOST_CALLERS:
                users = [
                    (index, user) for user in _callers(index, unit) if (index, user) not in seen
                ]
                seen.update(users)
                pending += users
        # A constructor is run by each method of its class.
        owners = {
            (path, name.rpartition(".")[0]) for path, name in found if not name.endswith("__init__")
        }
        return [
            (path, name)
            for path, name in found
            if not name.endswith("__init__") or (path, name.rpartition(".")[0]) not in owners
        ]

    def _is_entry_point(self, unit: Unit) -> bool:
        if not isinstance(unit.node, Function) or is_private(unit.qualname):
            return False
        if is_private(unit.path) and not self._is_exported(unit):
            return False
        try:
            self.before.function(unit.path, unit.qualname)
        except KeyError:
            return False
        return not self._is_gone(unit.path, unit.qualname)

    def _is_exported(self, unit: Unit) -> bool:
        users = self.before.mentions(unit.qualname.partition(".")[0])
        return any(each.path.endswith("__init__.py") for each in users)

    def _is_gone(self, path: str, qualname: str) -> bool:
        """One that the file now imports is still there."""
        top = qualname.partition(".")[0]
        units = self.after.units(path)
        return not any(
            unit.qualname == qualname
            or (not unit.qualname and not unit.owner and top in unit.names)
            for unit in units
        )

    def added(self) -> Iterator[str]:
        for path, file in self.files[1].items():
            old = _public_names(self.files[0].get(path))
            yield from (f"{path}::{name}" for name in _public_names(file) if name not in old)
        for pair in self.pairs:
            if (
                pair.before
                and pair.after
                and (old_head := pair.before.function)
                and pair.after.function
            ):
                known = {each.arg for each in parameters(old_head)}
                label = f"{pair.after.file.path}::{pair.after.qualname}"
                fresh = (p.arg for p in parameters(pair.after.function) if p.arg not in known)
                yield from (
                    f"{label}({name})" for name in fresh if not is_private(label.replace("::", "."))
                )

    def removed(self) -> Iterator[tuple[ParsedFile, str]]:
        """The names that the original's files have and these lack, and that something may miss."""
        for path, file in self.files[0].items():
            new = self.files[1].get(path)
            kept = {*_defined(new), *(new.origins if new else ())}
            passed_on = [*file.origins] if path.endswith("__init__.py") else []
            for name in dict.fromkeys([*_defined(file), *passed_on, *file.origins]):
                if name in kept or name == "*":
                    continue
                is_own = name in passed_on or name in _defined(file)
                is_public = is_own and not (
                    is_private(name) or is_private(path) or self.is_application
                )
                if is_public or self.is_used_elsewhere(file, name):
                    yield file, name

    def is_used_elsewhere(self, file: ParsedFile, name: str) -> bool:
        owner, _, last = name.rpartition(".")
        gone = [u for u in self.before.units(file.path) if u.owner == owner and last in u.names]
        if not owner and is_in_an_import(self.after, file.module.rpartition(".")[2], name):
            return True
        return any(
            not self._is_changed(user)
            and any(u in self.before.uses(user, guessed=True) for u in gone)
            for user in self.before.mentions(last)
            if user.path != file.path or owner
        )

    def _is_changed(self, unit: Unit) -> bool:
        return unit in self._changed_units

    @cached_property
    def _changed_units(self) -> set[Unit]:
        return {
            u for p in self.pairs if p.before for u in self.units(self.before, p.before, p.removed)
        }

    def private(self) -> frozenset[str]:
        """The attributes and globals that no statement outside the change reads."""
        changed = {s.node for p in self.pairs for s in (*p.removed, *p.added)}
        names = {name for node in changed for part in nodes_in(node) for name in _state_in(part)}
        names |= {
            n
            for p in self.pairs
            for s in (*p.removed, *p.added)
            if not s.in_function and not isinstance(s.node, Import)
            for n in binds(s.node)
        }
        edited = {*self.files[0], *self.files[1]}
        still_read = {
            name
            for file in self.files[1].values()
            for scope in file.scopes.values()
            for statement in scope.statements
            if statement.node not in changed
            for node in nodes_in(statement.node)
            for name in _reads(node)
        }
        return frozenset(
            name
            for name in names - still_read
            if (is_private(name) or self._is_unknown(name) or self._is_inner(name))
            and all(unit.path in edited for unit in self.after.mentions(name))
        )

    def _is_unknown(self, name: str) -> bool:
        """An added attribute is no difference, whatever its name."""
        return not self.before.mentions(name) and name in self._stored[1]

    def _is_inner(self, name: str) -> bool:
        """An application's attribute that has gone, which nothing outside could have read."""
        return self.is_application and name in self._stored[0] and not self.after.mentions(name)

    @cached_property
    def _stored(self) -> tuple[set[str], ...]:
        return tuple(
            {name for f in files.values() for s in f.scopes.values() for name in _stored_by(s)}
            for files in self.files
        )


def is_in_an_import(index: Index, *parts: str) -> bool:
    """Whether code outside the tests imports something with these parts in a row in its name."""
    return any(
        f".{'.'.join(parts)}." in f".{origin}."
        for unit in index.mentions(parts[0])
        for _, origin in unit.references.imports
    )


def base_names(node: ast.AST) -> list[str]:
    """The last part of the name of each of a class's bases. `object` adds nothing."""
    bases = (b.value if isinstance(b, ast.Subscript) else b for b in getattr(node, "bases", ()))
    return [name for base in bases if (name := dotted_name(base).rpartition(".")[2]) != "object"]


def _callers(index: Index, unit: Unit) -> list[Unit]:
    """Every class has a constructor, so another's is no guess at this one."""
    users = index.users(unit)
    if not unit.qualname.endswith(".__init__"):
        return users
    return [user for user in users if unit in index.uses(user)]


def _stored_by(scope: CodeScope) -> set[str]:
    names = {node.attr for node in scope.stores}
    names |= {name for node in scope.nodes if isinstance(node, ast.Global) for name in node.names}
    return names if scope.function else names.union(*(binds(s.node) for s in scope.statements))


def _state_in(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Global):
        return node.names
    return [node.attr] if isinstance(node, ast.Attribute) else []


def _reads(node: ast.AST) -> list[str]:
    match node:
        case ast.Attribute(attr=name, ctx=ast.Load()) | ast.Name(id=name, ctx=ast.Load()):
            return [name]
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Constant(value=str(name)):
            return [name]  # a field, or a name for `getattr`
    return []


def _defined(file: ParsedFile | None) -> list[str]:
    """Its functions, classes, methods and constants, by qualified name."""
    found: list[str] = []
    for scope in file.scopes.values() if file else ():
        found += [scope.qualname] * bool(scope.name)
        if not scope.function:
            assignments = (
                s.node
                for s in scope.statements
                if isinstance(s.node, ast.Assign | ast.AnnAssign)
                and len(s.blocks) <= bool(scope.name)
            )
            found += (scope.name + name for node in assignments for name in sorted(binds(node)))
    return list(dict.fromkeys(found))


def _public_names(file: ParsedFile | None) -> list[str]:
    return [name for name in _defined(file) if not is_private(name)]
