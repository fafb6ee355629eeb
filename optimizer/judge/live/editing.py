"""Makes a variant of one live call, with pieces of the others and of the code's literals."""

from collections import defaultdict
from collections.abc import Iterable
from random import Random

from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.infer.literals import Literals, from_values
from optimizer.inputs.recipes import HOLE, Node, Recipe, scalars
from optimizer.inputs.shapes import Shape, shape_of, varies_whole
from optimizer.judge.live import texts
from optimizer.judge.live.sources import Path, domain_of, head_of, parts_of, replaced
from sandbox.guest.protocol.live import Defaults

_MOST_DONORS = 5000
# A program's integers are mostly sizes, and a much larger one only uses up the time.
_LARGE = 500


class CallEditor:
    def __init__(self, literals: Literals, random: Random) -> None:
        self._literals = literals
        self._random = random
        self._donors: dict[str, list[str]] = defaultdict(list)  # texts, by entry point
        self._methods: dict[str, list[Node]] = defaultdict(list)  # calls, by their object's maker
        self._test_literals: list[str] = []
        self._defaults: dict[str, Defaults] = {}

    def learn(self, defaults: Iterable[Defaults], test_literals: Iterable[str]) -> None:
        self._defaults |= {each.head: each for each in defaults}
        self._test_literals += test_literals

    def note(self, call: Node, entry_point: str) -> None:
        """One that the command made."""
        if len(self._donors[entry_point]) < _MOST_DONORS:
            self._donors[entry_point] += _texts(call)
        if call.text.startswith(f"{HOLE}.") and (head := head_of(call)):
            self._methods[head].append(call)

    def varied(self, call: Node, entry_point: str, partner: Node) -> Node:
        """`partner` is another call, whose texts may be crossed with this one's."""
        random = self._random
        while random.random() < 0.3:
            call = self._continued(call)
        for path, part in parts_of(call):
            if isinstance(part, str) and random.random() < 0.9:
                short = texts.cropped(part, random)
                call = call if short is part else replaced(call, path, short)
        if random.random() < 0.15:
            call = self._with_keyword(call)
        for _ in range(random.choice([0, 1, 1, 1, 1, 1, 2, 2, 2, 3])):
            call = self._changed(call, entry_point, partner)
        return call

    def _continued(self, call: Node) -> Node:
        """Another method is called on the same object, before this one or after it."""
        if not call.text.startswith(f"{HOLE}.") or head_of(call) not in self._methods:
            return call
        pair = [call, self._random.choice(self._methods[head_of(call)])]
        self._random.shuffle(pair)
        (first, last), made = pair, call.parts[0]
        steps: tuple[Recipe, ...] = ()
        match made:
            case Node("steps", _, (made, Node(parts=steps))):
                pass
        if not first.text.startswith(f"{HOLE}._"):
            steps = (*steps, Node("form", first.text[1:], first.parts[1:]))
        return last.replacing(0, Node("steps", "", (made, Node("list", "", steps))))

    def _changed(self, call: Node, entry_point: str, partner: Node) -> Node:
        random = self._random
        parts = [(path, part) for path, part in parts_of(call) if _weight(part)]
        if not parts:
            return self._with_keyword(call)
        weights = [_weight(part) / (1 + len(path)) for path, part in parts]
        [(path, part)] = random.choices(parts, weights)
        alike = [other for _, other in parts if type(other) is type(part) and other != part]
        if alike and not isinstance(part, Node) and random.random() < 0.25:
            return replaced(call, path, random.choice(alike))
        sources = [
            _texts(partner),
            self._donors[entry_point],
            self._test_literals,
            self._literals.texts,
        ]
        donors = random.choice([each for each in sources if each] or [()])
        if isinstance(part, str) and random.random() < (0.65 if len(part) > 8 else 0.3):
            return replaced(call, path, texts.spliced(part, donors, random))
        near = from_values([*random.choices(donors, k=4 * bool(donors)), *scalars(call)][:40])
        literals = (
            self._literals if random.random() < 0.5 else self._literals.thinned(random) | near
        )
        return _changed_at(call, path, part, literals, random)

    def _with_keyword(self, call: Node) -> Node:
        """One more of a form's optional parameters is given, at first with its default value."""
        forms = [
            (path, part, self._defaults[head])
            for path, part in parts_of(call)
            if isinstance(part, Node) and (head := part.text.rpartition("(")[0]) in self._defaults
        ]
        if not forms:
            return call
        path, form, defaults = self._random.choice(forms)
        name, place, value = self._random.choice(defaults.parameters)
        if f"{name}=" in form.text or place < form.text.count(HOLE) - form.text.count(f"={HOLE}"):
            return call
        text = form.text[:-1] + ", " * (form.text[-2] != "(") + f"{name}={HOLE})"
        call = replaced(call, path, Node("form", text, (*form.parts, value)))
        return _changed_at(call, (*path, len(form.parts)), value, self._literals, self._random)


def _texts(call: Node) -> list[str]:
    return [text for text in scalars(call) if isinstance(text, str) and text]


def _changed_at(call: Node, path: Path, part: Recipe, literals: Literals, random: Random) -> Node:
    variation = Variation(domain_of(_known(shape_of([part]))), literals, random)
    [new] = variation.varied(Node("call", "", (part,))).parts
    if isinstance(part, int) and isinstance(new, int):
        new = new if abs(new) <= 2 * max(_LARGE, abs(part), *literals.numbers) else part
    return replaced(call, path, new)


def _known(shape: Shape) -> Shape:
    """Nothing says what an empty collection may hold, so it stays as it is."""
    if any(part.kind == "unknown" for part in shape.parts):
        return Shape("form", "set()" if shape.kind == "set" else f"{shape.kind}()")
    return shape._replace(parts=tuple(map(_known, shape.parts)))


def _weight(part: Recipe) -> float:
    """How much there is to vary in the part itself."""
    if varies_whole(part):
        return 12
    if isinstance(part, Node):
        return 3 * (part.kind in ("list", "set", "frozenset", "dict") and bool(part.parts))
    if isinstance(part, str | bytes):
        return 2 + min(len(part), 100) / 10
    return 0 if part is None else 1 if isinstance(part, bool) else 3
