"""The rules that a rewrite must keep, as far as its text shows. Each raises Refusal."""

import ast
import re
import sys
from collections.abc import Mapping, Sequence

from optimizer.source.analysis.capabilities import Capability, aliases, capabilities
from optimizer.source.analysis.index import index_of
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
from optimizer.source.analysis.syntax import (
    bindings,
    find_definition,
    first_line,
    last_line,
    module_imports,
    mutates,
    outline,
    parse,
    statements,
)
from optimizer.source.change.extract.rewrite import Refusal, Rewrite
from optimizer.source.project.packages import used_packages
from optimizer.source.project.roots import imports_in, is_own
from optimizer.source.types import Target

# One use of these in the original admits others of the kind. The rest are admitted by name.
_BY_KIND = (Capability.CLOCK, Capability.NETWORK, Capability.CONCURRENCY)
_CACHES = ("functools.cache", "functools.lru_cache")


def check_rules(target: Target, rewrite: Rewrite, *, lenient: bool) -> None:
    module = parse(target.text)
    origins = _origins(module, rewrite)
    _check_imports(target, module, rewrite)
    _check_reach(target, module, rewrite, origins)
    _check_names_are_free(target, module, rewrite)
    _check_import_time(module, rewrite)
    _check_members(target, module, rewrite, lenient)
    _check_caches(rewrite, origins)


def _origins(module: ast.Module, rewrite: Rewrite) -> dict[str, str]:
    """For each module-level name, its dotted origin: empty for data, which a call may change."""
    origins = dict.fromkeys(set(bindings(module)).union(*map(binds, rewrite.additions)), "")
    origins |= {name: f".{name}" for name in outline(module).functions}
    new = [each for each in statements(rewrite.additions) if isinstance(each, Import)]
    return origins | aliases([*module_imports(module), *rewrite.imports, *new])


def _check_imports(target: Target, module: ast.Module, rewrite: Rewrite) -> None:
    for node in (part for each in rewrite.code for part in ast.walk(each)):
        if isinstance(node, ast.Import):
            packages = [top_level(alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            if node.names[0].name == "*":
                raise Refusal(f"`{ast.unparse(node)}` may hide other names. Import each by name.")
            packages = [] if node.level else [top_level(node.module or "")]
        else:
            continue
        for package in set(packages) - sys.stdlib_module_names:
            if package in map(top_level, imports_in(target.source)):
                continue
            if not is_own(target.project, package) and package not in used_packages(target):
                others = ", ".join(sorted(used_packages(target))[:10])
                raise Refusal(
                    f"The project does not use the package `{package}`. "
                    f"Use only the standard library{f' and {others}' if others else ''}."
                )


def _check_reach(
    target: Target, module: ast.Module, rewrite: Rewrite, origins: Mapping[str, str]
) -> None:
    if not (found := capabilities(rewrite.code, origins)):
        return
    index = index_of(target)
    used = index.reach(index.function(target.file, target.qualname))
    own = [unit for unit in used if unit.path == target.file and not unit.only_in_a_script]
    allowed = capabilities([unit.node for unit in own], origins)
    for name, kind in found.items():
        if name not in allowed and not (kind in _BY_KIND and kind in allowed.values()):
            raise Refusal(f"Unlike the original, the code's `{name}` {kind.value}.")


def _check_names_are_free(target: Target, module: ast.Module, rewrite: Rewrite) -> None:
    bound = bindings(module)
    existing = aliases(module_imports(module))
    for statement in [*rewrite.imports, *rewrite.additions]:
        origins = aliases(list(filter(lambda s: isinstance(s, Import), statements([statement]))))
        for name in sorted(binds(statement)):
            if name in origins and existing.get(name) == origins[name]:
                continue
            if name in bound and name in origins:
                raise Refusal(
                    f"`{name}` already means something else in the module. "
                    f"Import it under another name, with `as _{name}`."
                )
            if name in bound:
                raise Refusal(
                    f"The code changes `{name}`, which the module already defines. Change only "
                    f"the body of `{target.qualname}`, and give helpers and constants new names."
                )
            if name.startswith("__") and name.endswith("__"):
                raise Refusal(f"`{name}` changes how the module behaves. Leave it out.")
            _check_unread(target, module, name)
    for name in set().union(*map(declared_global, rewrite.code)) - bound.keys():
        if name not in declared_global(find_definition(module, target.qualname)):
            _check_unread(target, module, name)


def _check_unread(target: Target, module: ast.Module, name: str) -> None:
    pattern = re.compile(rf"{re.escape(name)}\b")
    if not pattern.search(target.text):
        return
    lines = target.text.split("\n")
    original = find_definition(module, target.qualname)
    pending = list(module.body)
    for statement in pending:
        if statement is original:
            continue
        if first_line(statement) <= original.lineno <= last_line(statement):
            pending += (s for s in ast.iter_child_nodes(statement) if isinstance(s, ast.stmt))
            continue
        span = lines[first_line(statement) - 1 : last_line(statement)]
        if any(map(pattern.search, span)) and name in reads(statement):
            raise Refusal(
                f"Other code in the module reads `{name}`, as a builtin or from a star "
                f"import, and would get yours instead. Use another name, such as `_{name}`."
            )


def _check_import_time(module: ast.Module, rewrite: Rewrite) -> None:
    foreign = set(bindings(module)).union(*map(binds, rewrite.imports))
    imports = aliases([*module_imports(module), *rewrite.imports])
    for statement in rewrite.additions:
        nodes = [
            node
            for node in walk_scope(statement)
            # `operator.add` and `np.append` are functions, whatever their names suggest.
            if not isinstance(node, ast.Call)
            or dotted_name(node.func).rpartition(".")[0] not in imports
        ]
        if changed := mutates(nodes) & foreign:
            raise Refusal(
                f"The code changes `{min(changed)}` when the module is imported. "
                "Leave existing objects as they are, and build a new constant instead."
            )


def _check_members(target: Target, module: ast.Module, rewrite: Rewrite, lenient: bool) -> None:
    for member in rewrite.members:
        name = min(binds(member))
        if not isinstance(member, Function) and not _is_class_constant(target, module, member):
            raise Refusal(
                f"`{name}` would add state or a field to the class. "
                "Make it a module-level constant, or a local variable."
            )
        if name.endswith("__") or not (name.startswith("_") or lenient):
            raise Refusal(
                f"`{name}` would change the class's interface. "
                "Name a helper with one leading underscore."
            )
        if re.search(rf"\.{re.escape(name)}\b", target.text):
            raise Refusal(f"The module already uses an attribute `{name}`. Choose another name.")


def _is_class_constant(target: Target, module: ast.Module, member: ast.stmt) -> bool:
    found = outline(module)
    lineage = found.lineage(target.qualname.rpartition(".")[0])
    bases = [dotted_name(base) for name in lineage for base in found.classes[name].bases]
    if any(base.endswith(("Enum", "Flag")) for base in bases):
        return False
    match member:
        case ast.Assign(value=ast.Dict(keys=[]) | ast.List(elts=[])):
            return False
        case ast.Assign(value=ast.Call(func=callee, args=args)):
            return bool(args) and not dotted_name(callee).endswith("defaultdict")
    return isinstance(member, ast.Assign)


def _check_caches(rewrite: Rewrite, origins: Mapping[str, str]) -> None:
    def origin(node: ast.AST) -> str:
        first, dot, rest = dotted_name(node).partition(".")
        return origins.get(first, "") + dot + rest

    for member in rewrite.members:
        if any(
            origin(node) in (*_CACHES, "functools.cached_property") for node in walk_scope(member)
        ):
            raise Refusal(
                f"The cache on `{min(binds(member))}` would keep state in the class or its "
                "instances. Memoise inside the call instead."
            )
    for statement in _import_time(rewrite.additions):
        # A function with no parameters has one result to keep.
        if isinstance(statement, Function) and not parameters(statement):
            continue
        for node in walk_scope(statement):
            if origin(node) == "functools.cache" or (
                isinstance(node, ast.Call) and origin(node.func) in _CACHES and _is_unbounded(node)
            ):
                raise Refusal(
                    f"`{ast.unparse(node)}` at module level keeps memory that grows from call to "
                    "call. Memoise inside the call, or use `lru_cache` with a `maxsize`."
                )


def _import_time(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    classes = (each for each in statements(body) if isinstance(each, ast.ClassDef))
    return [*body, *(member for each in classes for member in _import_time(each.body))]


def _is_unbounded(call: ast.Call) -> bool:
    sizes = [*call.args[:1], *(each.value for each in call.keywords if each.arg == "maxsize")]
    return any(isinstance(size, ast.Constant) and size.value is None for size in sizes)
