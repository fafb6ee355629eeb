"""Hypothesis strategies for recipes."""

import re
import warnings
from functools import cache, partial
from typing import TypeVar

import platformdirs
from hypothesis import HealthCheck, Phase, Verbosity, configuration, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import HypothesisException

from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import Node, Recipe
from optimizer.inputs.shapes import Shape

T = TypeVar("T")

# Hypothesis keeps its Unicode tables here, and would otherwise write into the working directory.
configuration.set_hypothesis_home_dir(platformdirs.user_cache_path("optimize") / "hypothesis")

_SCALARS: dict[str, st.SearchStrategy[Recipe]] = {
    "none": st.none(),
    "bool": st.booleans(),
    "float": st.floats(),
    "complex": st.complex_numbers(),
    "str": st.text(),
    "bytes": st.binary(),
    "date": st.dates().map(str),
    "datetime": st.datetimes().map(lambda moment: moment.isoformat()),
    "decimal": st.decimals().map(str).filter(lambda text: "sNaN" not in text),
}
_DEEPEST = 6


def generate(domain: Domain, count: int, random_seed: int) -> list[Node]:
    @cache
    def strategy(shape: Shape, depth: int) -> st.SearchStrategy[Recipe]:
        options = domain.options(shape)
        if depth > _DEEPEST:
            options = tuple(o for o in options if o.is_collection or not domain.is_recursive(o))
        return st.one_of([concrete(option, depth) for option in options])

    def concrete(shape: Shape, depth: int) -> st.SearchStrategy[Recipe]:
        if shape.kind == "int":
            return st.integers(shape.low, shape.high)
        if shape.kind in _SCALARS:
            return _SCALARS[shape.kind]
        deeper = depth + (shape.is_collection or domain.is_recursive(shape))
        node = partial(
            Node, shape.kind, "" if shape.kind == "tuple" or shape.is_collection else shape.text
        )
        if shape.is_collection or shape.kind == "callback":
            fewest = int(shape.kind == "callback")
            if depth > _DEEPEST and not fewest:
                return st.just(node(()))
            most = 3 if depth or domain.is_recursive(shape) else 12
            items = st.lists(strategy(domain.item(shape), deeper), min_size=fewest, max_size=most)
            return items.map(tuple).map(node)
        return st.tuples(*[strategy(part, deeper) for part in shape.parts]).map(node)

    calls = _draw(strategy(domain.shape, 0), count, random_seed)
    return [call for call in calls if isinstance(call, Node)]


@cache
def matching(pattern: str) -> tuple[str, ...]:
    """Some texts that a regular expression matches."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return tuple(_draw(st.from_regex(re.compile(pattern), fullmatch=True), 30, 0))
    except re.error:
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

    try:
        collect()
    except HypothesisException:  # nothing fits the strategy; the other sources still give inputs
        return drawn
    return drawn
