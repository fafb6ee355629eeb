"""Tells the code that a rewrite needs from the code that shows it off."""

import ast
from collections.abc import Sequence, Set

from optimizer.source.analysis.names import (
    Definition,
    Function,
    Import,
    binds,
    declared_global,
    dotted_name,
    reads,
    root_name,
    walk_scope,
)
from optimizer.source.analysis.syntax import is_main_guard, mutates

# A call into these is never for show, so the rules get to see it.
_INTERPRETER = frozenset({"sys", "gc", "signal", "threading", "resource", "os", "exec", "eval"})


def without_demonstration(
    extras: Sequence[ast.stmt],
    needed: Set[str],
    entries: Set[str],
    existing: Set[str],
    shown: Set[str],
    *,
    lenient: bool,
) -> list[ast.stmt]:
    """The statements of `extras` that belong in the patch.

    `needed` are the names that the changed code reads, `entries` those through which it is
    called, `existing` are the module's names, and `shown` those read by code already dropped.
    """
    helpers = {each.name: each for each in extras if isinstance(each, Function)}
    changed = {each: _changes(each, helpers) for each in extras}
    used = {each: _inputs(each) for each in extras}
    showing = {each for each in extras if is_main_guard(each)}

    kept: set[ast.stmt] = set()
    wanted = set(needed)
    while more := [
        each
        for each in extras
        if each not in kept | showing
        and (changed[each] - existing) & wanted
        and (entries.isdisjoint(used[each]) or binds(each) & wanted or _stores(each) & wanted)
    ]:
        kept.update(more)
        wanted.update(*(used[each] for each in more))

    kept.update(each for each in extras if _tampers(each, entries, existing, wanted, lenient))
    kept -= showing
    rest = [each for each in extras if each not in kept]
    showing.update(each for each in rest if _only_shows(each))
    results, props = set(entries), set(shown)
    while True:
        props.update(*(used[each] for each in showing))
        more = [
            each
            for each in rest
            if each not in showing and (used[each] & results or changed[each] & props)
        ]
        if not more:
            break
        showing.update(more)
        results.update(*(binds(each) for each in more if used[each] & results))

    if not lenient:
        kept.update(each for each in rest if each not in showing)
    # What stays must keep its imports, even if the demonstration used them too.
    wanted.update(*(used[each] for each in kept))
    kept.update(each for each in rest if isinstance(each, Import) and binds(each) & wanted)
    return [each for each in extras if each in kept]


def _inputs(statement: ast.stmt) -> set[str]:
    own = binds(statement.target) if isinstance(statement, ast.For) else set()
    return reads(statement) - own


def _stores(statement: ast.stmt) -> set[str]:
    return mutates(walk_scope(statement))


def _changes(statement: ast.stmt, helpers: dict[str, Function]) -> set[str]:
    """The names that running the statement may bind or fill."""
    names = binds(statement) | _stores(statement)
    for node in walk_scope(statement):
        match node:
            case ast.Expr(value=ast.Call(func=callee, args=args)) if not _is_print(node):
                roots = [root_name(each) for each in args]
                roots += [root_name(callee)] if isinstance(callee, ast.Attribute) else []
                names |= {root.id for root in roots if root}
                if helper := helpers.get(dotted_name(callee)):
                    names |= declared_global(helper) | (mutates(ast.walk(helper)) & reads(helper))
    return names


def _tampers(
    statement: ast.stmt, entries: Set[str], existing: Set[str], wanted: Set[str], lenient: bool
) -> bool:
    """Whether it alters what was there before. Dropping it would hide that from the reader."""
    if isinstance(statement, Import):
        return False
    if isinstance(statement, Definition):
        return statement.name in existing
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        callee = dotted_name(statement.value.func)
        if callee.partition(".")[0] in _INTERPRETER and entries.isdisjoint(reads(statement)):
            return True
    rebound = binds(statement) & existing
    if _stores(statement) & existing or rebound & {*entries, *wanted}:
        return True
    # A model's demonstration often reuses the names of the script's own.
    return bool(rebound) and not lenient and entries.isdisjoint(reads(statement))


def _is_print(node: ast.AST) -> bool:
    match node:
        case ast.Expr(value=ast.Call(func=ast.Name(id="print" | "pprint"))):
            return True
    return False


def _only_shows(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr | ast.Assert | ast.Pass):
        return True
    return any(_is_print(node) for node in walk_scope(statement))
