"""Seeded one-token changes to a function."""

import ast
import io
import tokenize
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from benchmarks.pairs import Pair
from optimizer.source.analysis.syntax import find_definition, is_string

_SWAPS = {
    "<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "+": "-", "-": "+",
    "*": "+", "/": "*", "//": "/", "%": "//", "+=": "-=", "-=": "+=", "and": "or", "or": "and",
    "not": "", "True": "False", "False": "True", "min": "max", "max": "min", "any": "all",
    "all": "any", "break": "continue", "continue": "break", "lower": "upper", "strip": "lstrip",
    "sorted": "list", "append": "extend",
}  # fmt: skip


def fixtures(folder: Path) -> Iterator[Pair]:
    """Each fixture against itself. Its target is its last function."""
    for file in sorted(folder.glob("*.py")):
        text = file.read_text(encoding="utf-8")
        names = [node.name for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
        yield Pair("fixtures", file.stem, names[-1], text, text)


def mutants(pair: Pair, count: int, seed: int) -> Iterator[Pair]:
    body = find_definition(ast.parse(pair.original), pair.target).body
    first, last = body[is_string(body[0])].lineno, body[-1].end_lineno or 0
    tokens = tokenize.generate_tokens(io.StringIO(pair.original).readline)
    changes = [
        (token, str(int(token.string) + 1) if token.string.isdigit() else _SWAPS[token.string])
        for token in tokens
        if first <= token.start[0] <= last and (token.string in _SWAPS or token.string.isdigit())
    ]
    for token, new in Random(f"{seed} {pair.name}").sample(changes, min(count, len(changes))):
        lines = pair.original.split("\n")
        (row, start), end = token.start, token.end[1]
        lines[row - 1] = lines[row - 1][:start] + new + lines[row - 1][end:]
        name = f"{pair.name}: {token.line.strip()} -> {lines[row - 1].strip()}"
        yield replace(pair, group="mutations", name=name, candidate="\n".join(lines), expect="")
