"""Texts that a regular expression matches, as Hypothesis draws them."""

import re
import warnings
from contextlib import suppress
from functools import cache

import platformdirs

_MATCHES = 30  # enough to take each branch of a usual pattern


@cache
def matching(pattern: str) -> tuple[str, ...]:
    # It is slow to import, and most code has no pattern.
    from hypothesis import HealthCheck, Phase, Verbosity, configuration, given, seed, settings
    from hypothesis.errors import HypothesisException
    from hypothesis.strategies import from_regex

    # It keeps its Unicode tables here, and would otherwise write into the working directory.
    configuration.set_hypothesis_home_dir(platformdirs.user_cache_path("optimize") / "hypothesis")
    drawn: list[str] = []
    with suppress(re.error, HypothesisException), warnings.catch_warnings(action="ignore"):
        # Every setting is pinned, since Hypothesis changes its defaults where CI is set.
        @seed(0)
        @settings(
            settings.get_profile("default"),
            max_examples=_MATCHES,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @given(from_regex(re.compile(pattern), fullmatch=True))
        def collect(text: str) -> None:
            drawn.append(text)

        collect()
    return tuple(drawn)
