"""What Hypothesis draws: arguments of the built-in types, and the matches of a pattern."""

import re
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import TypeVar
from unittest import mock

import platformdirs
from hypothesis import HealthCheck, Phase, Verbosity, configuration, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import HypothesisException
from hypothesis.internal.conjecture import providers

from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import Node, Recipe, node_for
from optimizer.inputs.shapes import Shape

T = TypeVar("T")

# It keeps its Unicode tables here, and would otherwise write into the working directory.
configuration.set_hypothesis_home_dir(platformdirs.user_cache_path("optimize") / "hypothesis")

# It would also draw the constants of whichever modules of ours, or of our caller's, happen to be
# imported. One seed would then give other inputs from run to run, and no setting turns that off.
_WITHOUT_LOCAL_CONSTANTS = mock.patch.multiple(
    providers,
    create=True,
    _get_local_constants=lambda: SimpleNamespace(set_for_type=lambda _: ()),
    CONSTANTS_CACHE={},
)
_drawing = threading.Lock()

_MATCHES = 30  # enough to take each branch of a usual pattern
# By depth, the most items in a collection, since their sizes multiply.
_WIDEST = (12, 3, 3, 3, 3)
_SCALARS: dict[str, st.SearchStrategy[Recipe]] = {
    "none": st.none(),
    "bool": st.booleans(),
    "float": st.floats(),
    "str": st.text(),
    "bytes": st.binary(),
}


def redrawn(domain: Domain, calls: Sequence[Node], random_seed: int) -> list[Node]:
    """These calls, with each argument of built-in types drawn anew."""
    strategies = enumerate(_strategy(domain, shape, 0) for shape in domain.shape.parts)
    plain = st.fixed_dictionaries({place: each for place, each in strategies if not each.is_empty})
    return [
        call.holding(drawn.get(place, part) for place, part in enumerate(call.parts))
        for call, drawn in zip(calls, _draw(plain, len(calls), random_seed), strict=False)
    ]


def _strategy(domain: Domain, shape: Shape, depth: int) -> st.SearchStrategy[Recipe]:
    """It is empty for a class, and for a shape whose text says more than its type."""
    found: list[st.SearchStrategy[Recipe]] = []
    for each in domain.options(shape):
        if each.kind == "int":
            found.append(st.integers(each.low, each.high))
        elif each.kind in _SCALARS and not each.text:
            found.append(_SCALARS[each.kind])
        elif depth < len(_WIDEST) and (each.kind == "pair" or each.text == "record"):
            parts = st.tuples(*(_strategy(domain, part, depth + 1) for part in each.parts))
            found.append(st.builds(node_for, st.just(each), parts))
        elif each.is_collection and not each.text and depth < len(_WIDEST):
            item = _strategy(domain, domain.item(each), depth + 1)
            items = item if item.is_empty else st.lists(item, max_size=_WIDEST[depth])
            found.append(st.builds(node_for, st.just(each), items))
    return st.one_of(found)


@cache
def matching(pattern: str) -> tuple[str, ...]:
    with suppress(re.error), warnings.catch_warnings(action="ignore"):
        return tuple(_draw(st.from_regex(re.compile(pattern), fullmatch=True), _MATCHES, 0))
    return ()


def _draw(strategy: st.SearchStrategy[T], count: int, random_seed: int) -> list[T]:
    drawn: list[T] = []

    # Every setting is pinned, since Hypothesis changes its defaults where CI is set.
    @seed(random_seed)
    @settings(
        settings.get_profile("default"),
        max_examples=count,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(strategy)
    def collect(value: T) -> None:
        drawn.append(value)

    with _drawing, _WITHOUT_LOCAL_CONSTANTS, suppress(HypothesisException):  # nothing may fit
        collect()
    return drawn
