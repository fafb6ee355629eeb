"""Finds what a candidate has that the module does not."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from optimizer.source.analysis.names import Definition, Function, Import, binds, header, parameters
from optimizer.source.analysis.syntax import (
    decorator_names,
    first_line,
    is_string,
    last_line,
    on_import,
    outline,
    statements,
)
from optimizer.source.change.extract.rewrite import Refusal
from optimizer.source.change.extract.signature import meaning
from optimizer.source.types import Target

_KEEP_OTHERS = "Change only the body of `{}`, and put new logic in helpers under new names."


@dataclass(frozen=True)
class Comparison:
    """Sets a candidate's statements beside the module's, scope by scope."""

    target: Target
    module: ast.Module
    module_lines: Sequence[str]
    lines: Sequence[str]
    written: Function

    def new_code(self, tree: ast.Module, *, bare: bool) -> tuple[list[ast.stmt], list[ast.stmt]]:
        """The statements that are new to the module, and those new to the target's class."""
        owner = self.target.qualname.rpartition(".")[0]
        extras, members = [], []
        for statement in self._differing(tree.body, self.module.body):
            if owner and bare and _is_method(statement):
                members += self._members([statement], owner)
            elif isinstance(statement, ast.ClassDef) and (name := self._counterpart(statement)):
                members += self._class(statement, name)
            else:
                extras.append(statement)
        return extras, members

    def _counterpart(self, written: ast.ClassDef) -> str | None:
        if written.name in outline(self.module).classes:
            return written.name
        return self.target.qualname.rpartition(".")[0] if self.written in written.body else None

    def _class(self, written: ast.ClassDef, name: str) -> list[ast.stmt]:
        original = outline(self.module).classes[name]
        head = [ast.dump(part) for part in header(written)]
        # A class that only frames the method may leave out its bases and decorators.
        if head and head != [ast.dump(part) for part in header(original)]:
            raise self._changed(f"the bases or decorators of `{name}`")
        return self._members(written.body, name)

    def _members(self, body: list[ast.stmt], name: str) -> list[ast.stmt]:
        found = outline(self.module)
        taken = set().union(
            *(binds(each) for base in found.lineage(name) for each in found.classes[base].body)
        )
        members = []
        for statement in self._differing(body, found.classes[name].body):
            names = binds(statement)
            if isinstance(statement, ast.ClassDef) and f"{name}.{statement.name}" in found.classes:
                members += self._class(statement, f"{name}.{statement.name}")
            elif names & taken or (names and name != self.target.qualname.rpartition(".")[0]):
                raise self._changed(f"`{name}.{min(names & taken or names)}`")
            elif names:
                members.append(statement)
        return members

    def _differing(self, body: list[ast.stmt], scope: list[ast.stmt]) -> Iterator[ast.stmt]:
        originals = list(on_import(scope))
        texts = {_text(self.module_lines, each) for each in originals}
        for statement in self._unwrapped(body):
            if statement is self.written or is_string(statement):
                continue
            if isinstance(statement, Import):
                yield statement
                continue
            framing = self.written in statements(getattr(statement, "body", ()))
            if not framing and _text(self.lines, statement) in texts:
                continue
            name = getattr(statement, "name", None)
            alike = [
                each
                for each in originals
                if type(each) is type(statement) and getattr(each, "name", None) == name
            ]
            if isinstance(statement, Function):
                superseded = name == self.written.name and self.written in body
                if (superseded and not _is_accessor(statement)) or (alike and _is_stub(statement)):
                    continue
            if meaning(statement) not in map(meaning, alike):
                yield statement

    def _unwrapped(self, body: list[ast.stmt]) -> Iterator[ast.stmt]:
        """Opens the blocks, such as `if` and `try`, that the new function stands in."""
        for statement in body:
            inside = list(statements([statement]))[1:]
            if any(
                isinstance(each, Definition)
                and each.lineno <= self.written.lineno <= last_line(each)
                for each in inside
            ):
                nested = {part for each in inside for part in list(statements([each]))[1:]}
                yield from self._unwrapped([each for each in inside if each not in nested])
            else:
                yield statement

    def _changed(self, what: str) -> Refusal:
        return Refusal(f"The code changes {what}. {_KEEP_OTHERS.format(self.target.qualname)}")


def _text(lines: Sequence[str], statement: ast.stmt) -> tuple[object, ...]:
    span = lines[first_line(statement) - 1 : last_line(statement)]
    return statement.col_offset, statement.end_col_offset, *span


def _is_stub(function: Function) -> bool:
    """Whether the body is only `...`, which stands for "as it was"."""
    match [each for each in function.body if not is_string(each)]:
        case [ast.Expr(value=ast.Constant(value=value))]:
            return value is Ellipsis
    return False


def _is_method(statement: ast.stmt) -> bool:
    return isinstance(statement, Function) and (
        [each.arg for each in parameters(statement)[:1]] in (["self"], ["cls"])
        or "staticmethod" in decorator_names(statement)
    )


def _is_accessor(function: Function) -> bool:
    return not {"setter", "deleter"}.isdisjoint(decorator_names(function))
