"""The hunks that no changed statement shows: what a change does to the code around it."""

from collections.abc import Iterator, Sequence

from optimizer.source.analysis.names import Import, binds
from optimizer.source.change.hunks.bodies import quoted, unrun_raises
from optimizer.source.change.hunks.hunk import Hunk, Side
from optimizer.source.change.hunks.pairing import Pair, Scope
from optimizer.source.change.hunks.statements import Statement
from optimizer.source.change.hunks.surface import Surface, is_private
from optimizer.source.project.roots import module_file
from optimizer.source.types import Location, Project


def effects_of_imports(
    project: Project, scope: Scope, side: Side, changed: Sequence[Statement], surface: Surface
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


def lost_keywords(before: Scope, after: Scope) -> Iterator[Hunk]:
    """Generated calls pass arguments by place, and would not miss a name."""
    assert before.function and after.function
    old, new = before.function.args, after.function.args
    names = {each.arg for each in (*new.args, *new.kwonlyargs)}
    lost = [p.arg for p in (*old.args["." in before.name :], *old.kwonlyargs) if p.arg not in names]
    label = f"{before.file.path}.{before.qualname}"
    is_operator = label.endswith("__") and not label.endswith(("__init__", "__call__"))
    if lost and not is_private(label) and not is_operator:
        lack = f"{after.qualname} no longer takes `{lost[0]}` by that name"
        yield Hunk("candidate", Location(after.file.path, after.function.lineno), lack)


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
