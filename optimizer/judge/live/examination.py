"""One candidate's examination: the command's own calls first, and then variations of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from time import monotonic

from optimizer.execution.outcome import Status
from optimizer.inputs.recipes import Node, is_finite
from optimizer.judge.findings import Findings, Marks
from optimizer.judge.live.comparison import RESULTS, Compared, Comparer, is_usable
from optimizer.judge.live.confirmation import Confirmation, SuspectTrial
from optimizer.judge.live.runs import BOTH, Report, Runs, SideRun, Trial
from optimizer.judge.live.sources import needs_its_site
from optimizer.judge.live.variants import Seed, Variants
from optimizer.judge.types import Objection
from sandbox.guest.protocol.live import LiveOutcome, Seen

# Of the command's own calls, so many are made again in forks.
_MOST_FORKED, _MOST_FORKED_TESTS = 60, 12
_FIRST_SECONDS, _ROUND_SECONDS, _LEAST_ROUND_SECONDS = 1.0, 5.0, 0.5
# With nothing wanted, a round with no new mark ends the search, after so many variants or rounds.
_ENOUGH_VARIANTS, _ENOUGH_ROUNDS = 3000, 4
_AGAIN = SideRun("original", chance=1), SideRun("original", chance=2)
_AGAIN_SECONDS = 20.0
# Each takes several runs, so noise that keeps looking like a difference must not have all the time.
_MOST_CONFIRMATIONS = 3
# A difference may need what so many earlier calls of its test have left behind.
_MOST_EARLIER = 6


@dataclass(frozen=True)
class _Pair:
    """The last call of a trial, on each side."""

    trial: Trial
    expected: LiveOutcome
    actual: LiveOutcome

    @property
    def site(self) -> Seen:
        return self.trial.site

    @property
    def marks(self) -> Marks:
        return Marks(frozenset(self.expected.marks), frozenset(self.actual.marks))

    def suspect(self, found: Compared) -> SuspectTrial:
        in_result = bool(found.difference and found.difference.aspect in RESULTS)
        clarity = 0 if found.private else 1 + in_result
        late = self.actual.status == Status.TIMED_OUT
        return SuspectTrial(self.trial, clarity, late, self.trial.alone)


class Examination:
    def __init__(
        self, runs: Runs, comparer: Comparer, variants: Variants, progress: Callable[[str], None]
    ) -> None:
        self._runs = runs
        self._comparer = comparer
        self._variants = variants
        self._progress = progress
        self._confirmation = Confirmation(runs, comparer, progress)
        self._confirmations = 0
        self._passed = self._imported = Marks()
        self._entry_points: dict[str, None] = {}
        self._inputs = self._noisy = 0
        self._seen: list[_Pair] = []  # on both sides, where they happened
        self._unseen: list[_Pair] = []
        self.objection: Objection | None = None
        self.trials: list[Trial] = []  # all that were varied

    @property
    def wanted(self) -> Marks:
        return self._runs.sides.wanted - self._passed - self._imported

    def findings(self) -> Findings:
        note = f"{self._noisy:,} calls were compared without what the original does not repeat"
        return Findings(
            self.objection,
            self._passed | self._imported if self._inputs else Marks(),
            tuple(self._entry_points),
            self._inputs,
            tuple(self._confirmation.doubts.values()),
            (note,) * bool(self._noisy),
            objected=self._confirmation.objected,
        )

    def compare_in_place(self, reports: Sequence[Report]) -> None:
        expected, actual = (report.seen for report in reports)
        self._imported |= Marks(*(report.imported for report in reports))
        has_tests = any(test.name for test in reports[0].tests)
        pairs: list[_Pair] = []
        for site, seen in (actual | expected).items():
            ways = [side[seen.outer].way for side in (expected, actual) if seen.outer in side]
            if seen.outer != site and (len(ways) < 2 or ways[0] != ways[1]):
                self._confirmation.unaligned.add(site)
            both = [
                side[site].observed if site in side else LiveOutcome("")
                for side in (expected, actual)
            ]
            # A test may give each side other arguments, as where it reads the project's source.
            other = actual.get(site, seen).call
            call = seen.call if seen.caller and other and other != seen.call else None
            pair = _Pair(Trial(seen, (call,), seen.observed.seconds), *both)
            is_whole = pair.expected.status and pair.actual.status and not call
            pairs += [pair] if is_whole else []
            is_start = is_usable(seen.observed) or not seen.observed.status
            # What is called while tests are collected is a long way from the start.
            if is_start and (seen.test or not has_tests):
                self._variants.add_site(seen, pair.marks)
                # A call that the project makes on one side only is no site on the other.
                if seen.caller or (site in expected and site in actual):
                    (self._seen if is_whole else self._unseen).append(pair)
        if differing := self._differing(pairs):
            self._confirmation.earlier_calls |= _earlier_calls(expected.values())
            tests = sorted({pair.site.test for pair in differing})
            order = {
                "only": tests if all(tests) else None,
                "sites": [p.site.site for p in differing],
            }
            names = sorted({pair.site.name for pair in differing})
            self._progress("running the original again, to learn what varies in it")
            again = [
                r.seen for r in self._runs.watch(_AGAIN, _AGAIN_SECONDS, watched=names, **order)
            ]
            self._settle(
                (pair, [each[pair.site.site].observed for each in again if pair.site.site in each])
                for pair in differing
            )

    def compare_in_forks(self) -> None:
        """Only there are output, logs and files seen, and results that looking would use up."""
        if not self.objection and (trials := self._worth_a_fork()):
            self._progress(f"making {len(trials)} of those calls again, in forks")
            self._round(trials, 2 * _ROUND_SECONDS)

    def _worth_a_fork(self) -> list[Trial]:
        """Each that has a mark or an entry point of its own, those first that are yet to be
        compared. So is a test's first such call, since there a version may have stopped."""
        seconds = self._variants.test_seconds
        covered: set[object] = set()
        chosen = []
        for pairs, passed in ((self._unseen, self._passed), (self._seen, Marks())):
            for pair in sorted(pairs, key=lambda pair: seconds.get(pair.site.test, 0.0)):
                new = pair.marks - passed
                features = {pair.site.entry_point, *new.original, *(~m for m in new.candidate)}
                if pairs is self._unseen and pair.site.caller:
                    features.add(pair.site.test)
                if not features <= covered and pair.trial.seconds < _ROUND_SECONDS:
                    covered |= features
                    chosen.append(pair)
        tests = list(dict.fromkeys(pair.site.test for pair in chosen))[:_MOST_FORKED_TESTS]
        return [pair.trial for pair in chosen if pair.site.test in tests][:_MOST_FORKED]

    def search(self, seconds: float) -> None:
        deadline, rounds, tried = monotonic() + seconds, 0, 0
        while not self.objection:
            # Most differences show at once, so the first round is a short one.
            left = min(_ROUND_SECONDS if rounds else _FIRST_SECONDS, 0.6 * (deadline - monotonic()))
            if left < _LEAST_ROUND_SECONDS:
                return
            if not (trials := self._variants.trials(left, self.wanted)):
                return
            count = sum(len(trial.calls) for trial in trials)
            self._progress(f"varying live calls: {self._inputs:,} compared, {count:,} under way")
            done, spent, found_new = self._round(trials, left)
            self.trials += trials
            self._variants.note_round(trials[0].alone, left / (spent or left) * done / count)
            rounds, tried = rounds + 1, tried + done
            is_enough = tried >= _ENOUGH_VARIANTS or rounds >= _ENOUGH_ROUNDS
            if not self.wanted and (self._runs.sides.is_brief or (is_enough and not found_new)):
                return
            # In a brief search, the examiners that follow may have better means.
            if self._runs.sides.is_brief and rounds > 1 and not found_new:
                return

    def _round(self, trials: Sequence[Trial], seconds: float) -> tuple[int, float, bool]:
        """How many calls both sides made, in what time, and whether any passed a new mark."""
        reports = self._runs.attempt(BOTH, trials, seconds)
        expected, actual = (report.tried for report in reports)
        places: dict[int, tuple[int, int]] = {}
        pairs, found_new = [], False
        for number in sorted(expected.keys() & actual.keys()):
            for place, pair in enumerate(_pairs(trials[number], expected[number], actual[number])):
                pairs.append(pair)
                places[id(pair)] = number, place
                call = pair.trial.calls[-1]
                if pair.trial.alone:
                    self._variants.note_alone(pair.site, pair.expected.status == Status.RETURNED)
                if call and is_usable(pair.expected):
                    seed = Seed(pair.site, call, pair.expected.seconds)
                    found_new |= self._variants.add(seed, pair.marks)
        if differing := self._differing(pairs):
            differing.sort(key=lambda pair: pair.actual.status == Status.TIMED_OUT)
            numbers = list(dict.fromkeys(places[id(pair)][0] for pair in differing))
            again = self._runs.attempt(_AGAIN, [trials[number] for number in numbers], seconds)

            def others(number: int, place: int) -> list[LiveOutcome]:
                batches = (run.tried.get(numbers.index(number), []) for run in again)
                return [each for batch in batches for each in batch[place : place + 1]]

            self._settle((pair, others(*places[id(pair)])) for pair in differing)
        return len(pairs), max(report.trial_seconds for report in reports), found_new

    def _differing(self, pairs: Iterable[_Pair]) -> list[_Pair]:
        """The others are counted, where they are the same."""
        return [pair for pair in pairs if self._differs(pair, ())]

    def _differs(self, pair: _Pair, again: Sequence[LiveOutcome]) -> Compared | None:
        call = pair.trial.calls[-1]
        if call and "non-finite" in self._comparer.allowed and not is_finite(call):
            return None
        found = self._comparer.compare(pair.expected, pair.actual, again)
        if found.same:
            self._passed |= pair.marks
            self._entry_points[pair.site.entry_point] = None
            self._inputs += 1
            self._noisy += bool(again)
        is_alike = self._confirmation.is_comparable(pair.trial, pair.expected, pair.actual)
        return found if found.difference and is_alike else None

    def _settle(self, repeated: Iterable[tuple[_Pair, Sequence[LiveOutcome]]]) -> None:
        suspects = [
            pair.suspect(found) for pair, again in repeated if (found := self._differs(pair, again))
        ]
        if not suspects:
            return
        self._confirmations += 1
        if self._confirmations > _MOST_CONFIRMATIONS:
            self._confirmation.give_up(suspects[0])
        else:
            self.objection = self._confirmation.objection(
                suspects, {p.site.test for p in self._seen} - {""}
            )


def _earlier_calls(sites: Iterable[Seen]) -> Iterator[tuple[str, tuple[Node, ...]]]:
    earlier: list[Seen] = []
    for seen in sites:
        earlier = [each for each in earlier[-_MOST_EARLIER:] if each.test == seen.test]
        yield seen.site, tuple(each.call for each in earlier)
        earlier += [seen] * (seen.outer == seen.site and not needs_its_site(seen.call))


def _pairs(trial: Trial, expected: list[LiveOutcome], actual: list[LiveOutcome]) -> Iterator[_Pair]:
    earlier: list[Node | None] = []
    for call, first, second in zip(trial.calls, expected, actual, strict=False):
        yield _Pair(replace(trial, calls=(*earlier, call)), first, second)
        # What the original refuses halfway may leave anything behind.
        if first.status == Status.RETURNED:
            earlier.append(call)
