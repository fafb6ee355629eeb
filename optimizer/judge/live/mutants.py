"""Tells whether a mutant alters the outcome of one of a command's calls, or of a variant."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from optimizer.judge.findings import Findings, Sides
from optimizer.judge.live.comparison import Comparer
from optimizer.judge.live.runs import Report, Runs, SideRun, Trial, batch_of
from optimizer.judge.live.sources import head_of
from optimizer.judge.types import Counterexample, Objection
from sandbox.guest.protocol.live import LiveOutcome, Seen

_TEST_SECONDS, _VARIANT_SECONDS = 8.0, 2.0
# What these two do not share is noise, and says nothing of a mutant.
_BOTH_VERSIONS = SideRun("original", 0, exact=True), SideRun("candidate", 1, exact=True)

_Outcomes = dict[str, LiveOutcome]


class MutantReplay:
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
        trials = [_at_a_site(trial, sites, tests) for trial in trials]
        self._order: dict[str, Any] = {
            "only": sorted(tests) if all(tests) else None,
            "watched": sorted({site.name for site in sites}),
            "batches": [batch_of(trial) for trial in trials if trial.site.test in tests],
        }
        self._expected: list[_Outcomes] = []

    def examine(self, sides: Sides) -> Findings:
        if not self._order["watched"]:
            return Findings()
        self._expected = self._expected or self._watch(self._runs, _BOTH_VERSIONS)
        original, candidate = self._expected
        [actual] = self._watch(self._runs.on(sides), [SideRun("candidate", exact=True)])
        places = [place for place in actual if place in original and place in candidate]
        for place in places:
            first, second = original[place], candidate[place]
            found = self._comparer.compare(first, actual[place], [second])
            if found.difference and not found.private:
                said = found.described(first, actual[place])
                objection = Objection(found.difference.reason, Counterexample(f"# {place}", *said))
                return Findings(objection, inputs=len(places))
        return Findings(inputs=len(places))

    def _watch(self, runs: Runs, wanted: Sequence[SideRun]) -> list[_Outcomes]:
        reports = runs.watch(wanted, 3 * _TEST_SECONDS, seconds=_VARIANT_SECONDS, **self._order)
        return list(map(_outcomes, reports))


def _at_a_site(trial: Trial, sites: Sequence[Seen], tests: set[str]) -> Trial:
    """One that was made alone can be made anywhere."""
    site = next(site for site in sites if site.test in tests) if trial.alone else trial.site
    return replace(trial, site=site, alone=False)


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


def _outcomes(report: Report) -> _Outcomes:
    found = {site: seen.observed for site, seen in report.seen.items()}
    for batch, observed in report.tried.items():
        found |= {f"variant {batch}.{n}": each for n, each in enumerate(observed)}
    return found
