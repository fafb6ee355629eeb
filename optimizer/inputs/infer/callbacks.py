"""Lets a callback raise."""

import ast

from optimizer.inputs.shapes import Shape, of, union

_USUAL = ("ValueError", "KeyError")
_CATCH_ALL = ("Exception", "BaseException")


def with_raising(shape: Shape, definition: ast.AST) -> Shape:
    """Beside each callback, one that may raise: what the body catches, or what lookups raise."""
    shape = shape._replace(parts=tuple(with_raising(part, definition) for part in shape.parts))
    if shape.kind != "callback":
        return union(shape.parts) if shape.kind == "union" else shape
    caught = [n.type for n in ast.walk(definition) if isinstance(n, ast.ExceptHandler) and n.type]
    names = [ast.unparse(each) for kind in caught for each in getattr(kind, "elts", [kind])]
    raising = [Shape("raise", name) for name in (*names, *_USUAL) if name not in _CATCH_ALL]
    return union([shape, of("callback", _or_raising(shape.parts[0], raising))])


def _or_raising(answer: Shape, raising: list[Shape]) -> Shape:
    if answer.kind != "awaitable":
        return union([answer, *raising])
    turns, result = answer.parts
    return of("awaitable", turns, union([result, *raising]))
