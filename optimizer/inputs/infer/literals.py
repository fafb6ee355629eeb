"""What the code's own text says about the inputs that matter: constants, patterns and methods."""

import ast
import json
import math
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from random import Random
from typing import Any

from optimizer.inputs.infer.formats import syntax_for
from optimizer.inputs.recipes import Scalar

_SPACES = " \t\n\r\x0b\x0c\x1c\x1f\x85\xa0\u2003\u2028"
_CASES = "aAzZ\xdf\u0130\u0131\u017f\u01c5\u03a3\u03c2\xc9\xe9\u212a\ufb01"
_ODD_DIGITS = "\xb2\u0663\xbd"  # one only for `isdigit`, for `isdecimal` too, and for neither
_DIGITS = _ODD_DIGITS + "019\u2167\uff11-+_."
_LETTERS = "aZ_1\xe9\xaa\u4e2d\u0301\U0001f600"
# The characters that each method or builtin treats in a way that a hand-written test forgets.
_SPECIAL = {
    _SPACES: "split rsplit strip lstrip rstrip isspace splitlines expandtabs whitespace",
    _CASES: "lower upper casefold swapcase title capitalize islower isupper istitle IGNORECASE I",
    _DIGITS: "isdigit isdecimal isnumeric isalnum int float digits zfill",
    _LETTERS: "isalpha isalnum isidentifier isascii encode ord ascii_letters ascii_lowercase",
}
# For a test of a character, those that also pass it, or nearly.
LOOK_ALIKES = (
    (str.isspace, _SPACES),
    (str.isdigit, _ODD_DIGITS * 2 + _DIGITS),
    (str.isalpha, _CASES + _LETTERS),
)
AWKWARD_CHARACTERS = "".join(_SPECIAL) + "\x00\\'\"%{}"
_REGEX_CALLS = frozenset("compile search match fullmatch findall finditer sub subn split".split())  # noqa: SIM905
_FIXED_WIDTH = re.compile(r"(?:c_)?(u)?int(8|16|32)", re.IGNORECASE)
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
# Smaller sizes are met by chance, and larger ones take too long to build.
MOST_ITEMS = 2**20
_SWITCH_SIZES = range(24, MOST_ITEMS + 1)
_TEXT_SIZES = range(MOST_ITEMS + 1, 2**23 + 1)  # a text builds quicker
_MOMENTS = (datetime(2024, 2, 29), datetime(1999, 12, 31, 23, 59, 59), datetime(2021, 1, 3, 12, 5))
# How people write a date's format.
_FIELDS = {"HH:MM": "%H:%M", "YYYY": "%Y", "MM": "%m", "DD": "%d", "SS": "%S"}
_MOST_NAMED = 24
_LONGEST_PIECE = 60  # a longer text is prose, and only its words are kept
# With more, each is drawn too seldom.
_MOST_OF_A_KIND = 200


@dataclass(frozen=True)
class Literals:
    numbers: tuple[int | float, ...] = ()
    texts: tuple[str, ...] = ()  # bytes are held as Latin-1
    patterns: tuple[str, ...] = ()
    characters: str = ""
    syntax: tuple[str, ...] = ()  # ways to write a text, which stands at each HOLE

    def __or__(self, other: "Literals") -> "Literals":
        return Literals(
            _distinct(self.numbers + other.numbers),
            _distinct(self.texts + other.texts),
            _distinct(self.patterns + other.patterns),
            "".join(dict.fromkeys(self.characters + other.characters)),
            _distinct(self.syntax + other.syntax),
        )

    def __sub__(self, other: "Literals") -> "Literals":
        return Literals(
            tuple(number for number in self.numbers if number not in other.numbers),
            tuple(text for text in self.texts if text not in other.texts),
            tuple(pattern for pattern in self.patterns if pattern not in other.patterns),
            "".join(char for char in self.characters if char not in other.characters),
            tuple(way for way in self.syntax if way not in other.syntax),
        )

    def thinned(self, random: Random) -> "Literals":
        """A few of these, so that others put beside them are drawn often."""
        numbers = random.sample(self.numbers, min(len(self.numbers), 3))
        texts = random.sample(self.texts, min(len(self.texts), 6))
        return replace(self, numbers=tuple(numbers), texts=tuple(texts))

    @property
    def sizes(self) -> list[int]:
        """The sizes at which the code might switch path."""
        return sorted({int(n) for n in self.numbers if n == int(n) and int(n) in _SWITCH_SIZES})

    @property
    def text_sizes(self) -> list[int]:
        """Larger ones, which only a text can have."""
        return sorted({int(n) for n in self.numbers if n == int(n) and int(n) in _TEXT_SIZES})


def _distinct(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(values))[:_MOST_OF_A_KIND]


def from_values(values: Iterable[Scalar]) -> Literals:
    numbers, texts = [], []
    for value in values:
        if isinstance(value, int | float) and not isinstance(value, bool):
            if abs(value) < 1e300 and math.isfinite(value):
                numbers.append(value)
        elif isinstance(value, str | bytes) and value:
            text = value.decode("latin-1") if isinstance(value, bytes) else value
            texts += [text] if len(text) <= _LONGEST_PIECE else text.split()[:20]
    return Literals(_distinct(numbers), _distinct(texts))


def from_code(trees: Iterable[ast.AST]) -> Literals:
    values: list[Scalar] = []
    patterns: list[str] = []
    names: set[str] = set()
    pending = list(trees)
    known = _named_constants(pending)
    for node in pending:
        match node:
            case ast.Expr(value=ast.Constant()) | ast.Raise() | ast.arg():
                continue
            case ast.Constant() | ast.BinOp() | ast.UnaryOp():
                values.append(_fold(node, known))
            case ast.Attribute(attr=name) | ast.Name(id=name):
                names.add(name)
            case ast.Call(func=ast.Attribute(value=ast.Name(), attr=name) | ast.Name(id=name)):
                first = _fold(node.args[0], known) if node.args and name in _REGEX_CALLS else None
                if isinstance(first, str | bytes):
                    patterns.append(first.decode("latin-1") if isinstance(first, bytes) else first)
        children = ast.iter_child_nodes(node)
        pending += [node.test] if isinstance(node, ast.Assert) else children
    special = [chars for chars, users in _SPECIAL.items() if names.intersection(users.split())]
    texts = [value for value in values if isinstance(value, str)]
    values += _formatted(texts, names)
    # A type of fixed width names the number at which it wraps round.
    widths = map(_FIXED_WIDTH.fullmatch, (*sorted(names), *texts))
    values += [2 ** (int(each[2]) - (not each[1])) for each in widths if each]
    if patterns:
        special += _SPECIAL
        values += [
            word for pattern in patterns for word in re.split(r"\\.|[][()*+?^$|{}]", pattern)
        ]
    return from_values(values) | Literals(
        (), (), _distinct(patterns), "".join(special), syntax_for(names)
    )


def from_errors(messages: Iterable[str]) -> Literals:
    """What exceptions say was wanted: the texts, choices, formats and numbers that recur in them.

    What only one of them names is most often the input that it refused.
    """
    named = Counter(word for text in messages for word in dict.fromkeys(_named_in(text)))
    words = [word for word, count in named.most_common(_MOST_NAMED) if count > 1]
    dates = [re.sub("|".join(_FIELDS), lambda found: _FIELDS[found[0]], word) for word in words]
    numbers = [int(word) for word in words if word.isascii() and word.isdigit()]
    return from_values([*_formatted(dates, {"strptime"}), *words, *numbers])


def _named_in(message: str) -> list[str]:
    listed = re.split(r"(?:one of|e\.g\.|like|such as|expected|must be|format):? ", message)[1:]
    words = [word for text in listed for word in re.split(r"[\s,|'\"()\[\]{}]+", text)]
    quoted = [found[1] for found in re.findall(r"(?<!\w)(['\"`])(.*?)\1", message)]
    return [*quoted, *listed, *words, *re.findall(r"\b[0-9]{1,15}\b", message)]


def _formatted(texts: list[str], names: set[str]) -> list[str]:
    """Texts that the parsers which the code calls would take."""
    found = []
    if names & {"strptime", "fromisoformat"}:
        formats = [text for text in texts if "%" in text and text.isprintable()]
        formats += ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%H:%M"] * ("fromisoformat" in names)
        found += [moment.strftime(form) for form in formats for moment in _MOMENTS]
    if "loads" in names:
        keys = [text for text in texts if text.isidentifier()][:4]
        found += [json.dumps(dict.fromkeys(keys, value)) for value in (0, 1, 2, True, "a", None)]
        found += ["[1, 2]", "[]", "1", '"a"']
    return found


def _named_constants(statements: list[ast.AST]) -> dict[str, Scalar]:
    known: dict[str, Scalar] = {}
    for statement in sorted(statements, key=lambda node: getattr(node, "lineno", 0)):
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                known[name] = _fold(value, known)
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                known[name] = _fold(value, known)
    return known


def _fold(node: ast.expr, known: dict[str, Scalar]) -> Scalar:
    """The value of a constant expression such as `1 << 20`, or None."""
    match node:
        case ast.Constant(value=int() | float() | str() | bytes() as value):
            return value
        case ast.Name(id=name):
            return known.get(name)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            if isinstance(number := _fold(operand, known), int | float):
                return -number
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            a, b = _fold(left, known), _fold(right, known)
            if isinstance(a, int | float) and isinstance(b, int | float):
                if isinstance(op, ast.Pow | ast.LShift) and (abs(b) > 256 or abs(a) > 1e6):
                    return None
                with suppress(ArithmeticError, TypeError, ValueError):
                    result: Scalar = _OPERATORS[type(op)](a, b)
                    return result
    return None
