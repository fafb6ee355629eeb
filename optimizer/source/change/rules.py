"""The rules that edits must keep, as far as the text before and after them shows."""

import ast
import posixpath
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from optimizer.source.analysis.capabilities import Capability, aliases, capabilities
from optimizer.source.analysis.index import Index, Unit
from optimizer.source.analysis.names import (
    Function,
    Import,
    binds,
    declared_global,
    dotted_name,
    parameters,
    reads,
    top_level,
    walk_scope,
)
from optimizer.source.analysis.syntax import first_line, last_line, mutates
from optimizer.source.change.extract.parsing import syntax_refusal
from optimizer.source.change.extract.rewrite import Refusal
from optimizer.source.change.extract.signature import check_header
from optimizer.source.project.packages import used_packages
from optimizer.source.project.roots import imports_in, is_own
from optimizer.source.types import Change, Patch, Project, Target

# One use of these in the original admits others of the kind. The rest are admitted by name.
_BY_KIND = (Capability.CLOCK, Capability.NETWORK, Capability.CONCURRENCY)
_CACHES = ("functools.cache", "functools.lru_cache")
# The special methods in which a class sets up its private state.
_CONSTRUCTORS = frozenset({"__init__", "__post_init__"})
_LISTED_PACKAGES = 10


@dataclass(frozen=True)
class _Edited:
    """One file's units: those that only the old version has, both have, and only the new has."""

    path: str
    gone: Sequence[Unit]
    kept: Sequence[Unit]
    new: Sequence[Unit]


def check_rules(
    project: Project, base: Change, edits: Change, target: Target | None, *, lenient: bool
) -> None:
    """Raises Refusal."""
    for source in filter(None, edits.files.values()):
        _check_compiles(source)
    before, after = Index(project, base), Index(project, base | edits)
    files = [_edited(path, before, after) for path in edits.files]
    if target:
        _check_target(target, before, after)
    _check_capabilities(files, before)
    for file in files:
        _check_imports(file, project, target, before, after)
        _check_names_are_free(file)
        _check_import_time(file)
        _check_members(file, before, lenient)
        _check_caches(file)


def beyond(target: Target, patch: Patch) -> str:
    """A public definition or a script's statement that it changes, outside the target's class."""
    before, after = (Index(target.project, target.original | c) for c in (Change(), patch.change))
    for path in patch.change.files:
        for unit in _edited(path, before, after).gone:
            parts = [unit.owner, *unit.names]
            is_private = any(each.startswith("_") and not each.endswith("__") for each in parts)
            is_own = path == target.file and target.qualname.split(".")[0] in (
                unit.owner.split(".")[0],
                unit.qualname,
            )
            if not (is_private or is_own or isinstance(unit.node, Import)):
                return f"line {unit.node.lineno} of {path}"
    return ""


def _check_compiles(source: bytes) -> None:
    """The parser lets through such faults as a stray `break`. Compiling runs nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<candidate>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        fault = error if isinstance(error, SyntaxError) else SyntaxError(str(error))
        raise syntax_refusal(source.decode(errors="replace"), fault) from error


def _edited(path: str, before: Index, after: Index) -> _Edited:
    old, new = dict(_spelt(before, path)), dict(_spelt(after, path))
    was, now = set(old.values()), set(new.values())
    return _Edited(
        path,
        gone=[unit for unit, text in old.items() if text not in now],
        kept=[unit for unit, text in old.items() if text in now],
        new=[unit for unit, text in new.items() if text not in was],
    )


def _spelt(index: Index, path: str) -> Iterator[tuple[Unit, object]]:
    lines = (index.source(path) or b"").splitlines()
    for unit in index.units(path):
        span = lines[first_line(unit.node) - 1 : last_line(unit.node)]
        is_header = getattr(unit.node, "body", None) == []
        yield unit, (unit.owner, ast.dump(unit.node) if is_header else tuple(span))


def _check_target(target: Target, before: Index, after: Index) -> None:
    try:
        old, new = (index.function(target.file, target.qualname).node for index in (before, after))
    except KeyError as error:
        raise Refusal(f"`{target.qualname}` is gone from {target.file}. Keep it there.") from error
    assert isinstance(old, Function) and isinstance(new, Function)
    check_header(old, new, lenient=False)


def _origins(file: _Edited, own: Sequence[Unit]) -> dict[str, str]:
    """For each module-level name, its dotted origin: empty for data, which a call may change."""
    units = [unit for unit in (*file.kept, *own) if not unit.owner]
    origins = {name: "" for unit in units for name in unit.names}
    functions = (u for u in (*file.kept, *file.gone) if isinstance(u.node, Function))
    origins |= {unit.qualname: f".{unit.qualname}" for unit in functions}
    return origins | aliases([unit.node for unit in units if not unit.qualname])


def _check_capabilities(files: Sequence[_Edited], before: Index) -> None:
    found: dict[str, Capability] = {}
    for file in files:
        found |= capabilities([unit.node for unit in file.new], _origins(file, file.new))
    allowed: dict[str, Capability] = {}
    for file in files if found else ():
        used = (unit for unit in before.reach(*file.gone) if unit.path == file.path)
        own = [unit.node for unit in used if unit in file.gone or not unit.only_in_a_script]
        allowed |= capabilities(own, _origins(file, file.gone))
    for name, kind in found.items():
        if name not in allowed and not (kind in _BY_KIND and kind in allowed.values()):
            raise Refusal(f"Unlike the original, the code's `{name}` {kind.value}.")


def _check_imports(
    file: _Edited, project: Project, target: Target | None, before: Index, after: Index
) -> None:
    known = {*map(top_level, imports_in(before.source(file.path) or b"")), ""}
    folders = [posixpath.dirname(file.path), *project.import_roots]
    old = {pair for unit in file.gone for pair in unit.references.imports}
    for name, origin in sorted({p for unit in file.new for p in unit.references.imports} - old):
        if name == "*":
            raise Refusal(f"`from {origin[:-2]} import *` may hide names. Import each by name.")
        package = top_level(origin)
        if package in known or package in sys.stdlib_module_names or is_own(project, package):
            continue
        beside = (posixpath.normpath(posixpath.join(each, f"{package}.py")) for each in folders)
        packages = used_packages(project, target)
        if package not in packages and all(after.source(path) is None for path in beside):
            others = ", ".join(sorted(packages)[:_LISTED_PACKAGES])
            raise Refusal(
                f"The project does not use the package `{package}`. "
                f"Use only the standard library{f' and {others}' if others else ''}."
            )


def _globals(units: Iterable[Unit]) -> set[str]:
    return {name for unit in units if not unit.owner for name in binds(unit.node)}


def _check_names_are_free(file: _Edited) -> None:
    added = _globals(file.new).union(*(declared_global(unit.node) for unit in file.new))
    added -= _globals([*file.kept, *file.gone])
    for name in sorted(added.difference(*(declared_global(unit.node) for unit in file.gone))):
        if name.startswith("__") and name.endswith("__") and (file.kept or file.gone):
            raise Refusal(f"`{name}` changes how the module behaves. Leave it out.")
        if any(name in unit.references.words and name in reads(unit.node) for unit in file.kept):
            raise Refusal(
                f"Other code in the module reads `{name}`, as a builtin or from a star "
                f"import, and would get yours instead. Use another name, such as `_{name}`."
            )


def _check_import_time(file: _Edited) -> None:
    imports = _globals(unit for unit in (*file.kept, *file.new) if isinstance(unit.node, Import))

    def changed(units: Sequence[Unit]) -> set[str]:
        return imports & mutates(
            node
            for unit in units
            for node in walk_scope(unit.node)
            # `operator.add` and `np.append` are functions, whatever their names suggest.
            if not isinstance(node, ast.Call)
            or dotted_name(node.func).rpartition(".")[0] not in imports
        )

    if names := changed(file.new) - changed(file.gone):
        raise Refusal(
            f"The code changes `{min(names)}` when the module is imported. "
            "Leave what it imports as it is, and build a new constant instead."
        )


def _check_members(file: _Edited, before: Index, lenient: bool) -> None:
    classes = {u.qualname: u for u in before.units(file.path) if isinstance(u.node, ast.ClassDef)}
    for unit in (each for each in file.new if each.owner in classes):
        lineage = before.lineage(classes[unit.owner])
        inherited = {name for each in lineage for m in before.members(each) for name in m.names}
        is_public = not any(part.startswith("_") for part in unit.owner.split("."))
        for name in sorted(binds(unit.node) - inherited - _CONSTRUCTORS):
            # Timing resets a module's new state, and watches it for leaks, but not a class's.
            if _starts_empty(unit.node):
                raise Refusal(
                    f"`{name}` would be state that all objects of the class share. "
                    "Set it up in `__init__`, or inside the call."
                )
            if is_public and (name.endswith("__") or not (name.startswith("_") or lenient)):
                raise Refusal(
                    f"`{name}` would change the class's interface. "
                    "Name a helper or state with one leading underscore."
                )
            # Elsewhere, the name is most likely that of another class's attribute.
            users = (each for each in file.kept if is_public or each.owner == unit.owner)
            attributes = (node for each in users for node in ast.walk(each.node))
            if any(isinstance(node, ast.Attribute) and node.attr == name for node in attributes):
                raise Refusal(f"The module already uses an attribute `{name}`. Choose another.")


def _starts_empty(member: ast.stmt) -> bool:
    match getattr(member, "value", None):
        case ast.Dict(keys=[]) | ast.List(elts=[]) | ast.Call(args=[], keywords=[]):
            return True
        case ast.Call(func=kind):
            return dotted_name(kind).endswith("defaultdict")
    return False


def _check_caches(file: _Edited) -> None:
    old = set(_unbounded_caches(file.gone, _origins(file, file.gone)))
    for names, cache in _unbounded_caches(file.new, _origins(file, file.new)):
        if (names, cache) not in old:
            raise Refusal(
                f"`{cache}` outside a call keeps memory that grows from call to call. "
                "Memoise inside the call, or use `lru_cache` with a `maxsize`."
            )


def _unbounded_caches(
    units: Sequence[Unit], origins: Mapping[str, str]
) -> Iterator[tuple[frozenset[str], str]]:
    def origin(node: ast.AST) -> str:
        first, dot, rest = dotted_name(node).partition(".")
        return origins.get(first, "") + dot + rest

    for unit in units:
        # A function with no parameters has one result to keep.
        if isinstance(unit.node, Function) and not parameters(unit.node):
            continue
        for node in walk_scope(unit.node):
            if origin(node) == "functools.cache" or (
                isinstance(node, ast.Call) and origin(node.func) in _CACHES and _is_unbounded(node)
            ):
                yield unit.names, ast.unparse(node)


def _is_unbounded(call: ast.Call) -> bool:
    sizes = [*call.args[:1], *(each.value for each in call.keywords if each.arg == "maxsize")]
    return any(isinstance(size, ast.Constant) and size.value is None for size in sizes)
