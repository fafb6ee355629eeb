"""Repeats a difference on the exact bytes of both versions, shrinks it, and writes it down."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, zip_longest

from optimizer.inputs.recipes import Node
from optimizer.inputs.shrinking import complexity
from optimizer.judge.live.comparison import Compared, Comparer
from optimizer.judge.live.runs import BOTH, Runs, Trial
from optimizer.judge.live.shrinking import shrunk
from optimizer.judge.live.sources import needs_its_site, shown
from optimizer.judge.types import Counterexample, Objection
from sandbox.guest.protocol.live import GIVEN, LiveOutcome

# The seeds under which a difference has to show. Two runs of the original miss much of its noise.
_FIRST_CHANCES, _LAST_CHANCES = (0, 1), (2, 3, 4)
# Where the candidate differs only now and then, the original may well do so too.
_MORE_CHANCES = range(5, 13)
_MOST_SUSPECTS, _KEPT = 8, 3
_SECONDS = 15.0
# A candidate that runs out of time is given the room of a call this much slower.
_SLOWER, _LEAST_SECONDS = 3, 0.15


@dataclass(frozen=True)
class SuspectTrial:
    """A trial whose last call differed."""

    trial: Trial
    clarity: int  # most where the results differ, and least where only private state does
    late: bool  # the candidate ran out of time
    was_alone: bool  # where it was first seen

    @property
    def entry_point(self) -> str:
        return self.trial.site.entry_point


@dataclass(frozen=True)
class _Shown:
    suspect: SuspectTrial
    comparison: Compared
    expected: tuple[LiveOutcome, ...]
    actual: LiveOutcome
    is_steady: bool  # every run of the candidate differed


class Confirmation:
    def __init__(self, runs: Runs, comparer: Comparer, progress: Callable[[str], None]) -> None:
        self._runs = runs
        self._comparer = comparer
        self._progress = progress
        self.doubts: dict[str, str] = {}  # one for each cause
        # Sites inside a call in which the two versions call other things, or in another order.
        self.unaligned: set[str] = set()
        self._reached = False
        # By site, the test's last calls before it that need nothing of the test.
        self.earlier_calls: dict[str, tuple[Node, ...]] = {}
        self.objected = ""  # the entry point of the objection

    def is_comparable(self, trial: Trial, first: LiveOutcome, second: LiveOutcome) -> bool:
        """Where no test made the call, its site may be another moment in each version."""
        if trial.alone or trial.site.caller:
            return True
        if trial.site.site in self.unaligned:
            return False
        is_alike = first.before == second.before or not (first.before and second.before)
        return is_alike or not needs_its_site(trial.calls[-1])

    def objection(self, suspects: Sequence[SuspectTrial], tests: set[str]) -> Objection | None:
        """`tests` reach the change, and may have left behind what a difference needs."""
        chosen = _likeliest(suspects)
        self._progress(f"repeating {len(chosen)} of the differences without marks")
        self._reached = False
        last_calls = [_with_last(each, 1) for each in chosen]
        sequences = [each for suspect in chosen[:2] for each in _with_earlier_calls(suspect)]
        alone = [each for suspect in (*last_calls, *sequences) for each in _without_site(suspect)]
        alone += (each for suspect in last_calls[:2] for each in self._after_its_test(suspect))
        as_given = [each for each in chosen if each.trial.calls == (None,)]
        at_sites = [each for each in last_calls + sequences if not each.trial.alone]
        for tried, earlier in ((alone, ()), (at_sites, ()), (as_given, tests)):
            if earlier and not (self._reached and tests - {each.trial.site.test for each in tried}):
                break
            if found := self._repeated(tried, _FIRST_CHANCES, earlier):
                first = min(found, key=lambda each: _rank(each.suspect))
                self._progress(f"shrinking a difference in {first.suspect.entry_point}")
                smaller = shrunk(self._runs, first.suspect.trial, partial(self._is_like, first))
                smallest = [replace(first.suspect, trial=trial) for trial in smaller][::-1]
                others = sorted((each.suspect for each in found), key=_rank)
                way = [*smallest[:_KEPT], *others[:_KEPT]]
                if final := self._repeated(way, _LAST_CHANCES, earlier, found):
                    if not final[0].is_steady:
                        final = self._repeated([final[0].suspect], _MORE_CHANCES, earlier, final)
                    if final:
                        self.objected = final[0].suspect.entry_point
                        return _objection(final[0])
        if not self._reached:
            self.give_up(chosen[0])
        return None

    def _after_its_test(self, suspect: SuspectTrial) -> Iterator[SuspectTrial]:
        if earlier := self.earlier_calls.get(suspect.trial.site.site):
            trial = replace(suspect.trial, calls=(*earlier, *suspect.trial.calls))
            yield from _without_site(replace(suspect, trial=trial))

    def give_up(self, suspect: SuspectTrial) -> None:
        self.doubts[""] = f"a call of {suspect.entry_point} differed, and could not be made again"

    def _is_like(self, model: _Shown, expected: LiveOutcome, actual: LiveOutcome) -> bool:
        found = self._comparer.compare(expected, actual)
        aspects = {each.difference and each.difference.aspect for each in (found, model.comparison)}
        return (
            len(aspects) == 1 and not found.private and expected.status == model.expected[0].status
        )

    def _repeated(
        self,
        suspects: Sequence[SuspectTrial],
        chances: Sequence[int],
        earlier: Collection[str],
        known: Sequence[_Shown] = (),
    ) -> list[_Shown]:
        if not suspects:
            return []
        trials = [
            replace(each.trial, seconds=max(_LEAST_SECONDS, each.trial.seconds * _SLOWER))
            for each in suspects
        ]
        runs = [run._replace(chance=chance, exact=True) for chance in chances for run in BOTH]
        results = self._runs.attempt(runs[:2], trials, _SECONDS, earlier)
        first, second = (result.tried for result in results)
        is_whole = [len(first.get(n, ())) == len(t.calls) for n, t in enumerate(trials)]
        self._reached |= any(
            whole and each.trial.alone == each.was_alone and second.get(n)
            for n, (each, whole) in enumerate(zip(suspects, is_whole, strict=True))
        )
        if not known and not any(
            self._comparer.compare(first[n][-1], second[n][-1]).difference
            for n in first.keys() & second.keys()
            if is_whole[n] and second[n]
        ):
            return []
        results += self._runs.attempt(runs[2:], trials, _SECONDS, earlier)
        found = []
        for place, suspect in enumerate(suspects):
            each = [result.tried.get(place, []) for result in results]
            if all(len(observed) == len(suspect.trial.calls) for observed in each):
                last = [observed[-1] for observed in each]
                before = [k for k in known if k.suspect is suspect]
                expected = (*last[::2], *(o for k in before for o in k.expected))
                differing = self._shown(suspect, expected, tuple(last[1::2]))
                if differing and (name := results[0].replaced[place]):
                    self.doubts[name] = (
                        f"a call of {suspect.entry_point} differs, but only in a test that "
                        f"mocks {name}"
                    )
                elif differing:
                    found.append(differing)
        return found

    def _shown(
        self,
        suspect: SuspectTrial,
        expected: tuple[LiveOutcome, ...],
        actual: tuple[LiveOutcome, ...],
    ) -> _Shown | None:
        """A run of the candidate has to differ where all runs of the original agree."""
        trial = suspect.trial
        if not all(self.is_comparable(trial, expected[0], a) for a in actual):
            return None
        comparisons = [self._comparer.compare(expected[0], each, expected[1:]) for each in actual]
        differing = [pair for pair in zip(comparisons, actual, strict=True) if pair[0].difference]
        if not differing:
            return None
        first, observed = differing[0]
        if first.private and first.difference:
            names = [name.strip("<>") for name in first.difference.names if name[:2] == "<_"]
            name = ".".join(names[:1])
            self._comparer.unsteady.add(f"<{name}>")
            self.doubts[name] = (
                f"after a call of {suspect.entry_point} the private attribute {name} differs, "
                "and code outside the change reads it"
            )
            return None
        return _Shown(suspect, first, expected, observed, len(differing) == len(actual))


def _rank(suspect: SuspectTrial) -> tuple[int, bool, bool, float]:
    calls = suspect.trial.calls
    return (
        -suspect.clarity,
        any(map(needs_its_site, calls)),
        suspect.trial.prelude,
        sum(map(complexity, calls)),
    )


def _likeliest(suspects: Sequence[SuspectTrial]) -> list[SuspectTrial]:
    """The plainest of each entry point's, in turn."""
    groups: dict[str, list[SuspectTrial]] = {}
    for suspect in sorted(suspects, key=lambda each: _rank(_with_last(each, 1))):
        groups.setdefault(suspect.entry_point, []).append(suspect)
    in_turn = (each for row in zip_longest(*groups.values()) for each in row if each)
    chosen = list(islice(in_turn, _MOST_SUSPECTS))
    # One that does not end takes all its time in every run.
    late = [each for each in chosen if each.late]
    return [each for each in chosen if not each.late] or late[:1]


def _with_last(suspect: SuspectTrial, count: int) -> SuspectTrial:
    return replace(suspect, trial=replace(suspect.trial, calls=suspect.trial.calls[-count:]))


def _with_earlier_calls(suspect: SuspectTrial) -> Iterator[SuspectTrial]:
    """The last call may need what the earlier ones left behind."""
    count = len(suspect.trial.calls)
    return (_with_last(suspect, n) for n in sorted({2, 6, count}) if 1 < n <= count)


def _without_site(suspect: SuspectTrial) -> Iterator[SuspectTrial]:
    site = suspect.trial.site
    calls = tuple(call or site.call for call in suspect.trial.calls)
    if not any(map(needs_its_site, calls)):
        for prelude in {False, bool(site.prelude)}:
            trial = replace(suspect.trial, calls=calls, alone=True, prelude=prelude)
            yield replace(suspect, trial=trial)


def _objection(found: _Shown) -> Objection:
    difference, trial = found.comparison.difference, found.suspect.trial
    assert difference
    site, lines = trial.site, []
    calls = [*site.prelude * trial.prelude, *filter(None, trial.calls)]
    if not trial.alone:
        name = site.entry_point.partition("::")[2]
        where = f"call {site.count} of {name}" + (f", at {site.caller}" if site.caller else "")
        lines.append(f"# In {site.test or 'the command'}, " + "just before " * bool(calls) + where)
        if not calls and site.call:
            lines.append("# It is much like this:")
            calls = [site.call]
        if any(map(needs_its_site, calls)):
            lines.append(f"# `{GIVEN}` holds that call's arguments.")
    said = found.comparison.described(found.expected[0], found.actual)
    text = "\n".join([*lines, shown(calls)]).strip()
    return Objection(difference.reason, Counterexample(text, *said))
