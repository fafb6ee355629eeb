"""The ways of reaching a change, in the order in which they are tried, and the time for each."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from time import monotonic
from typing import NamedTuple

from optimizer.errors import BadInput
from optimizer.execution.commands import running_script, runs_script
from optimizer.judge.baseline.preparation import Prepared
from optimizer.judge.commands.discovery import find_tests
from optimizer.judge.commands.program import Program
from optimizer.judge.commands.suite import Suite
from optimizer.judge.commands.worlds import Worlds
from optimizer.judge.entry_points import EntryPoints
from optimizer.judge.findings import Examiner, Findings, Sides
from optimizer.judge.live.calls import LiveCalls
from optimizer.judge.scope import Scope
from optimizer.judge.types import Criteria
from optimizer.source.analysis.examples import EXAMPLES_SCRIPT
from optimizer.source.change.hunks.analysis import Analysis
from optimizer.source.change.hunks.hunk import Hunk

# The default for --search-time. A search ends sooner once it has nothing left to pursue.
_FUNCTION_SECONDS, _CHANGE_SECONDS = 25.0, 45.0
# A named function's own inputs may take this share of it. Each later turn has what they leave,
# and at least this part of its own share.
_NAMED_SHARE, _LEAST_SHARE = 0.7, 0.2
# Of each turn's time, in a brief examination.
_BRIEF_SHARE = 0.5
# For each mutant's replay.
_MUTANT_SECONDS = 3.0
# All mutants of values have this many times the time for the search. Once the verdict is settled,
# they only make the list of unjudged hunks more exact.
_MUTANT_SHARE, _SETTLED_SECONDS = 2.5, 8.0
_UNTRIED = "there was no time to try whether an outcome depends on the value in line {}"


class Turn(NamedTuple):
    examiner: Examiner
    seconds: float = 0.0  # for its search
    is_optional: bool = False  # nobody asked for it, so it is no error if its command fails
    is_costly: bool = False  # it may be left out once every hunk is judged


class Examiners:
    """Each keeps what it has learnt of the original from one candidate to the next."""

    def __init__(self, scope: Scope, stack: ExitStack) -> None:
        self._scope = scope
        self.entry_points = EntryPoints(scope, stack)
        pool, criteria = scope.pool, scope.criteria
        self.seconds = criteria.search_time or (
            _FUNCTION_SECONDS if scope.target else _CHANGE_SECONDS
        )
        self.program = cache(lambda text: Program(pool, scope.command(text), criteria))
        self._worlds = cache(lambda text: Worlds(pool, scope.command(text), criteria))
        self._live = cache(lambda text: LiveCalls(pool, scope.command(text), criteria))
        self._taken: list[Turn] = []  # by the latest candidate, which its mutants follow
        self._deadline = 0.0  # of the latest candidate's search
        self._suite = cache(lambda text, found: Suite(pool, scope.command(text), found=found))

    def examine(
        self,
        sides: Sides,
        analysis: Analysis,
        *,
        is_brief: bool = False,
        entry_points: EntryPoints | None = None,
    ) -> Findings:
        """All of them, until one has an objection.

        A brief examination searches only while a hunk is unjudged. `entry_points` take the place
        of its own.
        """
        findings, self._taken = Findings(), []
        self._deadline = monotonic() + self.seconds
        for turn in self._turns(sides, analysis, entry_points or self.entry_points):
            wanted = sides.wanted - findings.passed
            if turn.is_costly and not wanted and self._can_do_without(findings, sides, is_brief):
                continue
            self._taken.append(turn)
            seconds = self._allowed(turn.seconds, _LEAST_SHARE * turn.seconds)
            seconds *= _BRIEF_SHARE if is_brief else 1
            own = replace(sides, wanted=wanted, tests=findings.tests, is_brief=is_brief)
            findings |= self._take(turn._replace(seconds=seconds), own)
            if findings.objection:
                return findings
        removed = {
            path: names
            for path, names in analysis.removed.items()
            if names or not self._scope.target
        }
        return findings | self.entry_points.missing_names(sides, removed)

    def unjudged(self, hunks: Sequence[Hunk], sides: Sides, analysis: Analysis) -> list[Hunk]:
        """Those of which no mutant alters an outcome. Once one is left, the verdict is settled."""
        left = [hunk for hunk in hunks if not hunk.mutants]
        seconds = _SETTLED_SECONDS if left else _MUTANT_SHARE * self.seconds
        deadline = monotonic() + self._allowed(seconds, 0 if left else _MUTANT_SECONDS)
        untried = []
        listed = {hunk.location for hunk in left}
        for hunk in (hunk for hunk in hunks if hunk.mutants and hunk.location not in listed):
            if monotonic() > deadline:
                untried.append(replace(hunk, lack=_UNTRIED.format(hunk.location.line)))
            elif not self._alters_an_outcome(hunk, sides, analysis):
                left.append(hunk)
                deadline = min(deadline, monotonic() + _SETTLED_SECONDS)
        return [hunk for hunk in hunks if hunk in left] + untried

    def _allowed(self, seconds: float, least: float) -> float:
        """For a named function, all steps share the time of one search."""
        left = max(self._deadline - monotonic(), least)
        return min(seconds, left) if self._scope.target else seconds

    def _alters_an_outcome(self, hunk: Hunk, sides: Sides, analysis: Analysis) -> bool:
        """Whether one of the hunk's mutants does. One that does not even import shows nothing."""
        scope, path = self._scope, hunk.location.path
        version = sides.candidate if hunk.side == "candidate" else sides.original
        turns = [turn for turn in self._taken if not isinstance(turn.examiner, Suite)]
        for mutant in (version | each for each in hunk.mutants):
            scope.on_step(f"trying a mutant of {hunk.location}")
            trial = replace(sides, candidate=mutant, marked_candidate=mutant, mutant=True)
            trial = replace(trial, is_loaded=not hunk.is_local)
            if (
                path.endswith(".py")
                and not hunk.is_local
                and path not in analysis.scripts
                and not self.entry_points.imports(trial, path)
            ):
                continue
            if any(self._take(t._replace(seconds=_MUTANT_SECONDS), trial).objection for t in turns):
                return True
        return False

    def try_commands(self) -> None:
        """Raises BadInput where one that the user gave is at fault, before a candidate is made."""
        criteria, unchanged = self._scope.criteria, Sides(self._scope.base, self._scope.base)
        if criteria.workload:
            self._take(Turn(self.program(criteria.workload)), unchanged)
        if criteria.tests:
            self._take(Turn(self._suite(criteria.tests, False)), unchanged)

    def _can_do_without(self, findings: Findings, sides: Sides, is_brief: bool) -> bool:
        """A named function can, once it was called on all of its real calls that were kept."""
        if not (target := self._scope.target):
            return is_brief
        prepared = self.entry_points.prepared[target.label]
        return (
            isinstance(prepared, Prepared)
            and not findings.obstacles
            and prepared.suiting(sides) == prepared.originals
            and not any(each.lost for each in prepared.recordings)
        )

    def _take(self, turn: Turn, sides: Sides) -> Findings:
        try:
            return turn.examiner.examine(sides, turn.seconds, self._scope.on_step)
        except BadInput as error:
            if not turn.is_optional:
                raise
            return Findings(notes=(error.message.partition("\n")[0],))

    def _turns(self, sides: Sides, analysis: Analysis, entry_points: EntryPoints) -> list[Turn]:
        scope, criteria = self._scope, self._scope.criteria
        found = "" if criteria.tests else self._found_tests(sides, analysis)
        tests, workload = criteria.tests or found, criteria.workload
        share = self.seconds / (2 + 3 * bool(tests) + 3 * bool(workload))
        whole = [Turn(self.program(workload))] if workload else []
        live = [Turn(self._live(tests), 3 * share, bool(found), is_costly=True)] if tests else []
        calls = Turn(entry_points, _NAMED_SHARE * self.seconds if scope.target else 2 * share)
        scripts = [
            Turn(self.program(running_script(scope.project, path, scope.folder)), 0, True, True)
            for path in analysis.scripts
            if not runs_script(workload, scope.project, path)
        ]
        if scope.target:
            turns = [calls, *whole, *scripts, *live]
        else:
            # One run of a command is quicker than a baseline for each of many functions.
            turns = [*whole, *live, calls, *scripts]
        if workload:
            turns.append(Turn(self._worlds(workload), 2 * share, is_costly=True))
            turns.append(Turn(self._live(workload), share, is_costly=True))
        if criteria.tests:
            turns.append(Turn(self._suite(criteria.tests, False)))
        # Tests know nothing of what the user allows or assumes, so those unasked for then yield.
        is_lenient = (
            criteria.allow or criteria.assume or criteria.float_tolerance > Criteria.float_tolerance
        )
        if found and not is_lenient and not found.endswith(EXAMPLES_SCRIPT):
            turns.append(Turn(self._suite(found, True), is_optional=True))
        return turns

    def _found_tests(self, sides: Sides, analysis: Analysis) -> str:
        scope = self._scope
        if scope.target:
            prepared = self.entry_points.prepared[scope.target.label]
            return (
                prepared.found.command if isinstance(prepared, Prepared) and prepared.found else ""
            )
        if not scope.criteria.find_tests or not analysis.hunks:
            return ""
        paths = {hunk.location.path for hunk in analysis.hunks} | {
            t.file for t in sides.entry_points[:3]
        }
        return find_tests(
            scope.project, sorted(paths), [t.qualname for t in sides.entry_points], scope.folder
        )
