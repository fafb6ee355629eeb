"""Finds a credential that a call passes by position, so that its name is only in the source."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence

from optimizer.privacy.credentials import in_variable, mentions_one
from optimizer.privacy.recorded import TOKEN

_LONGEST_CALL = 5_000  # characters that are read of one, so that nested calls stay cheap


def parameters(source: str) -> Iterator[tuple[str, list[str]]]:
    """The functions and classes that may take a credential, each with its parameters."""
    if not mentions_one(source):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names = _names(node)
            if mentions_one(" ".join(names)):
                yield node.name, names


def credentials_passed(text: str, known: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for call in re.finditer(r"\b(\w+)\(", text):
        names, depth, place = known.get(call[1], ()), 0, 0
        for token in TOKEN.finditer(text, call.end(), call.end() + _LONGEST_CALL):
            depth += (token[0] in "([{") - (token[0] in ")]}")
            place += token[0] == "," and depth == 0
            if depth < 0 or place >= len(names):
                break
            value = token[0].removeprefix("b").strip("'\"")
            if token["value"] and in_variable(names[place], value):
                yield value


def _names(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> list[str]:
    if not isinstance(node, ast.ClassDef):
        given = (each.arg for each in (*node.args.posonlyargs, *node.args.args))
        return [name for name in given if name not in ("self", "cls")]
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return _names(member)
    return [ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]
