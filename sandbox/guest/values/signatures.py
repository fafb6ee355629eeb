"""Signatures and annotations, also where they name what only a type checker imports."""

from __future__ import annotations

import ast
import inspect
import sys
import typing
from contextlib import suppress
from typing import Any, Callable

if sys.version_info >= (3, 14):
    import annotationlib


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Where Python 3.14 cannot evaluate the annotations, they stay text, as quoted ones do."""
    if sys.version_info >= (3, 14):
        try:
            return inspect.signature(function)
        except Exception:
            return inspect.signature(function, annotation_format=annotationlib.Format.STRING)
    return inspect.signature(function)


def annotations_of(kind: type) -> dict[str, Any]:
    """Those of the class's own body, in the same way."""
    if sys.version_info >= (3, 14):
        try:
            return annotationlib.get_annotations(kind)
        except Exception:
            return annotationlib.get_annotations(kind, format=annotationlib.Format.STRING)
    own = vars(kind).get("__annotations__")
    # `type`, the base of every metaclass, has a descriptor here.
    return dict(own) if isinstance(own, dict) else {}


def evaluated(annotation: str, scope: dict[str, Any]) -> Any:
    """In a module's globals. It may import, so call it only in a process that is thrown away."""
    names = {**vars(typing), **scope}
    with suppress(NameError):
        return eval(annotation, names)
    for statement in _for_type_checkers(scope):
        # A package of stubs, for one, cannot be imported.
        with suppress(Exception):
            exec(compile(ast.Module([statement], []), "<annotation>", "exec"), names)
    return eval(annotation, names)


def _for_type_checkers(scope: dict[str, Any]) -> list[ast.stmt]:
    """The module's imports and type aliases under `if TYPE_CHECKING:`."""
    try:
        tree = ast.parse(inspect.getsource(sys.modules[scope["__name__"]]))
    except (KeyError, OSError, TypeError, SyntaxError):
        return []
    return [
        statement
        for block in tree.body
        if isinstance(block, ast.If) and ast.unparse(block.test).endswith("TYPE_CHECKING")
        for statement in block.body
    ]
