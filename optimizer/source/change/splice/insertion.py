"""Puts a rewrite into its file, and keeps every other byte.

This works on `ast` positions and whole lines. A concrete syntax tree would do the same, at many
times the cost of a parse for each candidate.
"""

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from operator import itemgetter

from optimizer.source.analysis.names import (
    Definition,
    Function,
    Import,
    binds,
    header,
    names_in_scope,
    reads,
    top_level,
)
from optimizer.source.analysis.syntax import (
    bindings,
    first_line,
    is_main_guard,
    is_string,
    last_line,
    statements,
)
from optimizer.source.change.extract.counterparts import unplaced
from optimizer.source.change.extract.rewrite import EditedFile, Refusal, Rewrite
from optimizer.source.change.splice.formatting import formatted, style_of
from optimizer.source.change.splice.imports import import_edits, import_lines, imports_end
from optimizer.source.change.splice.layout import (
    LineEdit,
    before,
    commented_start,
    cut,
    edited,
    header_end,
    indentation,
    reindent,
    shares_a_line,
    split_function,
    starts_line,
)


@dataclass(frozen=True)
class Spliced:
    source: bytes
    additions: str  # to the module, less its imports
    code: str  # all that is new or changed, at the margin


def splice(file: EditedFile, rewrite: Rewrite) -> Spliced:
    return _Splicer(file, rewrite).spliced()


class _Splicer:
    def __init__(self, file: EditedFile, rewrite: Rewrite) -> None:
        self._file = file
        self._lines = file.lines
        self._rewrite = rewrite
        self._style = style_of(file.project, file.path)
        self._step = _step(file.lines, [*rewrite.bodies, *statements(file.tree.body)])
        self._top = imports_end(file.lines, file.tree)
        self._edits: list[LineEdit] = []

    def spliced(self) -> Spliced:
        rewrite = self._rewrite
        changed = [
            *(self._body(old, new) for old, new in rewrite.bodies.items()),
            *(self._replace(old, new) for old, new in rewrite.replaced.items()),
            *(self._remove(old, names) for old, names in rewrite.removed.items()),
            *(self._add_members(old, new) for old, new in rewrite.members.items()),
        ]
        imports = import_lines(rewrite.imports, self._style)
        additions = "\n\n\n".join(self._add(after_imports=bool(imports)))
        followed = any(edit.start == edit.stop == self._top for edit in self._edits)
        above = import_edits(self._lines, self._file.tree, imports, self._top, followed=followed)
        return Spliced(
            source=edited(self._file.source, [*above, *self._edits]),
            additions=additions,
            code="\n\n\n".join(filter(None, ["\n".join(imports), additions, *changed])) + "\n",
        )

    def _laid_out(self, code: str, margin: str) -> str:
        depth = len(margin) // len(self._step)
        return reindent(formatted(code, depth, self._style), margin, self._step)

    def _margin(self, statement: ast.stmt) -> str:
        return indentation(self._lines[statement.lineno - 1])

    def _body(self, original: Function, written: Function) -> str:
        body, margin = split_function(self._rewrite.lines, written)[1], self._margin(original)
        if not body.strip():
            raise Refusal(f"`{original.name}` has no body. Write the whole function.")
        margin += self._step
        edit = _body_edit(self._lines, original, self._laid_out(body, margin), margin)
        self._edits.append(edit)
        head = self._lines[first_line(original) - 1 : edit.start]
        return reindent("\n".join([*head, edit.text or ""]), step=self._step)

    def _replace(self, original: ast.stmt, written: ast.stmt) -> str:
        lines, stop = self._rewrite.lines, last_line(original)
        if isinstance(original, ast.ClassDef) and isinstance(written, ast.ClassDef):
            self._check_alone(original.body[0])
            row, column = header_end(lines, written)
            head = [*lines[first_line(written) - 1 : row - 1], lines[row - 1][:column]]
            code = reindent("\n".join(head), step=self._step)
            text, stop = (
                reindent(code, self._margin(original)),
                header_end(self._lines, original)[0],
            )
            code += " ..."
        else:
            self._check_alone(original)
            code = cut(lines, written, commented=False)
            text = self._laid_out(code, self._margin(original))
        self._edits.append(LineEdit(first_line(original) - 1, stop, text))
        return code

    def _remove(self, original: ast.stmt, names: set[str]) -> str:
        self._check_alone(original)
        start, text = first_line(original) - 1, None
        if isinstance(original, Definition):
            start = self._above(original)
        elif isinstance(original, Import):
            rest = copy.copy(original)
            rest.names = [a for a in rest.names if (a.asname or top_level(a.name)) not in names]
            text = self._laid_out(ast.unparse(rest), self._margin(rest)) if rest.names else None
        self._edits.append(LineEdit(start, last_line(original), text))
        return f"del {', '.join(sorted(names))}"

    def _check_alone(self, statement: ast.stmt) -> None:
        if shares_a_line(self._lines, statement):
            raise unplaced(statement, self._file)

    def _above(self, statement: ast.stmt) -> int:
        """The place above the statement's comments and blank lines."""
        floor = self._top if statement.lineno > self._top else 0
        place = max(commented_start(self._lines, statement) - 1, floor)
        while place > floor and not self._lines[place - 1].strip():
            place -= 1
        return place

    def _changed_in(self, body: Sequence[ast.stmt]) -> list[ast.stmt]:
        rewrite = self._rewrite
        removed = (each for each in rewrite.removed if not isinstance(each, Import))
        rows = {s.lineno for s in (*rewrite.bodies, *rewrite.replaced, *rewrite.members, *removed)}
        return [s for s in body if not rows.isdisjoint(range(s.lineno, last_line(s) + 1))]

    def _add_members(self, owner: ast.ClassDef, members: Sequence[ast.stmt]) -> str:
        """Below the last member that changes, unless one needs them when the class is made."""
        self._check_alone(owner.body[0])
        names, replaced = set().union(*map(binds, members)), self._rewrite.replaced
        needing = [s for s in owner.body if s in replaced and names & names_in_scope(replaced[s])]
        last = (self._changed_in(owner.body) or owner.body)[-1]
        place = self._above(needing[0]) if needing else last_line(last)
        code = _joined(self._rewrite.lines, members, "\n\n")
        text = self._laid_out(code, self._margin(owner.body[0]))
        self._edits.append(LineEdit(place, place, f"\n{text}"))
        return reindent(text, step=self._step)

    def _add(self, *, after_imports: bool) -> Iterator[str]:
        for place, group in groupby(self._placed(), itemgetter(0)):
            added = [statement for _, statement in group]
            code = self._laid_out(_joined(self._rewrite.lines, added, "\n\n\n"), "")
            above = 1 if place == self._top and not isinstance(added[0], Definition) else 2
            text = "\n" * above * bool(place or after_imports) + code
            self._edits.append(_spaced(self._lines, place, text))
            yield code

    def _placed(self) -> Iterator[tuple[int, ast.stmt]]:
        """Above the first change, unless they need at import what is defined further down."""
        body = self._file.tree.body
        if changed := self._changed_in(body):
            index = body.index(changed[0])
            name = getattr(body[index], "name", None)
            while name and index and getattr(body[index - 1], "name", None) == name:
                index -= 1
            place = max(self._above(body[index]), self._top)
        else:
            place = max([self._top, *(last_line(s) for s in body if isinstance(s, Definition))])
        for statement in self._rewrite.additions:
            place = max([place, *map(last_line, self._needed_at_import(statement))])
            yield place, statement

    def _needed_at_import(self, statement: ast.stmt) -> set[ast.stmt]:
        rewrite, successors = self._rewrite, self._rewrite.successors
        names = list(reads(*header(statement) if isinstance(statement, Function) else [statement]))
        needs: set[ast.stmt] = set()
        for name in names:
            binders = bindings(self._file.tree).get(name, ())
            old = [s for s in binders if not is_main_guard(s) and s not in rewrite.removed]
            new = [each for each in rewrite.additions if name in binds(each)]
            needs.update(old)
            names += reads(*(successors.get(each, each) for each in old + new)).difference(names)
        return needs


def _step(lines: Sequence[str], code: Sequence[ast.stmt]) -> str:
    """One level of indentation, as the first of these definitions that shows one has it."""
    for block in code:
        if isinstance(block, Definition) and starts_line(lines, block.body[0]):
            outer = indentation(lines[block.lineno - 1])
            return indentation(lines[block.body[0].lineno - 1]).removeprefix(outer) or "    "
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


def _body_edit(lines: Sequence[str], original: Function, body: str, margin: str) -> LineEdit:
    end, stop = split_function(lines, original)[0], last_line(original)
    first, *rest = original.body
    if not starts_line(lines, first):
        row, column = header_end(lines, original)
        # A one-line definition, which has to be opened up.
        docstring = [margin + _exact(lines, first)] if is_string(first) else []
        return LineEdit(row - 1, stop, "\n".join([lines[row - 1][:column], *docstring, body]))
    if is_string(first) and rest and not starts_line(lines, rest[0]):
        return LineEdit(
            end - 1, stop, f"{before(lines[end - 1], first.end_col_offset or 0)}\n{body}"
        )
    # The candidate's docstring may have left a blank line where the original has none.
    spaced = is_string(first) or not lines[end].strip()
    return LineEdit(end, stop, body if spaced else body.lstrip("\n"))


def _exact(lines: Sequence[str], statement: ast.stmt) -> str:
    return ast.get_source_segment("\n".join(lines), statement) or ""


def _spaced(lines: Sequence[str], place: int, text: str) -> LineEdit:
    """Leaves two blank lines below the text."""
    blank = len(list(takewhile(lambda line: not line.strip(), lines[place:])))
    below = 2 - blank if place + blank < len(lines) else 0
    return LineEdit(place, place, text + "\n" * below)
