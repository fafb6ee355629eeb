"""The function that a target makes and returns. It is compared by calling it."""

import ast

from optimizer.inputs.domain import Parameter
from optimizer.inputs.infer.usage import guesses
from optimizer.inputs.shapes import INT, Shape, contains, of
from optimizer.source.analysis.names import Function, walk_scope

Closure = ast.FunctionDef | ast.Lambda


def returned_closure(definition: Function) -> Closure | None:
    """The first, where every `return` gives a function that is made in the call."""
    nodes = [node for statement in definition.body for node in walk_scope(statement)]
    made: dict[str, Closure] = {n.name: n for n in nodes if isinstance(n, ast.FunctionDef)}
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda() as value):
                made[name] = value
    values = [node.value for node in nodes if isinstance(node, ast.Return)]
    found = [made.get(each.id) if isinstance(each, ast.Name) else each for each in values]
    closures = [each for each in found if isinstance(each, Closure)]
    is_plain = isinstance(definition, ast.FunctionDef) and not any(
        isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes
    )
    return closures[0] if is_plain and closures and len(closures) == len(found) else None


def annotations(definition: Function) -> list[str]:
    """For each argument that its closure is given. One that nothing declares is empty."""
    if not (closure := returned_closure(definition)):
        return []
    declared: list[ast.expr | None] = []
    match definition.returns:
        case ast.Subscript(slice=ast.Tuple(elts=[ast.List(elts=hints), _])):
            declared = [*hints]
    declared += [None] * len(_arguments(closure))
    found = (own.annotation or d for own, d in zip(_arguments(closure), declared, strict=False))
    return [ast.unparse(hint) if hint else "" for hint in found]


def later_calls(definition: Function, declared: list[Shape]) -> list[Parameter]:
    """The part of an input that holds the calls of its closure, if it returns one."""
    if not (closure := returned_closure(definition)):
        return []
    shapes = [
        [*guesses(closure, argument.arg), INT][0] if contains(shape, "unknown") else shape
        for argument, shape in zip(_arguments(closure), declared, strict=True)
    ]
    calls = of("list", Shape("tuple", "record", tuple(shapes)))
    return [Parameter("the calls of the result", "LATER", False, calls, "annotation")]


def _arguments(closure: Closure) -> list[ast.arg]:
    """Those that it needs. One with a default is most often there to capture a variable."""
    spec = closure.args
    named = [*spec.posonlyargs, *spec.args]
    return named[: len(named) - len(spec.defaults)] or [*filter(None, [spec.vararg])]
