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
    """With one less, wherever the script passes that argument."""
    text = decode_source(source)
    tree, lines = parse(text), [line.encode() for line in text.split("\n")]
    nodes = {node for each, node in _passed(tree, ast.walk(tree)) if each == argument}
    for node in sorted(nodes, key=lambda node: -node.col_offset):
        line, less = lines[node.lineno - 1], b"%d" % (argument.value - 1)
        lines[node.lineno - 1] = line[: node.col_offset] + less + line[node.end_col_offset :]
    rows = sorted({node.lineno - 1 for node in nodes})
    return edited(source, [LineEdit(row, row + 1, lines[row].decode()) for row in rows])


def lost_repetition(before: bytes, after: bytes, callees: Set[str]) -> str:
    """The range of a loop that only repeats these functions, and that `after` no longer has."""
    old, new = (parse(decode_source(source)) for source in (before, after))
    kept = {ast.unparse(node.iter) for node in ast.walk(new) if isinstance(node, ast.For)}
    for loop in _driving(old):
        match loop:
            case ast.For(ast.Name(counter), ast.Call(ast.Name("range")) as times, body):
                calls = (n for each in body for n in ast.walk(each) if isinstance(n, ast.Call))
                repeats = all(counter not in names_in(each) for each in body)
                if repeats and ast.unparse(times) not in kept and callees & {*map(_callee, calls)}:
                    return ast.unparse(times)
    return ""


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
