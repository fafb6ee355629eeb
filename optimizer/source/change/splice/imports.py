"""Where in a file a patch's imports go."""

import ast
import sys
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from optimizer.source.analysis.names import Definition, Import, binds, top_level
from optimizer.source.analysis.syntax import is_string, last_line
from optimizer.source.change.splice.formatting import Style, formatted
from optimizer.source.change.splice.layout import LineEdit, commented_start, starts_line


class _Order(NamedTuple):
    """Sorts imports roughly as isort does."""

    after_future: bool
    third_party: bool
    is_from: bool
    module: str
    name: str


def _preamble(module: ast.Module) -> list[ast.stmt]:
    def belongs(statement: ast.stmt) -> bool:
        dunders = isinstance(statement, ast.Assign) and all(n[:2] == "__" for n in binds(statement))
        return isinstance(statement, Import) or is_string(statement) or dunders

    leading = list(takewhile(belongs, module.body))
    imports: list[ast.stmt] = [each for each in leading if isinstance(each, Import)]
    return imports or list(takewhile(is_string, leading[:1]))


def imports_end(lines: Sequence[str], module: ast.Module) -> int:
    if preamble := _preamble(module):
        end = last_line(preamble[-1])
        for statement in module.body:
            # Semicolons can chain further statements to that line.
            end = max(end, last_line(statement)) if statement.lineno <= end else end
        return end
    start = commented_start(lines, module.body[0]) - 1
    # A shebang and a coding line work only at the very top.
    pinned = [
        row + 1
        for row, line in enumerate(lines[:2])
        if line.startswith("#!") or (line.startswith("#") and "coding" in line)
    ]
    while start and not lines[start - 1].strip():
        start -= 1
    return max([start, *pinned])


def import_lines(imports: Sequence[Import], style: Style | None) -> list[str]:
    merged: dict[str, list[str]] = {}
    for statement in sorted(imports, key=_import_order):
        text = ast.unparse(statement)
        start, _, name = text.partition(" import ")
        merged.setdefault(start, []).extend([name] if name else [])
    texts = [f"{s} import {', '.join(names)}" if names else s for s, names in merged.items()]
    # Formatting changes only those that are too long, and it costs a process each.
    return [formatted(text, 0, style) if "," in text else text for text in texts]


def _import_order(statement: Import) -> _Order:
    module = name = statement.names[0].name
    if isinstance(statement, ast.ImportFrom):
        module = "." * statement.level + (statement.module or "")
    is_from = isinstance(statement, ast.ImportFrom)
    third_party = top_level(module) not in sys.stdlib_module_names
    return _Order(module != "__future__", third_party, is_from, module, name)


def import_edits(
    lines: Sequence[str], module: ast.Module, imports: Sequence[str], top: int, *, followed: bool
) -> Iterator[LineEdit]:
    """`followed` says that more is inserted at `top`, and brings its own blank lines."""
    existing = [each for each in _preamble(module) if isinstance(each, Import)]
    if imports and not existing:
        above = "\n" if top and lines[top - 1].strip() else ""
        following = next(each for each in module.body if each.lineno > top)
        blank = len(list(takewhile(lambda line: not line.strip(), lines[top:])))
        below = "\n" * max((2 if isinstance(following, Definition) else 1) - blank, 0)
        yield LineEdit(top, top, above + "\n".join(imports) + ("" if followed else below))
        return
    for text in imports:
        new = ast.parse(text).body[0]
        assert isinstance(new, Import)
        order = _import_order(new)
        earlier = [each for each in existing if _import_order(each) <= order]
        later = [each for each in existing if each not in earlier and starts_line(lines, each)]
        if not later or order.third_party or any(each.lineno > later[0].lineno for each in earlier):
            yield LineEdit(top, top, text)
        elif (
            earlier
            and _import_order(later[0]).third_party
            and _import_order(earlier[-1]).after_future
        ):
            yield LineEdit(last_line(earlier[-1]), last_line(earlier[-1]), text)
        else:
            row = later[0].lineno - 1
            alone = _import_order(later[0]).third_party
            yield LineEdit(row, row, text + "\n" * alone)
