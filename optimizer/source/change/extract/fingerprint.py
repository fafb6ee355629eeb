"""Recognises a rewrite that was seen before, whatever its layout, comments and local names."""

import ast
import hashlib
import warnings

from optimizer.source.analysis.names import Function, Import, binds, imported, parameters, reads
from optimizer.source.analysis.syntax import is_string


def fingerprint(code: str) -> str:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(code)
    keywords = {node.arg for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg}
    for node in ast.walk(tree):
        if isinstance(node, Function):
            node.body = [each for each in node.body if not is_string(each)]
    for statement in tree.body:
        if isinstance(statement, Function):
            _number_locals(statement, keywords)
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest()[:16]


def _number_locals(function: Function, keywords: set[str]) -> None:
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    imports = (imported(node) for node in nodes if isinstance(node, Import))
    fixed = reads(function).union(keywords, *imports)
    numbers: dict[str, str] = {}
    for node in [*parameters(function), *nodes]:
        for field in ("id", "arg", "name", "rest"):
            name = getattr(node, field, None)
            if isinstance(name, str) and name not in fixed and not isinstance(node, ast.alias):
                setattr(node, field, numbers.setdefault(name, str(len(numbers))))
        if isinstance(node, ast.Nonlocal):
            node.names = [numbers.setdefault(name, str(len(numbers))) for name in node.names]
        if isinstance(node, ast.ClassDef):
            # Members are reached as attributes, which keep their names.
            fixed.update(*map(binds, node.body))
