"""Mutants of a changed value. Being loaded shows nothing: one of these must alter an outcome."""

import ast
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from optimizer.source.change.hunks.marking import Wrap, rewritten
from optimizer.source.change.hunks.statements import head, spelling

_TOKEN = re.compile(r"[A-Za-z_][\w-]*|\d+")
# A text that starts with a digit is likely to be parsed, as a date, a time or a number.
_DATED, _LAST_NUMBER = re.compile(r"\d"), re.compile(r"\d+(?=\D*$)")
_OPPOSITES = {"true": "false", "yes": "no", "on": "off", "True": "False"}
_OPPOSITES |= {no: yes for yes, no in _OPPOSITES.items()}
_MOST_ALONE = 4

# The smallest parts of a value that differ, as they were and as they are.
Site = tuple[Sequence[ast.AST], Sequence[ast.AST]]


def sites(old: ast.AST, new: ast.AST) -> Iterator[Site]:
    if spelling(old) == spelling(new):
        return
    olds, news = list(head(old)), list(head(new))
    spelt = list(map(spelling, olds)), list(map(spelling, news))
    if type(old) is not type(new) or spelt[0] == spelt[1]:
        yield [old], [new]
        return
    for tag, i, j, k, m in SequenceMatcher(None, *spelt, autojunk=False).get_opcodes():
        if tag == "replace" and j - i == m - k:
            for both in zip(olds[i:j], news[k:m], strict=True):
                yield from sites(*both)
        elif tag != "equal":
            yield olds[i:j], news[k:m]


def literals_in(nodes: Sequence[ast.AST]) -> list[ast.Constant]:
    pending = list(nodes)
    for node in pending:
        pending += () if isinstance(node, ast.JoinedStr) else head(node)
    return [node for node in pending if isinstance(node, ast.Constant) and node.value is not ...]


def code_mutants(source: bytes, nodes: Sequence[ast.AST]) -> list[bytes]:
    """The file with the literals in these nodes changed a little, in one way and in another. Where
    they hold none, with None in their place."""
    literals = literals_in(nodes)
    ways: list[list[Wrap]] = [
        [_replacing(each, _beside(each.value, step)) for each in literals] for step in (1, -1)
    ]
    # One that must not change, such as a column's name, would spoil those in which all do.
    ways += ([wrap] for wrap in ways[0][:_MOST_ALONE])
    loaded = [n for n in nodes if isinstance(n, ast.expr) and not _is_target(n)]
    ways = ways if ways[0] else [[_replacing(node, None) for node in loaded]]
    return list(dict.fromkeys(rewritten(source, wraps) for wraps in ways if wraps))


def emptied(source: bytes, node: ast.expr) -> bytes:
    """With None in its place, which shows no more than whether the value is used."""
    return rewritten(source, [_replacing(node, None)])


def off_by(source: bytes, node: ast.expr, step: int) -> bytes:
    return rewritten(source, [(node, "((", f")+{step})")])


def _is_target(node: ast.expr) -> bool:
    return isinstance(node, ast.Starred) or isinstance(getattr(node, "ctx", None), ast.Store)


def _replacing(node: ast.expr, value: object) -> Wrap:
    return node, f"({value!a} if 1 else(", "))"


def _beside(value: object, step: int) -> object:
    if isinstance(value, str) and _DATED.match(value):
        return _LAST_NUMBER.sub(lambda found: _next_to(found[0]), value)
    if isinstance(value, str):
        return "".join([value, "x"][::step])
    if isinstance(value, bytes):
        return b"".join([value, b"x"][::step])
    if isinstance(value, bool):
        return not value
    if isinstance(value, float):
        return value * (1 + step / 1000) or step / 1000
    return value + step if isinstance(value, int | complex) else max(step, 0)


def _next_to(digits: str) -> str:
    """A day, a month or an hour stays one. A mutant that only fails to parse would show nothing."""
    number = int(digits[-18:])
    return str(number + (1 if str(number).strip("0") in ("", "1") else -1)).zfill(len(digits))


def text_mutant(lines: Sequence[str], span: range, others: Sequence[str]) -> str:
    """The text with the words and numbers changed that these lines have and the others lack."""
    known = {token for line in others for token in _TOKEN.findall(line)}

    def change(found: re.Match[str]) -> str:
        token = found[0]
        if token in known:
            return token
        return _next_to(token) if token.isdigit() else _OPPOSITES.get(token, token + "x")

    return "".join(_TOKEN.sub(change, line) if n in span else line for n, line in enumerate(lines))
