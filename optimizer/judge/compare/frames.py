"""Draws the data frames of a counterexample as small tables."""

from collections.abc import Iterator, Sequence

from optimizer.execution.outcome import Outcome
from optimizer.inputs.recipes import Node, Recipe, scalars
from optimizer.inputs.tables import rows_of
from optimizer.judge.compare.display import written
from sandbox.guest.protocol.tables import schema_of

# A shrunk frame has fewer. A longer one is written out as any other value is.
_MOST_ROWS = 8


def given(recipe: Recipe) -> Iterator[str]:
    """Lines of Python comments, with a table for each frame in an input."""
    if isinstance(recipe, Node) and recipe.kind == "table" and len(rows_of(recipe)) <= _MOST_ROWS:
        header = [repr(column.name) for column in schema_of(recipe.text).columns]
        rows = [[*map(_cell, row)] for row in rows_of(recipe)]
        yield from (f"# {line}" for line in _table(header, rows))
    elif isinstance(recipe, Node):
        yield from (line for part in recipe.parts for line in given(part))


def _cell(cell: Recipe) -> str:
    """A category is its own text, and a date is built from one."""
    return ", ".join(map(repr, scalars(cell))) or getattr(cell, "text", "")


def returned(outcome: Outcome) -> str:
    """The call's result as a table. Empty unless it is a small frame."""
    tree = outcome.tree()
    result = tree.aspects.get("result")
    if not isinstance(result, list) or not tree.parts[result[0]].type.endswith(".DataFrame"):
        return ""
    frame = tree.parts[result[0]]
    columns = [tree.parts[number] for [number] in [frame.attributes["index"], *frame.items]]
    header = ["", *(written(tree, column.attributes["name"]) for column in columns[1:])]
    cells = [[written(tree, item) for item in column.items] for column in columns]
    rows = [*zip(*cells, strict=False)]
    return "\n".join(_table(header, rows)) if len(rows) <= _MOST_ROWS else ""


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    shown = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*shown, strict=False)]
    return ["  ".join(map(str.rjust, row, widths)) for row in shown]
