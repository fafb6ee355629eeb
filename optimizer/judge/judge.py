"""The judge: takes the baseline once, then gives each patch a verdict."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Self

from optimizer.execution.outcome import Garbled
from optimizer.execution.runner import Runner
from optimizer.inputs.infer import literals
from optimizer.judge.baseline.corpus import Corpus
from optimizer.judge.baseline.original import Batch, Original
from optimizer.judge.baseline.sequences import Histories
from optimizer.judge.commands.review import Commands
from optimizer.judge.compare.allowances import Allowances
from optimizer.judge.compare.sameness import Sameness
from optimizer.judge.search.check import baseline_evidence, check
from optimizer.judge.search.counterexample import Investigation
from optimizer.judge.search.coverage import Code
from optimizer.judge.search.thinness import baseline_obstacle, shortfall
from optimizer.judge.types import Assessment, Baseline, Criteria, Profile, Verdict
from optimizer.source.analysis.names import parameters
from optimizer.source.analysis.syntax import find_definition, parse
from optimizer.source.types import Patch, Target
from optimizer.timing import scaling
from optimizer.timing.race import Mistimed, Race, Timing
from optimizer.timing.real_workload import RealWorkload
from optimizer.timing.ruling import rule, rule_on
from optimizer.timing.workloads import Workloads
from sandbox import LoadFailed, Sandbox

# The original's time for the one rung past a size at which the candidate switches path.
_SWITCH_SECONDS = 1.0
# Beyond the noise of a few runs of a whole command.
_SLOWER_COMMAND = 1.25


class Judge:
    def __init__(
        self,
        target: Target,
        sandbox: Sandbox,
        criteria: Criteria,
        on_stage: Callable[[str], None] = lambda stage: None,
        *,
        hash_seed: int = 0,
        commands: Commands | None = None,
    ) -> None:
        """Raises BadInput where the module, an example, an assumption or a command is at fault."""
        self._target = target
        self._sandbox = sandbox
        self._criteria = criteria
        self._allowances = Allowances.parse(criteria.allow)
        self._on_stage = on_stage
        self._confirming: Judge | None = None
        self._hash_seed = hash_seed
        self._stack = ExitStack()
        self._earlier: list[Batch] = []
        if criteria.tests or criteria.workload:
            on_stage("record")
        self._commands = commands or Commands(target, sandbox, criteria)
        with self._stack:
            if not _is_annotated(target):
                self._commands.find_tests(or_doctests=False)
            self._take_baseline()
            if self.baseline.shortfall and self._commands.find_tests(or_doctests=True):
                self._take_baseline()
            kept = self._stack.pop_all()
        self._stack.enter_context(kept)

    def _take_baseline(self) -> None:
        """Taken again, it keeps the inputs that it had."""
        target, criteria, commands = self._target, self._criteria, self._commands
        self._on_stage("inputs")
        self._original = Original(
            target, self._sandbox, criteria, self._stack, self._hash_seed, commands.examples
        )
        self._on_stage("baseline")
        self._corpus = corpus = Corpus(self._original, criteria.seed)
        commands.extend(corpus)
        self._earlier = corpus.include(self._earlier)
        self.baseline = Baseline(
            commands.noted(baseline_evidence(corpus)),
            self._sandbox.python_version,
            commands.obstacle() or baseline_obstacle(corpus),
            corpus.excerpt(),
            "" if commands.program else shortfall(corpus),
        )

    def add_inputs(self, generator: str) -> None:
        """Take the baseline again with the calls that this code makes. See `judge.generator`.

        It must come before any patch is judged, and before the profile.
        """
        self._on_stage("record")
        before = self._original, self._corpus, self.baseline
        if self._commands.add_generator(generator):
            self._take_baseline()
        if self._original.obstacle:
            self._commands.drop_generator()
            self._original, self._corpus, self.baseline = before

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def assess(self, patch: Patch, *, timing: bool = True) -> Assessment:
        assessment = self._assess(patch, timing)
        if self._commands.have_a_say:
            self._on_stage("commands")
        return self._commands.review(patch, assessment)

    def _assess(self, patch: Patch, timing: bool) -> Assessment:
        try:
            with self._loaded(patch) as candidate:
                self._on_stage("check")
                assessment = check(self._corpus, lambda: self._histories, patch, candidate)
                if assessment.verdict is Verdict.SAME and timing:
                    self._on_stage("time")
                    return self._time(assessment, patch, candidate)
                return assessment
        except LoadFailed as error:
            return Assessment(Verdict.INVALID, f"it cannot be imported: {error.message}")
        except Garbled:
            return Assessment(Verdict.INVALID, "it writes to the harness's own channel")

    def confirm(self, patch: Patch) -> Assessment:
        """Check and time again, on inputs that no prompt has shown and under another hash seed."""
        if self._confirming is None:
            criteria = replace(self._criteria, seed=self._criteria.seed + 1_000_003)
            fresh = Judge(
                self._target, self._sandbox, criteria, hash_seed=1, commands=self._commands
            )
            self._confirming = self._stack.enter_context(fresh)
            if not self._commands.program:
                fresh.workloads = Workloads(fresh._corpus, fixed=self.workloads.all)
        return self._confirming.detail(patch, self._confirming.assess(patch))

    def detail(self, patch: Patch, assessment: Assessment) -> Assessment:
        """Add the memory figures to a timed candidate's assessment, and the whole ladder or the
        whole command's time."""
        headline, program = assessment.speedup, self._commands.program
        if headline is None:
            return assessment
        workloads, original = self.workloads, self._original.runner
        if program:
            [timed] = workloads.all
            seconds = timed.rungs[-1].seconds
            headline = replace(headline, workload=timed.kind, original_seconds=seconds)
        else:
            timed = next(each for each in workloads.all if each.kind == headline.workload)
        ladders = [] if program else workloads.all
        gain = program.gain(patch) if program else None
        if gain and gain.candidate_seconds > _SLOWER_COMMAND * gain.original_seconds + 0.05:
            slower = gain.candidate_seconds / gain.original_seconds
            reason = f"`{gain.command}` as a whole takes {slower:.1f} times as long"
            assessment = replace(assessment, verdict=Verdict.NOT_FASTER, reason=reason)
        with self._loaded(patch) as candidate:
            return replace(
                assessment,
                scaling=tuple(scaling.scaling(workloads, w, original, candidate) for w in ladders),
                timed_call=self._original.show(workloads.input(timed.plan, headline.size)),
                memory=scaling.memory(workloads, headline, original, candidate),
                command=gain,
            )

    def profile(self, patch: Patch | None = None) -> Profile | None:
        """Where the original, or a patch that passed, spends its time."""
        workloads = self.workloads
        if not workloads.all:
            return None
        if patch is None:
            curves = [scaling.curve(workload) for workload in workloads.all]
            return scaling.profile(workloads, self._original.runner, self._original.code, curves)
        with self._loaded(patch) as candidate:
            curves = [scaling.measured_curve(workloads, w, candidate) for w in workloads.all]
            return scaling.profile(
                workloads, candidate, Code(patch.text, self._target.qualname), curves
            )

    @cached_property
    def workloads(self) -> Workloads:
        """Made when first needed, and from the original alone."""
        if program := self._commands.program:
            return RealWorkload(self._corpus, program.recording)
        return Workloads(self._corpus)

    @cached_property
    def _histories(self) -> Histories:
        return Histories(self._corpus)

    @contextmanager
    def _loaded(self, patch: Patch) -> Iterator[Runner]:
        with Runner(
            self._sandbox, self._target, patch, hash_seed=self._original.hash_seed
        ) as runner:
            yield runner

    def _time(self, same: Assessment, patch: Patch, candidate: Runner) -> Assessment:
        if obstacle := self._commands.obstacle():
            return replace(same, verdict=Verdict.UNVERIFIED, reason=obstacle)
        original, criteria = self._original, self._criteria
        sameness = Sameness(original, criteria.float_tolerance, self._allowances)
        race = Race(
            self.workloads,
            original.runner,
            original.twin,
            candidate,
            sameness,
            criteria.min_speedup,
        )
        try:
            if isinstance(self.workloads, RealWorkload):
                timing = self.workloads.race(race)
                return rule_on(same, [timing] if timing else [], criteria.min_speedup)
            return rule(
                same, race, self.workloads.all, self._past_switch(race, patch), criteria.min_speedup
            )
        except Mistimed as error:
            suspect = error.finding
            finding = Investigation(original, candidate, sameness).confirm(
                [error.input], suspect.limits
            )
            if finding is None and not suspect.call.actual.in_domain:
                return replace(same, verdict=Verdict.NOT_FASTER, reason=suspect.difference.reason)
            finding = finding or replace(suspect, script=original.show(error.input))
            reason, shown = finding.difference.reason, finding.counterexample
            return replace(same, verdict=Verdict.DIFFERENT, reason=reason, counterexample=shown)

    def _past_switch(self, race: Race, patch: Patch) -> list[Timing]:
        own = (
            literals.from_code(Code(patch.text, self._target.qualname).used) - self._corpus.literals
        )
        for workload in self.workloads.all[:1]:
            for size in [size * 5 // 4 for size in own.sizes if size >= workload.size][:1]:
                each = self.workloads.input(workload.plan, size)
                [cost] = self.workloads.costs(self._original.runner, [each], _SWITCH_SECONDS)
                if cost and cost < _SWITCH_SECONDS and (timing := race.run(workload, size, cost)):
                    return [timing]
        return []


def _is_annotated(target: Target) -> bool:
    given = parameters(find_definition(parse(target.text), target.qualname))
    return all(each.annotation or each.arg in ("self", "cls") for each in given)
