"""Which names a piece of code binds, and which it takes from the module around it."""

import ast
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run in the scope where `node` stands: not the bodies of what it defines."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Definition | ast.Lambda):
            pending.extend(header(node))
        else:
            pending.extend(ast.iter_child_nodes(node))


def header(node: Definition | ast.Lambda) -> list[ast.expr]:
    """The expressions that are evaluated when the definition is, rather than when it is called."""
    if isinstance(node, ast.ClassDef):
        return [*node.decorator_list, *node.bases, *(keyword.value for keyword in node.keywords)]
    parts = [*node.args.defaults, *node.args.kw_defaults]
    if not isinstance(node, ast.Lambda):
        annotations = (parameter.annotation for parameter in parameters(node))
        parts += [*node.decorator_list, *annotations, node.returns]
    return [part for part in parts if part is not None]


def parameters(function: Function | ast.Lambda) -> list[ast.arg]:
    args = function.args
    every = [*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg]
    return [parameter for parameter in every if parameter is not None]


def defaults_of(function: Function) -> dict[str, ast.expr]:
    args = function.args
    positional = [*args.posonlyargs, *args.args][::-1]
    pairs = [*zip(positional, args.defaults[::-1], strict=False)]
    pairs += [(p, d) for p, d in zip(args.kwonlyargs, args.kw_defaults, strict=True) if d]
    return {parameter.arg: default for parameter, default in pairs}


def imported(statement: Import) -> dict[str, str]:
    """Each name that the import binds, with the dotted name of what it stands for."""
    if isinstance(statement, ast.Import):
        return {
            alias.asname or top_level(alias.name): (
                alias.name if alias.asname else top_level(alias.name)
            )
            for alias in statement.names
        }
    prefix = "." * statement.level + (f"{statement.module}." if statement.module else "")
    return {alias.asname or alias.name: prefix + alias.name for alias in statement.names}


def absolute_name(origin: str, module: str, file_name: str) -> str:
    """What `origin`, which may be relative, means in this module and its file."""
    relative = origin.lstrip(".")
    if not (level := len(origin) - len(relative)):
        return origin
    parts = module.split(".") + ["__init__"] * (file_name == "__init__.py")
    return ".".join([*parts[:-level], relative])


def top_level(dotted: str) -> str:
    return dotted.partition(".")[0]


def binds(statement: ast.AST) -> set[str]:
    """The names that the statement binds or deletes in its own scope."""
    names: set[str] = set()
    loop_variables: set[ast.AST] = set()
    for node in walk_scope(statement):
        match node:
            case ast.comprehension(target=target):
                loop_variables.update(ast.walk(target))
            case ast.Name(ctx=ast.Store() | ast.Del()) if node not in loop_variables:
                names.add(node.id)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.Import() | ast.ImportFrom():
                names.update(imported(node))
            case (
                ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
                | ast.MatchStar(name=str(name))
                | ast.MatchMapping(rest=str(name))
            ):
                names.add(name)
    return names


def reads(*nodes: ast.AST) -> set[str]:
    """The module-level and builtin names that the code refers to, now or when it is called."""
    return {name.id for node in nodes for name in free_references(node)}


def names_in(node: ast.AST) -> set[str]:
    """Every name that is written in the code, whatever its scope."""
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def free_references(root: ast.AST) -> Iterator[ast.Name]:
    pending: list[tuple[ast.AST, frozenset[str]]] = [(root, frozenset())]
    while pending:
        node, local = pending.pop()
        children: Iterable[ast.AST] = ()
        if isinstance(node, ast.Name):
            if node.id not in local and not isinstance(node.ctx, ast.Store):
                yield node
        elif isinstance(node, ast.Global):
            yield from map(ast.Name, node.names)
        elif isinstance(node, Function | ast.Lambda):
            children = header(node)
            body: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
            inner = local.union(_bound_by(node), *map(binds, body)) - declared_global(node)
            pending.extend((part, inner) for part in body)
        elif isinstance(node, ast.ClassDef):
            children = header(node)
            members = local.union(*map(binds, node.body))
            pending.extend((s, local if isinstance(s, Function) else members) for s in node.body)
        elif isinstance(node, Comprehension):
            children = [node.generators[0].iter]
            inner = local.union(*(binds(clause.target) for clause in node.generators))
            pending.extend((part, inner) for part in ast.iter_child_nodes(node))
        else:
            children = ast.iter_child_nodes(node)
        pending.extend((child, local) for child in children)


def _bound_by(function: Function | ast.Lambda) -> list[str]:
    type_parameters = [each.name for each in getattr(function, "type_params", ())]
    return [*type_parameters, *(parameter.arg for parameter in parameters(function))]


def declared_global(node: ast.AST) -> set[str]:
    return {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}


def root_name(node: ast.AST) -> ast.Name | None:
    """The `a` of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node if isinstance(node, ast.Name) else None


def dotted_name(node: ast.AST) -> str:
    """`a.b.c` as text, or nothing for another kind of expression."""
    if isinstance(node, ast.Attribute):
        owner = dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def names_in_scope(node: ast.AST) -> set[str]:
    """Those that are written in the scope where `node` stands."""
    return {part.id for part in walk_scope(node) if isinstance(part, ast.Name)}
