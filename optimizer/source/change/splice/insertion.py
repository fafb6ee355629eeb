"""Puts a rewrite into the target's file, and keeps every other byte.

This works on `ast` positions and whole lines. A concrete syntax tree would do the same, at many
times the cost of a parse for each candidate.
"""

import ast
import codecs
import io
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from operator import itemgetter

from optimizer.source.analysis.names import Definition, Function, binds, header, reads
from optimizer.source.analysis.syntax import (
    bindings,
    find_definition,
    first_line,
    is_main_guard,
    is_string,
    last_line,
    parse,
    statements,
)
from optimizer.source.change.extract.rewrite import Refusal, Rewrite
from optimizer.source.change.splice.formatting import Style, formatted
from optimizer.source.change.splice.imports import import_edits, import_lines, imports_end
from optimizer.source.change.splice.layout import (
    Edit,
    before,
    commented_start,
    cut,
    header_end,
    indentation,
    reindent,
    split_function,
    starts_line,
)
from optimizer.source.types import Target


@dataclass(frozen=True)
class Spliced:
    source: bytes
    function: str  # at the margin, as are the rest
    imports: str
    additions: str
    members: str


def splice(target: Target, rewrite: Rewrite, style: Style | None) -> Spliced:
    module = parse(target.text)
    lines = target.text.split("\n")
    original = find_definition(module, target.qualname)
    margin = indentation(lines[original.lineno - 1])
    step = _step(lines, module, original)
    depth = len(margin) // len(step)

    def block(code: Sequence[ast.stmt], depth: int) -> str:
        text = _joined(rewrite.lines, code, "\n\n" if depth else "\n\n\n")
        return text and reindent(formatted(text, depth, style), step=step)

    body = reindent(formatted(rewrite.body, depth + 1, style), margin + step, step)
    replacement = _body_edit(lines, original, body, margin + step)
    head = lines[first_line(original) - 1 : replacement.start]
    edits = [replacement]
    if members := block(rewrite.members, depth):
        end = last_line(original)
        edits.append(Edit(end, end, "\n" + reindent(members, margin, step)))

    top = imports_end(lines, module)
    imports = import_lines(rewrite.imports, style)
    additions, insertions = [], []
    for place, group in groupby(_placed(module, lines, original, rewrite, top), itemgetter(0)):
        added = [statement for _, statement in group]
        additions.append(block(added, 0))
        above = 1 if place == top and not isinstance(added[0], Definition) else 2
        insertions.append(
            _spaced(lines, place, "\n" * above * bool(place or imports) + additions[-1])
        )
    followed = any(edit.start == top for edit in insertions)
    edits = [*import_edits(lines, module, imports, top, followed=followed), *edits, *insertions]
    return Spliced(
        source=_edited(target.source, edits),
        function=reindent("\n".join([*head, replacement.text]), step=step),
        imports="\n".join(imports),
        additions="\n\n\n".join(additions),
        members=members,
    )


def _step(lines: Sequence[str], module: ast.Module, original: Function) -> str:
    """One level of indentation, as the target has it, or else as its file does."""
    others = (each for each in statements(module.body) if isinstance(each, Definition))
    for block in (original, *others):
        if starts_line(lines, block.body[0]):
            outer = indentation(lines[block.lineno - 1])
            return indentation(lines[block.body[0].lineno - 1]).removeprefix(outer)
    return "    "


def _joined(lines: Sequence[str], code: Sequence[ast.stmt], gap: str) -> str:
    text = ""
    for previous, statement in zip([None, *code], code, strict=False):
        if isinstance(previous, Definition) or (previous and isinstance(statement, Definition)):
            text += gap
        elif previous:
            text += "\n"
        text += cut(lines, statement)
    return text


def _body_edit(lines: Sequence[str], original: Function, body: str, margin: str) -> Edit:
    end, stop = split_function(lines, original)[0], last_line(original)
    first, *rest = original.body
    if not starts_line(lines, first):
        row, column = header_end(lines, original)
        # A one-line definition, which has to be opened up.
        docstring = [margin + _exact(lines, first)] if is_string(first) else []
        return Edit(row - 1, stop, "\n".join([lines[row - 1][:column], *docstring, body]))
    if is_string(first) and rest and not starts_line(lines, rest[0]):
        return Edit(end - 1, stop, f"{before(lines[end - 1], first.end_col_offset or 0)}\n{body}")
    # The candidate's docstring may have left a blank line where the original has none.
    spaced = is_string(first) or not lines[end].strip()
    return Edit(end, stop, body if spaced else body.lstrip("\n"))


def _exact(lines: Sequence[str], statement: ast.stmt) -> str:
    return ast.get_source_segment("\n".join(lines), statement) or ""


def _placed(
    module: ast.Module, lines: Sequence[str], original: Function, rewrite: Rewrite, top: int
) -> Iterator[tuple[int, ast.stmt]]:
    """Additions go above the target, unless they need at import what is defined further down."""
    index = next(i for i, each in enumerate(module.body) if last_line(each) >= original.lineno)
    name = getattr(module.body[index], "name", None)
    while name and index and getattr(module.body[index - 1], "name", None) == name:
        index -= 1
    place = max(commented_start(lines, module.body[index]) - 1, top)
    while place > top and not lines[place - 1].strip():
        place -= 1
    for statement in rewrite.additions:
        needs = _needed_at_import(module, original, rewrite, statement)
        place = max([place, *map(last_line, needs)])
        yield place, statement


def _needed_at_import(
    module: ast.Module, original: Function, rewrite: Rewrite, statement: ast.stmt
) -> set[ast.stmt]:
    names = list(reads(*header(statement)) if isinstance(statement, Function) else reads(statement))
    needs: set[ast.stmt] = set()
    for name in names:
        old = [each for each in bindings(module).get(name, ()) if not is_main_guard(each)]
        new = [each for each in rewrite.additions if name in binds(each)]
        needs.update(old)
        code = [rewrite.function if each is original else each for each in old + new]
        names += reads(*code).difference(names)
    return needs


def _spaced(lines: Sequence[str], place: int, text: str) -> Edit:
    """Leaves two blank lines below the text."""
    blank = len(list(takewhile(lambda line: not line.strip(), lines[place:])))
    below = 2 - blank if place + blank < len(lines) else 0
    return Edit(place, place, text + "\n" * below)


def _edited(source: bytes, edits: Sequence[Edit]) -> bytes:
    encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0].removesuffix("-sig")
    mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    lines = source.removeprefix(mark).splitlines(keepends=True)
    line_end = lines[0][len(lines[0].rstrip(b"\r\n")) :] or b"\n"
    unterminated = not lines[-1].endswith((b"\n", b"\r"))
    lines[-1] += line_end * unterminated
    pieces, done = [mark], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.stop)):
        try:
            new = edit.text.encode(encoding).split(b"\n")
        except UnicodeEncodeError as error:
            raise Refusal(
                f"The file's encoding, {encoding}, has no {error.object[error.start]!a}. "
                "Write it as an escape."
            ) from error
        # In a file of mixed line ends, a line that stays keeps its own.
        old = {line.rstrip(b"\r\n"): line for line in lines[edit.start : edit.stop]}
        pieces += [*lines[done : edit.start], *(old.get(line, line + line_end) for line in new)]
        done = edit.stop
    result = b"".join([*pieces, *lines[done:]])
    return result.rstrip(b"\r\n") if unterminated else result
