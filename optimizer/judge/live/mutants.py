"""Tells whether a mutant alters the outcome of one of a command's calls, or of a variant."""

from collections.abc import Mapping, Sequence
from typing import Any

from optimizer.judge.findings import Findings, Sides
from optimizer.judge.live.comparison import Comparer
from optimizer.judge.live.runs import Report, Run, Runs, Trial, batch_of
from optimizer.judge.live.sources import head_of
from optimizer.judge.types import Counterexample, Objection
from sandbox.guest.protocol.live import Observed, Seen

_TEST_SECONDS, _VARIANT_SECONDS = 8.0, 2.0
_ORIGINALS = Run("original", 0, exact=True), Run("original", 1, exact=True)


class Replay:
    """The same run for every mutant, so that the original has to make it only once."""

    def __init__(
        self,
        runs: Runs,
        comparer: Comparer,
        sites: Sequence[Seen],
        test_seconds: Mapping[str, float],
        trials: Sequence[Trial],
    ) -> None:
        self._runs, self._comparer = runs, comparer
        tests = _telling_tests(sites, test_seconds)
        trials = [trial for trial in trials if trial.site and trial.site.test in tests]
        self._order: dict[str, Any] = {
            "only": sorted(tests) if all(tests) else None,
            "watched": sorted({site.name for site in sites}),
            "batches": list(map(batch_of, trials)),
        }
        self._expected: list[dict[str, Observed]] = []

    def examine(self, sides: Sides) -> Findings:
        if not self._order["watched"]:
            return Findings()
        wanted = [Run("candidate", exact=True), *(() if self._expected else _ORIGINALS)]
        reports = self._runs.on(sides).watch(
            wanted, 3 * _TEST_SECONDS, seconds=_VARIANT_SECONDS, **self._order
        )
        actual, *originals = map(_outcomes, reports)
        self._expected = self._expected or originals
        first, second = self._expected
        places = [place for place in actual if place in first and place in second]
        for place in places:
            found = self._comparer.compare(first[place], actual[place], [second[place]])
            if found.difference and not found.private:
                said = found.described(first[place], actual[place])
                objection = Objection(found.difference.reason, Counterexample(f"# {place}", *said))
                return Findings(objection, inputs=len(places))
        return Findings(inputs=len(places))


def _telling_tests(sites: Sequence[Seen], test_seconds: Mapping[str, float]) -> set[str]:
    """As many as there is time for. First come those with a call of a kind not yet met."""
    kinds: dict[object, str] = {}
    for site in sorted(sites, key=lambda site: test_seconds.get(site.test, 0.0)):
        kinds.setdefault((site.entry_point, head_of(site.call)), site.test)
        for mark in site.observed.marks:
            kinds.setdefault(mark, site.test)
    chosen: set[str] = set()
    left = _TEST_SECONDS
    for test in dict.fromkeys([*kinds.values(), *(site.test for site in sites)]):
        if (seconds := test_seconds.get(test, 0.0)) < left or not chosen:
            chosen.add(test)
            left -= seconds
    return chosen


def _outcomes(report: Report) -> dict[str, Observed]:
    found = {site: seen.observed for site, seen in report.seen.items()}
    for batch, observed in report.tried.items():
        found |= {f"variant {batch}.{n}": each for n, each in enumerate(observed)}
    return found
