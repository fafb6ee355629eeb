"""What a workload's own script gives the program: the numbers it passes, and its repetitions."""

import ast
from collections.abc import Iterator, Set
from dataclasses import dataclass
from importlib.util import decode_source

from optimizer.source.analysis.names import Definition, dotted_name, names_in
from optimizer.source.analysis.syntax import bindings, parse
from optimizer.source.change.splice.layout import LineEdit, edited

# A smaller number is more often a choice or an index than a size or a seed.
SMALLEST_INPUT = 3


@dataclass(frozen=True)
class Argument:
    callee: str
    value: int


def arguments(source: bytes, callees: Set[str]) -> list[Argument]:
    """The whole numbers that the script's top level, or its `main`, passes to these functions."""
    tree = parse(decode_source(source))
    return list(dict.fromkeys(a for a, _ in _passed(tree, _driving(tree)) if a.callee in callees))


def lowered(source: bytes, argument: Argument) -> bytes:
    """With one less, wherever the script passes that argument, or else that number."""
    tree = parse(decode_source(source))
    nodes = {node for each, node in _passed(tree, ast.walk(tree)) if each == argument}
    nodes = nodes or {
        n for each, n in _passed(tree, _driving(tree)) if each.value == argument.value
    }
    return _replaced(source, nodes, str(argument.value - 1))


def repeating(source: bytes, times: str, count: int) -> bytes:
    """With so many passes, in the loops over `times`."""
    nodes = {each for each in loops_over(source, times) if each.lineno == each.end_lineno}
    return _replaced(source, nodes, f"range({count})")


def _replaced(source: bytes, nodes: Set[ast.expr], text: str) -> bytes:
    """Each of the nodes is within one line."""
    lines = [line.encode() for line in decode_source(source).split("\n")]
    for node in sorted(nodes, key=lambda node: -node.col_offset):
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = (
            line[: node.col_offset] + text.encode() + line[node.end_col_offset :]
        )
    rows = sorted({node.lineno - 1 for node in nodes})
    return edited(source, [LineEdit(row, row + 1, lines[row].decode()) for row in rows])


def repetitions(source: bytes, callees: Set[str]) -> Iterator[str]:
    """The range of each loop that only repeats these functions."""
    for loop in _driving(parse(decode_source(source))):
        match loop:
            case ast.For(ast.Name(counter), ast.Call(ast.Name("range")) as times, body):
                calls = (n for each in body for n in ast.walk(each) if isinstance(n, ast.Call))
                repeats = all(counter not in names_in(each) for each in body)
                if repeats and callees & {*map(_callee, calls)}:
                    yield ast.unparse(times)


def loops_over(source: bytes, times: str) -> set[ast.expr]:
    """Each place where a `for` goes through that expression."""
    loops = (node for node in ast.walk(parse(decode_source(source))) if isinstance(node, ast.For))
    return {each.iter for each in loops if ast.unparse(each.iter) == times}


def _driving(tree: ast.Module) -> Iterator[ast.AST]:
    for statement in tree.body:
        if not isinstance(statement, Definition) or statement.name == "main":
            yield from ast.walk(statement)


def _callee(call: ast.Call) -> str:
    return dotted_name(call.func).rpartition(".")[2]


def _passed(tree: ast.Module, nodes: Iterator[ast.AST]) -> Iterator[tuple[Argument, ast.Constant]]:
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        for value in (*call.args, *(each.value for each in call.keywords)):
            match bindings(tree).get(dotted_name(value)):
                case [ast.Assign(value=bound)]:
                    value = bound
            if isinstance(value, ast.Constant) and type(value.value) is int:
                yield from [(Argument(_callee(call), value.value), value)] * (
                    value.value >= SMALLEST_INPUT
                )
