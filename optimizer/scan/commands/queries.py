"""Tells a query that is sent for each row of another from one that is merely sent often."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from optimizer.source.analysis.loops import last_name
from optimizer.source.analysis.names import names_in
from optimizer.source.analysis.syntax import last_line, parse
from optimizer.timing.hotspots import Frame, OwnCode
from sandbox.guest.protocol.commands import QueryCount

# A handful of rows costs less than the join would.
_MANY_TIMES, _MANY_ROWS = 20, 10
# A query for many keys at once is the cure. One that also has a single key is not.
_BATCH = re.compile(r"^(?!.*= \?).*\bIN \(\?, \.\.\.", re.IGNORECASE)

_TAKING = frozenset({"fetchone", "next", "pop", "popleft"})

_Stack = tuple[Frame, ...]  # the outermost first


def repeated_queries(
    found: Iterable[QueryCount], code: OwnCode, text_of: Callable[[str], str]
) -> Iterator[tuple[Frame, str, int, Frame]]:
    """Each with the project's line that sends it, its count and the line that fetched the rows.
    The most frequent comes last."""
    counts = Counter[tuple[_Stack, str]]()
    for each in found:
        if each.statement.upper().startswith("SELECT") and (stack := code.frames(each.frames)):
            counts[stack[::-1], each.statement] += each.count
    repeated, origins = Counter[tuple[Frame, str]](), defaultdict(list)
    for (stack, statement), count in counts.items():
        rarer = (other for (other, _), times in counts.items() if times * _MANY_ROWS <= count)
        is_many = count >= _MANY_TIMES and not _BATCH.search(statement)
        giving = (other for other in rarer if _gives_rows_to(stack, other, text_of))
        if is_many and (nearest := min(giving, key=partial(_distance, stack), default=None)):
            repeated[stack[-1], statement] += count
            origins[stack[-1], statement].append(nearest)
    for (frame, statement), count in reversed(repeated.most_common()):
        yield frame, statement, count, max(origins[frame, statement], key=len)[-1]


def _distance(stack: _Stack, other: _Stack) -> int:
    return len({*stack} ^ {*other})


def _gives_rows_to(stack: _Stack, rarer: _Stack, text_of: Callable[[str], str]) -> bool:
    """Whether one call sent the rarer query, and then went through a collection."""
    for place, (frame, other) in enumerate(zip(stack, rarer, strict=False)):
        if frame != other:
            inner = (each for each in stack[place:] if _goes_through_items(each, text_of))
            return frame.function == other.function and any(inner)
    # Both come from one line, so the loop is a comprehension's or a library's.
    return True


def _goes_through_items(frame: Frame, text_of: Callable[[str], str]) -> bool:
    """A loop that only counts, as a benchmark's does, has no rows."""
    for node in ast.walk(parse(text_of(frame.function.file))):
        loops = [node] if isinstance(node, ast.For) else getattr(node, "generators", ())
        has_rows = _fetches(node) or not all(_counts(each.iter) for each in loops)
        if (
            has_rows
            and isinstance(node, ast.stmt | ast.expr)
            and node.lineno <= frame.line <= last_line(node)
        ):
            return True
    return False


def _counts(source: ast.expr) -> bool:
    return isinstance(source, ast.List) or (
        last_name(source) == "range" and "len" not in names_in(source)
    )


def _fetches(node: ast.AST) -> bool:
    calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
    return isinstance(node, ast.While) and any(last_name(each) in _TAKING for each in calls)
