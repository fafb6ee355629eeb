"""Code as a prompt shows it."""

import ast

from optimizer.refine.replies import parse_code
from optimizer.source.analysis.names import Function
from optimizer.source.analysis.syntax import first_line, last_line
from optimizer.source.change.splice.layout import starts_line


def without_docstring(code: str) -> str:
    """A model copies a docstring that it is shown, and the patch restores it anyway."""
    lines = code.split("\n")
    for function in reversed(_functions(code)):
        first, *rest = function.body
        if ast.get_docstring(function) is None or not rest:
            continue
        last = last_line(first)
        if starts_line(lines, first) and rest[0].lineno > last:
            del lines[first.lineno - 1 : last]
    return "\n".join(lines).strip("\n")


def header(code: str) -> str:
    """The decorators and the signature of the function in `code`, or nothing for a one-liner."""
    functions = _functions(code)
    if not functions:
        return ""
    first = functions[0].body[0]
    lines = code.split("\n")
    if not starts_line(lines, first):
        return ""
    return "\n".join(lines[: first_line(first) - 1])


def _functions(code: str) -> list[Function]:
    module = parse_code(code)
    return [node for node in (module.body if module else ()) if isinstance(node, Function)]
