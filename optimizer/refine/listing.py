"""Code as a prompt shows it."""

import ast

from optimizer.patterns import Function
from optimizer.refine.replies import parse_code


def without_docstring(code: str) -> str:
    """A model copies a docstring that it is shown, and the patch restores it anyway."""
    lines = code.split("\n")
    for function in reversed(_functions(code)):
        first, *rest = function.body
        if ast.get_docstring(function) is None or not rest:
            continue
        last = first.end_lineno or first.lineno
        if not lines[first.lineno - 1][: first.col_offset].strip() and rest[0].lineno > last:
            del lines[first.lineno - 1 : last]
    return "\n".join(lines).strip("\n")


def header(code: str) -> str:
    """The decorators and the signature of the function in `code`, or nothing for a one-liner."""
    functions = _functions(code)
    if not functions:
        return ""
    first = functions[0].body[0]
    lines = code.split("\n")
    if lines[first.lineno - 1][: first.col_offset].strip():
        return ""
    start = min(node.lineno for node in (first, *getattr(first, "decorator_list", ())))
    return "\n".join(lines[: start - 1])


def _functions(code: str) -> list[Function]:
    module = parse_code(code)
    return [node for node in (module.body if module else ()) if isinstance(node, Function)]
