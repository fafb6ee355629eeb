"""Checks one candidate against the original: cheapest test first."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from random import Random

from optimizer.execution.outcome import Status
from optimizer.execution.runner import Input, Limits, Runner
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.infer import literals
from optimizer.judge.baseline.corpus import Corpus, with_matches
from optimizer.judge.baseline.frontier import measures
from optimizer.judge.baseline.original import Batch
from optimizer.judge.baseline.sequences import Histories
from optimizer.judge.compare.allowances import Allowances
from optimizer.judge.compare.sameness import Call, Sameness
from optimizer.judge.search.counterexample import Finding, Investigation
from optimizer.judge.search.coverage import Arc, Code, changed
from optimizer.judge.search.thinness import baseline_obstacle, unrun_changes
from optimizer.judge.types import Assessment, Evidence, Verdict
from optimizer.source.types import Patch

_DIRECTED_INPUTS = 300
# Rounds of search for the candidate's own branches, while some statement has not run.
_DIRECTED_ROUNDS = 8
# A size that the candidate names is worth more of the original's time than the usual ones.
_SWITCH_CALL = 3.0
# A check is given up once the candidate has taken so many times the original's time, and this.
_SLOWER_BY, _PATIENCE_SECONDS = 30, 15.0
_LARGEST_TRIED, _LARGE_MEASURE = 200, 1000
_MOST_SWITCHES = 4
_MOST_NEAR_MISSES = 3
# A table that fills up to this many items over a whole batch is no leak.
_HARMLESS_GROWTH = 16


def check(
    corpus: Corpus, histories: Callable[[], Histories], patch: Patch, runner: Runner
) -> Assessment:
    """`different` with the near misses that would pass it, `invalid`, `unverified` or `same`."""
    if not corpus.count and (obstacle := baseline_obstacle(corpus)):
        return Assessment(Verdict.UNVERIFIED, obstacle, evidence=baseline_evidence(corpus))
    asked = Allowances.parse(corpus.original.criteria.allow)
    trial = Trial(corpus, histories, patch, runner, asked)
    first = finding = trial.search()
    evidence = trial.evidence()
    kinds: list[str] = []
    while finding:
        kind = trial.sameness.near_miss(finding.call, finding.difference, finding.limits)
        if kind is None or len(kinds) == _MOST_NEAR_MISSES:
            return _different(finding, evidence)
        kinds.append(kind)
        trial = Trial(corpus, histories, patch, runner, trial.sameness.allowances.and_also(kind))
        finding = trial.glance()
    if first:
        return replace(_different(first, evidence), near_miss=tuple(kinds))
    return Assessment(*trial.conclusion(), evidence=trial.evidence())


def _different(finding: Finding, evidence: Evidence) -> Assessment:
    return Assessment(
        Verdict.DIFFERENT, finding.difference.reason, finding.counterexample, evidence=evidence
    )


class Trial:
    """One search for a difference, under one set of allowances."""

    def __init__(
        self,
        corpus: Corpus,
        histories: Callable[[], Histories],
        patch: Patch,
        runner: Runner,
        allowances: Allowances,
    ) -> None:
        self._corpus = corpus
        self._original = original = corpus.original
        self._histories = histories
        self._runner = runner
        self._bound_by_rules = patch.bound_by_rules
        self._code = Code(patch.text, patch.target.qualname)
        runner.watch = sorted({*original.code.names, *self._code.names})
        self.sameness = Sameness(original, original.criteria.float_tolerance, allowances)
        self._investigation = Investigation(original, runner, self.sameness)
        self._removed, self._added = changed(original.code, self._code)
        self._arcs: set[Arc] = set()
        self._original_arcs = set(corpus.arcs)
        self._pioneers: list[Input] = []
        self._tried: set[str] = set()
        self._count = self._largest = 0
        self._unfinished = ""
        self._patience = _PATIENCE_SECONDS
        self._tried_largest = False
        self._broken_rule = ""

    def glance(self) -> Finding | None:
        """Enough to tell a near miss, which takes the whole search once the user allows it."""
        return next(filter(None, map(self._replay, self._corpus.batches[:2])), None)

    def search(self) -> Finding | None:
        for batch in self._corpus.batches:
            if finding := self._replay(batch):
                return finding
        if finding := self._histories().difference(self._runner, self.sameness):
            return finding
        self._arcs |= self._histories().arcs
        for batch in self._directed():
            if (finding := self._replay(batch)) or self._unfinished:
                return finding
        return None

    def _replay(self, batch: Batch) -> Finding | None:
        seconds = [outcome.seconds for outcome in batch.expected]
        limits = replace(batch.limits, seconds=0.1 + 5 * max(seconds, default=0.0))
        if not self._code.unrun(self._arcs) and self._code.branch_coverage(self._arcs) == 1:
            limits = replace(limits, trace=0)  # it has nothing left to show
        self._patience += _SLOWER_BY * sum(seconds)
        start = 0
        while start < len(batch.inputs) and not self._unfinished:
            inputs = batch.inputs[start:]
            actual, grown, overran, _ = self._runner.observe(
                inputs, replace(limits, total=self._patience)
            )
            calls = [
                Call(*parts) for parts in zip(inputs, batch.expected[start:], actual, strict=False)
            ]
            self._note(calls, grown)
            timed_out = actual[-1].status is Status.TIMED_OUT
            finding = self._first_confirmed(calls[: len(calls) - timed_out], limits)
            if not finding and (timed_out or overran):
                finding = self._far_too_slow(batch, calls[-1].input, limits)
            if finding or (timed_out and (finding := self._first_confirmed(calls[-1:], limits))):
                return finding
            self._patience -= sum(o.seconds for o in actual) + timed_out * limits.roomier().seconds
            if overran or self._patience <= 0:
                self._unfinished = "the candidate is so much slower that its check was given up"
            start += len(actual)
        if not self._unfinished:
            self._largest = max(self._largest, batch.largest)
        return None

    def _first_confirmed(self, calls: list[Call], limits: Limits) -> Finding | None:
        for place, _ in self.sameness.differences(calls, limits):
            each, expected, actual = calls[place]
            # More room explains a call that ran out, and a stateful original a changed order.
            ran_out = actual.status in (Status.TIMED_OUT, Status.EXHAUSTED)
            inputs = [each] if ran_out else [call.input for call in calls[: place + 1]]
            if finding := self._investigation.confirm(inputs, limits):
                return finding
            if not ran_out and self._original.repeats(inputs, expected, limits):
                self._unfinished = "the candidate differed once, and not on the same calls again"
            if self._unfinished or self._original.obstacle:
                break
        return None

    def _far_too_slow(self, batch: Batch, slow: Input, limits: Limits) -> Finding | None:
        """A candidate that is slow on one large input may well never finish the largest."""
        if self._tried_largest or max(measures(slow.call), default=0) < _LARGE_MEASURE:
            return None
        self._tried_largest = True
        largest = sorted(batch.inputs, key=lambda each: max(measures(each.call), default=0))
        outcomes = self._runner.observe(largest[::-1][:_LARGEST_TRIED], limits).outcomes
        suspect = largest[-len(outcomes)]
        return self._investigation.confirm([suspect], limits)

    def _note(self, calls: list[Call], grown: dict[str, int]) -> None:
        self._count += len(calls)
        for each, _, actual in calls:
            if not self._arcs.issuperset(actual.arcs):
                self._arcs.update(actual.arcs)
                self._pioneers.append(each)
            if reached := actual.facts.get("reached"):
                self._broken_rule = f"it tries {reached[0]}, which the original does not"
                self._unfinished = f"the candidate tries {reached[0]}, which the sandbox refuses"
        for name, count in grown.items():
            if isinstance(count, int) and count > _HARMLESS_GROWTH and not self._evicts(name):
                self._broken_rule = (
                    f"{name} grows from call to call without bound; memoise inside the call, "
                    "or use functools.lru_cache with a maxsize"
                )

    def _evicts(self, name: str) -> bool:
        """Whether the code ever measures that variable, or takes anything out of it."""
        patterns = rf"\b(len\(|del )(\w+\.)*{name}\b|\b{name}\.(pop|clear)|\b{name} *[:=].*maxlen"
        return any(re.search(patterns, ast.unparse(used)) for used in self._code.used)

    def _directed(self) -> Iterator[Batch]:
        """Inputs for what is particular to this candidate: its constants, branches and sizes."""
        corpus = self._corpus
        own = with_matches(literals.from_code(self._code.used) - corpus.literals)
        random = Random(corpus.seed)
        if own != literals.Literals() or self._code.branch_coverage(self._arcs) < 1:
            yield self._varied(own | corpus.literals.thinned(random), random)
        for size in own.sizes[-_MOST_SWITCHES:]:
            sizes = [size, size + 1, 2 * size + 3][: 3 if size < 2**17 else 2]
            yield from map(
                self._traced, corpus.large.batches(sizes, own | corpus.literals, _SWITCH_CALL)
            )
        for _ in range(_DIRECTED_ROUNDS):
            if not self._has_unrun_changes():
                return
            yield self._varied(own | corpus.literals.thinned(random), random)

    def _varied(self, found: literals.Literals, random: Random) -> Batch:
        corpus, original = self._corpus, self._original
        variation = Variation(original.survey.domain, found, random)
        calls = corpus.variations(variation, self._pioneers, random)
        inputs = corpus.unseen(islice(calls, min(_DIRECTED_INPUTS, corpus.count)))
        inputs = [each for each in inputs if each.source not in self._tried]
        self._tried.update(each.source for each in inputs)
        explored = original.explore(sorted(inputs, key=lambda each: len(each.source)))
        self._original_arcs.update(arc for _, outcome in explored for arc in outcome.arcs)
        return original.settle(explored)

    def _has_unrun_changes(self) -> bool:
        unrun = [s for s in self._code.unrun(self._arcs) if s in self._added]
        unrun += [s for s in self._original.code.unrun(self._original_arcs) if s in self._removed]
        return bool(unrun)

    def _traced(self, batch: Batch) -> Batch:
        """A path for large inputs may come after a long loop, so trace further than usual."""
        self._original_arcs.update(arc for outcome in batch.expected for arc in outcome.arcs)
        if not self._code.unrun(self._arcs):
            return batch
        return replace(batch, limits=replace(batch.limits, trace=300_000))

    def conclusion(self) -> tuple[Verdict, str]:
        """The verdict where the search found no difference."""
        if self._broken_rule and self._bound_by_rules:
            return Verdict.INVALID, self._broken_rule
        if reason := baseline_obstacle(self._corpus) or self.sameness.doubt or self._thin():
            return Verdict.UNVERIFIED, reason
        return Verdict.SAME, f"no difference on {self._count:,} inputs"

    def _thin(self) -> str:
        original = self._original
        if self._unfinished:
            return self._unfinished
        if not self._code.body_ran(self._arcs):
            return "no call reached the candidate's body"
        sides = (
            ("candidate", self._code, self._runner, self._arcs, self._added),
            ("original", original.code, original.runner, self._original_arcs, self._removed),
        )
        for name, code, runner, arcs, changes in sides:
            for statement in unrun_changes(self._corpus, code, runner, arcs, changes):
                return (
                    f"no input ran line {statement.lines[0]} of the {name} "
                    f"(`{code.line(statement.lines[0])}`), which the patch changes; give an "
                    "--example that reaches it, or leave it out if nothing can"
                )
        return ""

    def evidence(self) -> Evidence:
        code, original = self._code, self._original
        unrun = [s.lines[0] for s in code.unrun(self._arcs) if code.is_certain(s)]
        notes = [f"line {line} never ran: {code.line(line)}" for line in unrun]
        return replace(
            baseline_evidence(self._corpus),
            inputs=self._count,
            branch_coverage=min(
                code.branch_coverage(self._arcs), original.code.branch_coverage(self._original_arcs)
            ),
            largest_input=self._largest,
            bit_identical=self.sameness.exact,
            notes=(*baseline_evidence(self._corpus).notes, *notes),
        )


def baseline_evidence(corpus: Corpus) -> Evidence:
    original = corpus.original
    assumed = "".join(f", assuming {text}" for text in original.criteria.assume)
    return Evidence(
        inputs=corpus.count,
        branch_coverage=original.code.branch_coverage(corpus.arcs),
        largest_input=corpus.largest,
        domain=original.survey.domain.describe() + assumed,
        allowed=original.criteria.allow,
        notes=tuple(
            f"at import, the module tried {what}" for what in original.twin.refused_at_import
        ),
    )
