"""The standard-library imports that a candidate relies on without naming them."""

import ast
import builtins
import importlib
import sys
from collections.abc import Iterator
from functools import cache

from optimizer.source.analysis.names import Import

# Modules that are safe to import here to list their names. The first to have a name gives it.
_LISTED = (
    *("collections", "itertools", "functools", "heapq", "bisect", "math", "collections.abc"),
    *("typing", "operator", "string", "fractions", "decimal", "dataclasses", "copy"),
    *("statistics", "array", "io", "re"),
)


@cache
def exports(module: str) -> frozenset[str] | None:
    """What `from module import *` binds, if that is known."""
    if module not in _LISTED:
        return None
    loaded = importlib.import_module(module)
    return frozenset(getattr(loaded, "__all__", None) or (n for n in dir(loaded) if n[0] != "_"))


def from_import(module: str, name: str) -> ast.ImportFrom:
    return ast.ImportFrom(module, [ast.alias(name)], 0)


def forgotten_imports(names: set[str], code: list[ast.stmt]) -> Iterator[Import]:
    """Imports for those of the unbound `names` that the standard library has."""
    nodes = [node for statement in code for node in ast.walk(statement)]
    owners = {
        node.value.id
        for node in nodes
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
    }
    for name in sorted(names - vars(builtins).keys()):
        if name in owners and name in sys.stdlib_module_names:
            yield ast.Import([ast.alias(name)])
        elif module := next((each for each in _LISTED if name in (exports(each) or ())), None):
            yield from_import(module, name)
