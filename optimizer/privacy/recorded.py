"""Recorded values, reduced to their schema and their sizes."""

import base64
import pickletools
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import zip_longest

# As a recipe writes it, also where a message has cut it short or escaped its quotes.
PICKLE = re.compile(
    r"__import__\(\W+pickle\W+\)\.loads\(__import__\(\W+base64\W+\)\.b64decode\("
    r"\\*'([\w+/=]*)(?:\\*'\)?\)?)?"
)
_VALUE = (
    r"""(?<!\w)b?(?:'(?:\\.|[^'\\])*+'?|"(?:\\.|[^"\\])*+"?)"""
    r"|(?<![\w.#-])-?\d[\w.]*(?:[-+]\d+)?"
)
TOKEN = re.compile(rf"(?P<value>{_VALUE})|<[\w -]+>|\w+|.", re.DOTALL)
# What stands in backticks is source, or a command.
_BEFORE_A_CALL = re.compile(r"(?>`[^`\n]*`|.)*?\w(?=\()|.+", re.DOTALL)
# A longer list is shown by its length and its first few kinds of item.
_MOST_ITEMS, _MOST_KINDS = 8, 3


def strings_in(pickled: str) -> Iterator[str]:
    """The texts in a pickle, in order. It is only read, never loaded."""
    memo: list[object] = []
    last: object = None
    with suppress(ValueError, IndexError):
        for operation, argument, _ in pickletools.genops(base64.b64decode(pickled)):
            if operation.name == "MEMOIZE":
                memo.append(last)
            elif operation.name != "FRAME":
                last = memo[int(argument or 0)] if operation.name.endswith("GET") else argument
                yield last if isinstance(last, str) else ""


def outline(text: str, public: Container[str] = (), *, prose: bool = False) -> str:
    """`f([{'id': 7}, {'id': 8}, ...])` as `f([{'id': <int>}, ... 500 items])`.

    Strings in `public` stay. In `prose`, only what stands inside a call is a value.
    """
    # For each open bracket, its items so far. Each item is a list of tokens.
    open_brackets: list[list[list[str]]] = [[[]]]
    place = 0
    while place < len(text):
        outside = len(open_brackets) == 1
        skips = prose and outside and text[place] != "("
        match = (_BEFORE_A_CALL if skips else TOKEN).match(text, place)
        assert match
        token, place = match[0], match.end()
        if token in ("(", "[", "{"):
            open_brackets[-1][-1].append(token)
            open_brackets.append([[]])
        elif token in (")", "]", "}") and not outside:
            _close(open_brackets, token)
        elif token == "," and not outside:
            open_brackets[-1].append([])
        else:
            is_private = match.lastgroup and token.strip("'\"") not in public
            open_brackets[-1][-1].append(f"<{_kind(token)}>" if is_private else token)
    while len(open_brackets) > 1:
        _close(open_brackets, "")
    return "".join(open_brackets[0][0])


def first_difference(text: str, other: str) -> str:
    """What the outline of `text` no longer shows: how it first differs from `other`."""
    pairs = zip_longest(re.findall(_VALUE, text), re.findall(_VALUE, other))
    for number, (value, counterpart) in enumerate(pairs, 1):
        if value and counterpart and value != counterpart:
            is_text = _kind(value) in ("str", "bytes")
            shown = f"a text of {len(value.lstrip('b')) - 2:,} characters" if is_text else value
            return f" (value {number:,} is the first that differs: {shown})"
    return ""


def _close(open_brackets: list[list[list[str]]], bracket: str) -> None:
    items = ["".join(tokens).strip() for tokens in open_brackets.pop()]
    kinds = list(dict.fromkeys(items))
    if len(items) > _MOST_ITEMS and (bracket == "]" or len(kinds) <= len(items) / 2):
        items = [*kinds[:_MOST_KINDS], f"... {len(items):,} items"]
    open_brackets[-1][-1].append(", ".join(items) + bracket)


def _kind(value: str) -> str:
    if value[0] in "b'\"":
        return "bytes" if value[0] == "b" else "str"
    return "int" if value.lstrip("-").isdigit() else "float"
