"""Varies a text that has a grammar, such as a query or a program, with pieces of others like it."""

import re
from collections.abc import Iterator, Sequence
from random import Random

_TOKEN = re.compile(r"\w+ ?|\s+|. ?", re.DOTALL)
_BLOCK = re.compile(r"(?<=\n\n)(?=\S)")
# A longer text is slow to run, and most of it has nothing to do with what is varied.
SHORT = 300


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def _lines(text: str) -> list[str]:
    return text.splitlines(keepends=True)


def cropped(text: str, random: Random) -> str:
    """A few of its blocks or lines."""
    if len(text) <= SHORT:
        return text
    pieces = _BLOCK.split(text)
    if len(pieces) == 1 or random.random() < 0.25:
        pieces = _lines(text)
    if len(pieces) == 1:
        pieces = tokens(text) if random.random() < 0.5 else pieces
        return "".join(_span(pieces, random, 60))
    return "".join(_span(pieces, random, 4))


def _span(pieces: list[str], random: Random, longest: int) -> list[str]:
    start = random.randrange(len(pieces))
    return pieces[start : start + random.randint(1, longest)]


def spliced(text: str, donors: Sequence[str], random: Random) -> str:
    has_lines = text.count("\n") > 1 and random.random() < 0.3
    split = _lines if has_lines else tokens
    own, roll = split(text), random.random()
    donor = cropped(random.choice(donors), random) if donors else text
    other = split(donor) or [" "]
    start = random.randint(0, len(own))
    end = min(len(own), start + random.choice([1, 1, 1, 2, 2, 3, 4, 5, 6, 8]))
    if roll < 0.15:
        piece = own[start:end] * 2
    elif roll < 0.27:
        piece = []
    elif roll < 0.42 and own:
        piece, end = _span(own, random, 10), start
    elif roll < 0.52:
        piece, end = [donor], random.choice([start, end])
    elif roll < 0.6:
        return random.choice([text + donor, f"{text} {donor}", f"{text}\n{donor}", donor + text])
    elif roll < 0.75 and start < len(own) and own[start] in other:
        # Both go on from the same token, where the grammar may well be in the same state.
        places = [place for place, token in enumerate(other) if token == own[start]]
        return "".join(own[:start] + other[random.choice(places) :])
    elif roll < 0.82 and start < len(own) and own[start] in other:
        # A clause of the other's, before one that begins alike.
        place = random.choice([n for n, token in enumerate(other) if token == own[start]])
        piece, end = other[place : place + random.randint(2, 10)], start
    elif roll < 0.9 and start < len(own):
        kind = _kind(own[start])
        piece, end = [random.choice([t for t in other if _kind(t) == kind] or other)], start + 1
    else:
        piece, end = _span(other, random, 8), random.choice([start, end])
    return "".join(own[:start] + piece + own[end:])


def _kind(token: str) -> tuple[bool, ...]:
    word = token.strip()
    return word.isdigit(), not word, word.isupper(), word.isidentifier()


def shorter(text: str) -> Iterator[str]:
    """Without some of its blocks, lines or tokens, the most first."""
    for pieces in (_BLOCK.split(text), _lines(text), tokens(text)):
        count = len(pieces)
        if pieces[1:]:
            yield from pieces[:SHORT] if count < len(text) / 10 else ()
        widths = {count >> shift for shift in range(1, 5)} | {*range(1, 5 if count < 60 else 1)}
        for width in sorted(widths - {0}, reverse=True):
            for start in range(0, count, 1 if width < 5 else width // 2):
                yield "".join(pieces[:start] + pieces[start + width :])
