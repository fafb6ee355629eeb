from itertools import pairwise

import pytest

from optimizer.inputs.domain import Domain, Parameter
from optimizer.inputs.generate.growth import grow
from optimizer.inputs.generate.plans import Plan
from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.recipes import Node, scalars
from optimizer.inputs.shapes import INT, Shape, of, union
from optimizer.judge.types import Verdict

BOUNDED = """
def f(text: str) -> int:
    if len(text) > 254:
        raise ValueError("too long")
    total = 0
    for char in text:
        for _ in range(50):
            total += ord(char)
    return total
"""


def _nested(levels):
    return of("list", _nested(levels - 1)) if levels else INT


@pytest.mark.parametrize("shape", [_nested(4), _nested(6), of("list", Shape("ref", "Tree"))])
def test_a_deeply_nested_input_has_values_when_it_is_grown(shape):
    classes = {"Tree": union([of("list", Shape("ref", "Tree")), INT])}
    parameter = Parameter("xs", "POSITIONAL_OR_KEYWORD", False, shape, "annotation")
    domain = Domain("f", "function", (parameter,), classes)
    plan = Plan(Node("call", "", (Node("list"),)), ("random",))
    assert 50 <= len(list(scalars(grow(domain, Literals(), plan, 50, 0)))) <= 50 * 9


def test_rungs_stay_apart_below_a_size_that_the_original_refuses(bench):
    sizes = [rung.size for rung in bench(BOUNDED).judge.profile().curves[0].rungs]
    assert 127 < sizes[-1] <= 254
    assert all(larger > 1.25 * smaller for smaller, larger in pairwise(sizes))


def test_a_gain_on_small_inputs_alone_is_named_and_does_not_decide(bench):
    candidate = """
    def f(text: str) -> int:
        if len(text) > 254:
            raise ValueError("too long")
        if len(text) < 100:
            return 50 * sum(map(ord, text))
        total = 0
        for char in text:
            for _ in range(100):
                total += ord(char)
        return total // 2
    """
    found = bench(BOUNDED).time(candidate)
    assert found.verdict is Verdict.NOT_FASTER
    assert "give --workload if real calls are that small" in found.reason
