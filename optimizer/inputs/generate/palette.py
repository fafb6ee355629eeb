"""The scalars of one input. They come from a small stock, so that ties and matches are common."""

import math
import string
from collections.abc import Callable
from random import Random

from optimizer.inputs.infer.literals import AWKWARD_CHARACTERS, Literals
from optimizer.inputs.recipes import Scalar
from optimizer.inputs.shapes import Shape

_INT_RANGES = [(0, 1), (0, 3), (-2, 2), (0, 9), (1, 9), (-9, 9), (0, 30), (1, 100), (-100, 100)]
_INT_RANGES += [(0, 1000), (-1000, 1000), (1, 10**4), (0, 10**6)]
# Where tables end, machine words overflow and floats stop being exact.
_POWERS = [7, 8, 10, 15, 16, 20, 30, 31, 32, 40, 50, 53, 54, 60, 63, 64, 70, 100]
_ODD_FLOATS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 5e-324, 1e308, -1e308, 1e-9, 1e16, 0.1]
_ODD_DECIMALS = [
    "NaN",
    "Infinity",
    "-Infinity",
    "0",
    "-0",
    "0.00",
    "1",
    "1.0",
    "1.00",
    "1E+1",
    "10",
]
_WORDS = ["a", "b", "ab", "key", "Bob", "com", "x1"]
_PLAIN_ALPHABETS = ["ab", "abc", "ab ", "aAbB", "aeiouybcY ", "01", "0123456789", "a,b. !?\n"]
_PLAIN_ALPHABETS += [string.ascii_lowercase + "    ", string.ascii_letters, string.printable]


class Palette:
    def __init__(self, literals: Literals, random: Random) -> None:
        self._literals = literals
        self._random = random
        self.longest = random.choice([2, 3, 4, 4, 6, 6, 8, 8, 12, 20, 40])
        self.lengths: list[int] = []
        self._used: dict[str, list[Scalar]] = {}
        self._reuse = random.choice([0.0, 0.1, 0.3, 0.5])
        self._makers: dict[str, Callable[[], Scalar]] = {}

    def note(self, kind: str, value: Scalar) -> None:
        self._used.setdefault(kind, []).append(value)

    def length(self) -> int:
        random = self._random
        if self.lengths and random.random() < 0.3:
            return random.choice(self.lengths)
        self.lengths.append(random.randint(0, self.longest))
        return self.lengths[-1]

    def scalar(self, shape: Shape) -> Scalar:
        random, kind = self._random, shape.kind
        if kind in ("none", "bool"):
            return None if kind == "none" else random.random() < 0.5
        used = self._used.get(kind)
        if used and random.random() < self._reuse:
            value = self._relative(random.choice(used), random.choice(used), kind)
        else:
            # Most values of an input share a style, and a few stand out.
            if kind not in self._makers:
                self._makers[kind] = self._maker(kind)
            value = (self._maker(kind) if random.random() < 0.12 else self._makers[kind])()
        if isinstance(value, int):
            if shape.low is not None and shape.high is not None and random.random() < 0.03:
                value = random.choice([shape.low, shape.high])
            value = shape.clamp(value)
        self.note(kind, value)
        return value

    def _relative(self, value: Scalar, other: Scalar, kind: str) -> Scalar:
        """The same value again, or one that stands in some relation to it."""
        random = self._random
        if random.random() < 0.6 or kind == "decimal":
            return value
        if isinstance(value, int | float) and isinstance(other, int | float):
            return random.choice([value + 1, value - 1, -value, value + other, abs(value - other)])
        if isinstance(value, str | bytes):
            start = random.randint(0, len(value))
            cuts = [value[start : start + random.randint(1, 3)], value[:start], value[start:]]
            return random.choice([*cuts, value[::-1], value.swapcase(), value[1:]])
        return value

    def _maker(self, kind: str) -> Callable[[], Scalar]:
        if kind == "int":
            return self._ints()
        if kind == "float":
            return self._floats()
        if kind == "complex":
            part = self._floats()
            return lambda: complex(part(), part())
        if kind == "decimal":
            return self._decimals()
        text = self._texts()
        return text if kind == "str" else lambda: _as_bytes(text())

    def _ints(self) -> Callable[[], int]:
        random, roll = self._random, self._random.random()
        if roll < 0.25 and (numbers := self._literals.numbers):
            return lambda: _near(int(random.choice(numbers)), random)
        if roll < 0.33:
            return lambda: random.choice([*self.lengths, 2]) + random.choice([-2, -1, -1, 0, 0, 1])
        if roll < 0.40:
            return lambda: _near(_landmark(random), random)
        if roll < 0.43:
            base = _landmark(random)
            return lambda: base + random.randint(-3, 3)
        low, high = random.choice(_INT_RANGES)
        return lambda: random.randint(low, high)

    def _floats(self) -> Callable[[], float]:
        random, roll = self._random, self._random.random()
        if roll < 0.15 and (numbers := self._literals.numbers):
            return lambda: _beside(float(random.choice(numbers)), random)
        if roll < 0.27:
            return lambda: random.choice(_ODD_FLOATS)
        if roll < 0.37:
            odd = random.choice(_ODD_FLOATS[:5])
            return lambda: odd if random.random() < 0.25 else float(random.randint(-3, 9))
        if roll < 0.44:
            offset = 10.0 ** random.randint(6, 15)
            return lambda: offset + random.randint(0, 9)
        if roll < 0.55:
            scale = 10.0 ** random.randint(-12, 12)
            return lambda: random.uniform(-1, 1) * scale
        whole, step = self._ints(), random.choice([1, 1, 2, 4, 10, 100])
        return lambda: max(-(10**300), min(10**300, whole())) / step

    def _decimals(self) -> Callable[[], str]:
        random, whole = self._random, self._ints()
        if random.random() < 0.3:
            return lambda: random.choice(_ODD_DECIMALS)
        return lambda: f"{whole()}{random.choice(['', '.0', '.00', '.5', '.50', '.005', '.99'])}"

    def _texts(self) -> Callable[[], str]:
        random, pieces = self._random, self.pieces()
        style = random.random()

        def text() -> str:
            return "".join(random.choices(pieces, k=self.length()))

        def words() -> str:
            count = random.randint(1, 6)
            return gap.join(
                "".join(random.choices(pieces, k=random.randint(1, 4))) for _ in range(count)
            )

        if style < 0.15 and self._literals.texts:
            return lambda: random.choice(self._literals.texts)
        gap = random.choice([" ", " ", " ", ",", "\n", *self._literals.texts[:3]])
        if style > 0.85:
            return self._fields(gap)
        if style < 0.22:
            whole = self._ints()
            return lambda: str(whole()) + random.choice(["", "", ".5", ".0"])
        return words if style < 0.42 else text

    def _fields(self, gap: str) -> Callable[[], str]:
        """Numbers and words between separators, as in an address, a version or a row."""
        random, whole = self._random, self._ints()
        gaps = [text for text in self._literals.texts if len(text) <= 2 and not text.isalnum()]
        gaps = random.choices(gaps or [gap], k=random.choice([1, 1, 2]))
        counts = [int(n) for n in self._literals.numbers if 2 <= n <= 8] + [2, 3]
        share = random.choice([0.0, 0.5, 1.0, 1.0])

        def text() -> str:
            fields = [
                str(abs(whole())) if random.random() < share else random.choice(_WORDS)
                for _ in range(random.choice(counts))
            ]
            return "".join(random.choice(gaps) * bool(n) + field for n, field in enumerate(fields))

        return text

    def pieces(self) -> list[str]:
        """What the texts of one input are put together from."""
        random, literals = self._random, self._literals
        pieces: list[str] = []
        if literals.texts and random.random() < 0.7:
            for text in random.choices(literals.texts, k=random.choice([1, 2, 3, 4, 8])):
                pieces += _cuts(text, random)
        if literals.characters and random.random() < 0.35:
            pieces += random.choices(literals.characters, k=random.randint(1, 3))
        if random.random() < 0.1:
            pieces += random.choices(AWKWARD_CHARACTERS, k=2)
        if not pieces or random.random() < 0.5:
            alphabet = random.choice(_PLAIN_ALPHABETS)
            pieces += random.choices(alphabet, k=len(pieces)) if pieces else alphabet
        return pieces


def _cuts(text: str, random: Random) -> list[str]:
    """A literal whole, cut, overlapping itself, or as single characters and their neighbours."""
    cut, roll = random.randint(0, len(text)), random.random()
    if roll < 0.45:
        return [text]
    if roll < 0.6:
        return [text, text[:cut], text[cut:], text[:cut] + text]
    if roll < 0.7:
        return [text, *text.split(), text.swapcase()]
    chars = random.choices(text, k=min(len(text), 4))
    if roll < 0.8:
        chars += [chr(max(0, min(0x10FFFF, ord(chars[0]) + step))) for step in (-1, 1)]
    return chars


def _as_bytes(text: str) -> bytes:
    return bytes(ord(char) % 256 for char in text)


def _landmark(random: Random) -> int:
    size: int = (
        2 ** random.choice(_POWERS) if random.random() < 0.7 else 10 ** random.randint(2, 20)
    )
    return size * random.choice([1, 1, 1, -1])


def _near(number: int, random: Random) -> int:
    return random.choice([number, number, number - 1, number + 1, -number, number * 2])


def _beside(number: float, random: Random) -> float:
    towards = random.choice([-math.inf, math.inf])
    return random.choice([number, number, math.nextafter(number, towards), number + 0.5, -number])
