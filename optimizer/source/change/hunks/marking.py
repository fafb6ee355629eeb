"""Writes a copy of a file that says, as it runs, which of its marks it passes.

Text is only inserted, and never a line end, so every line keeps its number.
"""

import ast
import io
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import decode_source

from optimizer.source.change.hunks.statements import Point, Statement, statements_of
from optimizer.source.types import Change, Project

# A piece of the source, and what goes before it and after it.
Wrap = tuple[ast.stmt | ast.expr, str, str]


def marked(project: Project, change: Change, paths: Iterable[str]) -> Change:
    """That version, with marks in these files."""
    sources = {path: change.read(project, path) for path in paths if path.endswith(".py")}
    return change | Change({p: _marked(p, source) for p, source in sources.items() if source})


@lru_cache(maxsize=64)
def _marked(path: str, source: bytes) -> bytes:
    """A file that cannot be marked passes no marks, which leaves its hunks unjudged."""
    with suppress(SyntaxError, UnicodeError, RecursionError, MemoryError):
        statements = statements_of(path, decode_source(source))
        result = rewritten(source, [wrap for each in statements for wrap in _wraps(each)])
        with warnings.catch_warnings(action="ignore"):
            ast.parse(result)
        return result
    return source


def rewritten(source: bytes, wraps: Iterable[Wrap]) -> bytes:
    """Of two wraps around the same piece, the earlier is the outer."""
    insertions = []
    for order, (node, before, after) in enumerate(wraps):
        start = node.lineno, node.col_offset
        end = node.end_lineno or 0, node.end_col_offset or 0
        insertions.append((start, (1, -end[0], -end[1], order), before))
        insertions.append((end, (0, -start[0], -start[1], -order), after))
    # The parser counts columns in bytes of UTF-8.
    lines = decode_source(source).encode().split(b"\n")
    for (line, column), _, text in sorted(insertions, reverse=True):
        lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column:]
    encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
    return b"\n".join(lines).decode().encode(encoding)


def _wraps(statement: Statement) -> Iterator[Wrap]:
    node = statement.node
    if statement.mark:
        # Outside functions, the next mark stands for running as an import and not as a script.
        way = "" if statement.in_function else "+(__name__!='__main__')"
        ran = f"__ran__({statement.mark}{way})"
        match node:
            case ast.If(test=first) | ast.While(test=first) | ast.Match(subject=first):
                yield first, f"({ran}or(", "))"
            case ast.For(iter=first) | ast.AsyncFor(iter=first):
                yield first, f"({ran}or(", "))"
            case ast.With(items=[item, *_]) | ast.AsyncWith(items=[item, *_]):
                yield item.context_expr, f"({ran}or(", "))"
            case _:
                yield node, f"{ran};", ""
    for point in statement.points:
        yield from _around(point)


def _around(point: Point) -> Iterator[Wrap]:
    node, mark = point.node, point.mark
    match point.kind, node:
        case "condition", _:
            yield node, f"(not __ran__({mark})if(", f")else __ran__({mark + 1}))"
        case "truth", _:
            yield node, f"(__truth__({mark},(", ")))"
        case "part", _:
            yield node, f"(__ran__({mark})or(", "))"
        case "caught", _:
            yield node, f"__caught__({mark},", ")"
        case "gap", ast.Compare(left=left, comparators=others):
            yield left, f"(__left__({mark},(", ")))"
            yield from ((other, f"(__right__({mark},(", ")))") for other in others)
