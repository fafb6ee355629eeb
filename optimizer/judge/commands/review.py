"""What the project's own commands add to a judgement: real calls, and a last word on a patch."""

from dataclasses import replace
from itertools import islice

from optimizer.execution.outcome import Status
from optimizer.execution.runner import Input, Limits, Runner
from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import Node
from optimizer.inputs.rendering import for_guest
from optimizer.judge.baseline.corpus import Corpus
from optimizer.judge.baseline.generator import record_generator, within_annotations
from optimizer.judge.baseline.large import LARGE_DRAIN
from optimizer.judge.baseline.original import Batch
from optimizer.judge.baseline.recording import RealCall, Recording
from optimizer.judge.baseline.survey import LONGEST_CALL
from optimizer.judge.commands.recorded_program import Program
from optimizer.judge.commands.recorded_suite import Suite, found_suite
from optimizer.judge.types import Assessment, Criteria, Evidence, Objection, Verdict
from optimizer.source.project.suites import likely_tests
from optimizer.source.types import Patch, Target
from sandbox import Sandbox

# A call that is slower or longer than this is checked as it is, and not varied.
_VARIED_SECONDS, _VARIED_CHARACTERS = 0.01, 12_000
# Where no call is that small, one of this length still shows what the parameters take.
_LONGEST_EXAMPLE = 200_000
_MOST_LIKENESSES, _LIKENESS_SECONDS = 12, 0.25


class Commands:
    """`--tests` and `--workload`, each run once to record the original. Either may be absent."""

    def __init__(self, target: Target, sandbox: Sandbox, criteria: Criteria) -> None:
        self._suite = Suite(target, sandbox, criteria.tests) if criteria.tests else None
        self.program = Program(target, sandbox, criteria.workload) if criteria.workload else None
        self._target, self._sandbox = target, sandbox
        self._may_find = criteria.find_tests and not (criteria.tests or criteria.workload)
        # Tests know nothing of what the user allows or assumes, so those unasked for then yield.
        loose = criteria.float_tolerance > Criteria.float_tolerance
        self._lenient = bool(criteria.allow or criteria.assume or loose)
        self._not_found = ""
        self._found: Suite | None = None
        self._generated: Recording | None = None
        self._large: list[RealCall] = []
        self._last_words: dict[bytes, Objection | str] = {}

    @property
    def _given(self) -> list[Program | Suite]:
        return [each for each in (self.program, self._suite or self._found) if each]

    @property
    def have_a_say(self) -> bool:
        return bool(self._suite or self.program)

    def find_tests(self, *, or_doctests: bool) -> bool:
        """Look for tests that call the target, once, where the user has named no command."""
        files = likely_tests(self._target) if self._may_find else []
        if not self._may_find or not (files or or_doctests):
            return False
        self._may_find = False
        found = found_suite(self._target, self._sandbox, files)
        if isinstance(found, str):
            self._not_found = found
            return False
        self._found = found
        if files and not self._lenient:
            self._suite = found
        return True

    def drop_generator(self) -> None:
        self._generated = None

    def add_generator(self, code: str) -> bool:
        recording = record_generator(self._target, self._sandbox, code)
        self._generated = recording if recording.count else None
        return self._generated is not None

    def examples(self, domain: Domain, runner: Runner) -> list[Node]:
        """The calls that can be varied and grown."""
        for each in self._given:
            each.recording.replay(domain, runner)
        small: list[Node] = []
        self._large = []
        calls = [real for each in self._given for real in each.recording.calls]
        if generated := self._generated:
            generated.replay(domain, runner)
            generated.calls = [c for c in generated.calls if within_annotations(domain, c.call)]
            calls += generated.calls
        for real in calls:
            length = len(for_guest(domain, real.call))
            if real.seconds > _VARIED_SECONDS or length > _VARIED_CHARACTERS:
                self._large.append(real)
            else:
                small.append(real.call)
        likenesses = (real.likeness for real in calls if real.likeness and real.returned)
        short = (c for c in likenesses if len(for_guest(domain, c)) <= _VARIED_CHARACTERS)
        small += (c for c in islice(short, _MOST_LIKENESSES) if _returns_soon(domain, runner, c))
        quickest = [real.call for real in sorted(self._large, key=lambda real: real.seconds)]
        return small or [c for c in quickest if len(for_guest(domain, c)) < _LONGEST_EXAMPLE][:2]

    def extend(self, corpus: Corpus) -> None:
        """Add the calls that were too large to be examples."""
        original, limits = corpus.original, Limits(LONGEST_CALL, drain=LARGE_DRAIN)
        inputs = sorted(corpus.unseen(r.call for r in self._large), key=lambda i: len(i.source))
        if explored := original.explore(inputs, limits):
            outcomes = [outcome for _, outcome in explored]
            corpus.batches.append(Batch([each for each, _ in explored], outcomes, limits))
            corpus.arcs.update(arc for outcome in outcomes for arc in outcome.arcs)

    def obstacle(self) -> str:
        if not self.program or any(real.returned for real in self.program.recording.calls):
            return ""
        causes = "; ".join(self.program.recording.notes())
        return f"there is no call to time: {causes}; --workload '' times generated inputs"

    def noted(self, evidence: Evidence) -> Evidence:
        notes = [note for each in self._given for note in each.notes()]
        notes += filter(None, [self._not_found])
        if self._generated and (count := len(self._generated.calls)):
            notes.append(f"the inputs include {count} from a generator that the model wrote")
        return replace(evidence, notes=(*evidence.notes, *notes))

    def review(self, patch: Patch, assessment: Assessment) -> Assessment:
        """Run the commands with a patch in which the inputs showed no fault."""
        assessment = replace(assessment, evidence=self.noted(assessment.evidence))
        if not self.have_a_say or assessment.verdict in (Verdict.DIFFERENT, Verdict.INVALID):
            return assessment
        if patch.source not in self._last_words:
            objection = self._suite.objection(patch) if self._suite else None
            self._last_words[patch.source] = objection or (
                self.program.compare(patch) if self.program else ""
            )
        word, evidence = self._last_words[patch.source], assessment.evidence
        if isinstance(word, Objection):
            reason = word.reason + " (--tests '' leaves the project's tests out)" * bool(
                self._found
            )
            return Assessment(Verdict.DIFFERENT, reason, word.counterexample, evidence=evidence)
        notes = (*evidence.notes, word) if word else evidence.notes
        return replace(assessment, evidence=replace(evidence, notes=notes))


def _returns_soon(domain: Domain, runner: Runner, likeness: Node) -> bool:
    """No command made this call, so it may well never end."""
    each = Input(likeness, for_guest(domain, likeness))
    [outcome] = runner.observe([each], Limits(_LIKENESS_SECONDS, trace=0)).outcomes
    return outcome.status is Status.RETURNED
