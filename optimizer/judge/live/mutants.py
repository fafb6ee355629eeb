"""Tells whether a mutant alters the outcome of one of a command's calls, or of a variant."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.util import decode_source
from itertools import chain, zip_longest

from optimizer.inputs.recipes import Node
from optimizer.judge.findings import Findings, Sides
from optimizer.judge.live.comparison import Comparer
from optimizer.judge.live.runs import Report, Runs, SideRun, Trial
from optimizer.judge.live.sources import head_of, needs_its_site
from optimizer.judge.types import Counterexample, Objection
from optimizer.source.change.hunks.statements import statements_of
from sandbox.guest.protocol.live import LiveOutcome, Seen

# What the calls in a new interpreter may take, and then the tests.
_CALL_SECONDS, _TEST_SECONDS = 1.5, 3.0
_PATIENCE = 20.0
_MOST_CALLS, _MOST_TEST_FILES = 200, 4
# What these two do not share is noise, and says nothing of a mutant.
_BOTH_VERSIONS = SideRun("original", 0, exact=True), SideRun("candidate", 1, exact=True)
_MUTANT = [SideRun("candidate", exact=True)]

_Replay = Callable[[Runs, Sequence[SideRun]], list[Report]]


class MutantReplay:
    """All mutants of one file get the same runs, so the two versions make them only once."""

    def __init__(
        self,
        runs: Runs,
        comparer: Comparer,
        sites: Sequence[Seen],
        classes: Mapping[str, Sequence[str]],
        test_seconds: Mapping[str, float],
        trials: Sequence[Trial],
    ) -> None:
        self._runs, self._comparer = runs, comparer
        self._sites = sites
        self._classes = classes  # the changed ones, by file
        self._test_seconds = test_seconds
        self._trials = trials
        self._replays = cache(self._replays_for)
        self._expected = cache(lambda replay: list(map(_outcomes, replay(runs, _BOTH_VERSIONS))))

    def examine(self, sides: Sides) -> Findings:
        versions = self._runs.sides.original.files, self._runs.sides.candidate.files
        mutated = (
            p
            for p, data in sides.candidate.files.items()
            if all(v.get(p) != data for v in versions)
        )
        inputs = 0
        for replay in self._replays(next(mutated, "")):
            original, candidate = self._expected(replay)
            [actual] = map(_outcomes, replay(self._runs.on(sides), _MUTANT))
            for place in actual.keys() & original.keys() & candidate.keys():
                inputs += 1
                found = self._comparer.compare(original[place], actual[place], [candidate[place]])
                if found.difference and not found.private:
                    example = Counterexample(
                        f"# {place}", *found.described(original[place], actual[place])
                    )
                    return Findings(Objection(found.difference.reason, example), inputs=inputs)
        return Findings(inputs=inputs)

    def _replays_for(self, path: str) -> list[_Replay]:
        """A new interpreter is much the quicker, so the command comes second."""
        is_near = self._nearness(path)
        sites = _telling([*filter(is_near, self._sites)] or self._sites)
        variants = [trial for trial in self._trials if trial.alone and is_near(trial.site)]
        trials = [*_alone(sites), *variants]
        tests = self._tests_of(sites)
        order = {
            "only": sorted(tests) if all(tests) else None,
            "watched": sorted({site.name for site in sites}),
        }
        replays: list[_Replay] = [
            lambda runs, sides: runs.attempt(sides, trials, _CALL_SECONDS),
            lambda runs, sides: runs.watch(sides, _PATIENCE, **order),
        ]
        return replays[not trials :] if sites else []

    def _nearness(self, path: str) -> Callable[[Seen], bool]:
        """Whether a call ran code of that file, or was given one of its changed classes."""
        marks: set[int] = set()
        source = self._runs.original_source(path) if path.endswith(".py") else None
        with suppress(SyntaxError, UnicodeError):
            statements = statements_of(path, decode_source(source or b""))
            marks.update(chain.from_iterable(statement.marks for statement in statements))
        classes = set(self._classes.get(path, ()))
        return lambda site: bool(classes & {*site.classes} or marks & {*site.observed.marks})

    def _tests_of(self, sites: Iterable[Seen]) -> set[str]:
        chosen: set[str] = set()
        files: set[str] = set()
        left = _TEST_SECONDS
        for site in sites:
            seconds, file = self._test_seconds.get(site.test, 0.0), site.test.partition("::")[0]
            has_room = seconds < left and (
                "::" not in site.test or len(files | {file}) <= _MOST_TEST_FILES
            )
            if site.test not in chosen and (has_room or not chosen):
                chosen.add(site.test)
                files.add(file)
                left -= seconds
        return chosen - {""} or chosen


def _telling(sites: Sequence[Seen]) -> list[Seen]:
    """First those that pass a mark of their own, and then each kind of call in turn."""
    firsts = {mark: site for site in reversed(sites) for mark in site.observed.marks}
    kinds: dict[tuple[str, str], list[Seen]] = {}
    for site in sites:
        kinds.setdefault((site.entry_point, head_of(site.call)), []).append(site)
    in_turn = filter(None, chain.from_iterable(zip_longest(*kinds.values())))
    return list({site.site: site for site in chain(firsts.values(), in_turn)}.values())


def _alone(sites: Sequence[Seen]) -> list[Trial]:
    """The command's own calls, as far as they can be made without it."""
    trials: dict[str, Trial] = {}
    closed = [s for s in sites if isinstance(s.call, Node) and not needs_its_site(s.call)]
    left = _CALL_SECONDS
    for site in closed[:_MOST_CALLS]:
        seconds = site.observed.seconds
        if seconds < left or not trials:
            trial = trials.get(repr(site.prelude), Trial(site, (), 0.0, alone=True, prelude=True))
            calls, slowest = (*trial.calls, site.call), max(trial.seconds, seconds)
            trials[repr(site.prelude)] = replace(trial, calls=calls, seconds=slowest)
            left -= seconds
    return list(trials.values())


def _outcomes(report: Report) -> dict[str, LiveOutcome]:
    found = {site: seen.observed for site, seen in report.seen.items()}
    for batch, observed in report.tried.items():
        found |= {f"call {batch}.{place}": each for place, each in enumerate(observed)}
    return found
