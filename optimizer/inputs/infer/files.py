"""Guesses what stands behind a path, from how the body opens and parses it."""

import ast

from optimizer.inputs.infer.columns import table_guesses
from optimizer.inputs.infer.usage import Uses, callee
from optimizer.inputs.recipes import HOLE, INNER
from optimizer.inputs.shapes import STR, Shape, form, of, sampled

_OPENERS = frozenset({"open", "read_csv", "listdir", "scandir", "getsize"})
_PATH_METHODS = frozenset({"read_text", "read_bytes", "open", "iterdir", "glob", "rglob", "stat"})
_LISTERS = frozenset({"iterdir", "glob", "rglob", "listdir", "scandir"})
_NAMES = ("a.txt", "B.TXT", ".hidden", "inner/a.txt")


def opened(definition: ast.AST, name: str) -> Shape | None:
    """A file, if the body opens that parameter."""
    for node in ast.walk(definition):
        match node:
            case ast.Attribute(value=ast.Name(id=used), attr=method) if method in _PATH_METHODS:
                path = f"__import__('pathlib').Path('{INNER}')"
            case ast.Attribute(value=ast.Call(args=[ast.Name(id=used)])) if (
                node.attr in _PATH_METHODS
            ):
                path = f"'{INNER}'"
            case ast.Call(args=[ast.Name(id=used), *_]) if callee(node) in _OPENERS:
                path = f"'{INNER}'"
            case _:
                continue
        if used == name:
            return Shape("file", path, (STR,))
    return None


def file_guesses(definition: ast.AST, file: Shape) -> list[Shape]:
    """The same path, with each content that the body may expect."""
    calls = [node for node in ast.walk(definition) if isinstance(node, ast.Call)]
    contents = [content for call in calls for content in _contents(definition, call)] or [STR]
    if listing := [call for call in calls if callee(call) in _LISTERS]:
        patterns = [a.value for call in listing for a in call.args if isinstance(a, ast.Constant)]
        names = [str(each).replace("*", stem) for each in patterns for stem in "ab"]
        contents = [of("dict", sampled([*names, *_NAMES]), content) for content in contents]
    return [file._replace(parts=(content,)) for content in contents]


def _contents(definition: ast.AST, call: ast.Call) -> list[Shape]:
    if callee(call) in ("read_csv", "DictReader"):
        return table_guesses(definition, call, "csv", "")
    if ast.unparse(call.func) in ("json.load", "json.loads"):
        values = Uses(definition).shapes([call], 0)
        return [form(f"__import__('json').dumps({HOLE})", value) for value in values]
    return []
