"""The hunks that no changed statement shows: what a change does to the code around it."""

import ast
from collections.abc import Iterator, Sequence

from optimizer.source.analysis.names import Import, binds, defaults_of, parameters
from optimizer.source.analysis.syntax import decorator_names
from optimizer.source.change.hunks.bodies import quoted, unrun_raises
from optimizer.source.change.hunks.hunk import Hunk, Side
from optimizer.source.change.hunks.pairing import CodeScope, Pair, ParsedFile
from optimizer.source.change.hunks.statements import Statement, nodes_in
from optimizer.source.change.hunks.surface import Surface, is_in_an_import, is_private
from optimizer.source.change.hunks.values import subject_of
from optimizer.source.project.roots import module_file
from optimizer.source.types import Location, Project

# These decorators decide how a method is called.
_BINDING = frozenset({"classmethod", "staticmethod", "property", "cached_property"})


def effects_of_imports(
    project: Project, scope: CodeScope, side: Side, changed: Sequence[Statement], surface: Surface
) -> Iterator[Hunk]:
    """An import of one of the project's modules that nothing reads is there for what it does."""
    file, other = scope.file, surface.files[side == "original"].get(scope.file.path)
    for node in (each.node for each in changed if isinstance(each.node, Import) and other):
        unread = binds(node) - file.names_read - (other.origins.keys() if other else set())
        if any(
            module_file(project, module) for name in unread for module in file.origins.get(name, ())
        ):
            lack = f"{quoted(scope, side, node)} imports a module only for its effect"
            yield Hunk(side, Location(file.path, node.lineno), lack)


def lost_calls(before: CodeScope, after: CodeScope) -> Iterator[Hunk]:
    """Generated calls pass arguments by place, and need not miss a name or a default."""
    assert before.function and after.function
    old, new = before.function.args, after.function.args
    names = {each.arg for each in (*new.args, *new.kwonlyargs)}
    lost = [p.arg for p in (*old.args["." in before.name :], *old.kwonlyargs) if p.arg not in names]
    label = f"{before.file.path}.{before.qualname}"
    is_operator = label.endswith("__") and not label.endswith(("__init__", "__call__"))
    required = sorted(defaults_of(before.function).keys() - defaults_of(after.function).keys())
    lacks = [f"no longer takes `{name}` by that name" for name in lost]
    lacks += (f"no longer has a default for `{name}`" for name in required if name in names)
    if lacks and not is_private(label) and not is_operator:
        location = Location(after.file.path, after.function.lineno)
        yield Hunk("candidate", location, f"{after.qualname} {lacks[0]}")


def stale_calls(pair: Pair, surface: Surface) -> Iterator[Hunk]:
    """A statement that still names a function which is gone, or has to be called otherwise."""
    before, after = pair.before, pair.after
    if not before or not before.function or (after and _takes_the_same_calls(before, after)):
        return
    name = before.function.name
    users = dict.fromkeys(
        (user.path, user.qualname)
        for unit in surface.units(surface.before, before, before.statements[:1])
        for user in surface.before.users(unit)
        if unit in surface.before.uses(user) or is_private(name)
        if user.qualname and surface.after.units(user.path)
    )
    for path, qualname in users:
        scope = ParsedFile(path, "", surface.after.source(path) or b"").scopes.get(qualname)
        for each in scope.statements if scope else ():
            words = (getattr(n, "attr", getattr(n, "id", "")) for n in nodes_in(each.node))
            if scope and each.mark and name in words:
                lack = f"no input ran {quoted(scope, 'candidate', each.node)}, which uses `{name}`"
                location = Location(path, each.node.lineno)
                yield Hunk("candidate", location, lack, frozenset({each.mark}))


def _takes_the_same_calls(before: CodeScope, after: CodeScope) -> bool:
    old, new = before.function, after.function
    assert old and new
    was, now = ([each.arg for each in parameters(function)] for function in (old, new))
    return (
        (before.name, type(old)) == (after.name, type(new))
        and now[: len(was)] == was
        and {*defaults_of(old), *now[len(was) :]} <= defaults_of(new).keys()
        and _BINDING & {*decorator_names(old)} == _BINDING & {*decorator_names(new)}
    )


def changed_exports(before: ParsedFile, after: ParsedFile, surface: Surface) -> Iterator[Hunk]:
    """What other files take from this one may change although no statement here reads it."""
    exported = _exported(after)
    hidden = (_exported(before) - exported) & after.origins.keys()
    is_starred = hidden and is_in_an_import(surface.after, after.module.rpartition(".")[2], "*")
    for statement in after.scopes[""].statements:
        node, location = statement.node, Location(after.path, statement.node.lineno)
        if hidden and "__all__" in binds(node) and is_starred:
            yield Hunk("candidate", location, f"`import *` no longer brings `{min(hidden)}`")
        for name in sorted(binds(node) & before.origins.keys()) if isinstance(node, Import) else ():
            lost = before.origins[name] - after.origins[name] - {f"{before.module}.{name}"}
            if lost and not _has_moved(lost, after.origins[name], surface):
                is_offered = after.path.endswith("__init__.py") and not is_private(name)
                if is_offered or surface.is_used_elsewhere(before, name):
                    lack = f"other files now get something else as `{name}`"
                    yield Hunk("candidate", location, lack)


def _exported(file: ParsedFile) -> set[str]:
    lists = [s.node for s in file.scopes[""].statements if "__all__" in subject_of(s)]
    nodes = (node for each in lists for node in ast.walk(each))
    names = {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
    return names if lists else {name for name in file.origins if not name.startswith("_")}


def _has_moved(olds: set[str], news: set[str], surface: Surface) -> bool:
    """Whether the change takes a definition from the one place to the other. That is judged."""
    was, now = (
        {
            f"{file.module}.{name}"
            for file in files.values()
            for name, origins in file.origins.items()
            if f"{file.module}.{name}" in origins
        }
        for files in surface.files
    )
    return olds <= was - now and not news.isdisjoint(now - was)


def lost_raises(pair: Pair, surface: Surface) -> Iterator[Hunk]:
    """A helper that is no longer called is no part of the change, but its errors are lost."""
    assert pair.before and pair.after
    olds = surface.units(surface.before, pair.before, pair.before.statements[:1])
    news = surface.units(surface.after, pair.after, pair.after.statements[:1])
    called = {(u.path, u.qualname) for old in olds for u in surface.before.uses(old)}
    called -= {(u.path, u.qualname) for new in news for u in surface.after.uses(new)}
    for path, name in sorted(called):
        scope = pair.before.file.scopes.get(name) if path == pair.before.file.path else None
        if not scope or not scope.function or any(p.before is scope for p in surface.pairs):
            continue
        if all((u.path, u.qualname) != (path, name) for u in surface.after.reach(*news)):
            yield from unrun_raises(scope)


def fillings_from_outside(surface: Surface, private: frozenset[str]) -> Iterator[Hunk]:
    """Where a class has state that may differ, its objects are judged as their own methods leave
    them. That says nothing of one that other code fills."""
    for file in surface.files[1].values():
        state: dict[str, set[str]] = {}
        for scope in file.scopes.values():
            own = (node.attr for node in scope.stores if scope.is_own_attribute(node))
            state.setdefault(scope.qualname.rpartition(".")[0], set()).update(own)
        guarded = {n for names in state.values() if names & private for n in names if is_private(n)}
        for scope in file.scopes.values():
            for node in scope.stores:
                if node.attr in guarded and not scope.is_own_attribute(node):
                    lack = f"{quoted(scope, 'candidate', node)} fills, from outside its methods, "
                    lack += "an object whose private state has changed"
                    yield Hunk("candidate", Location(file.path, node.lineno), lack)
