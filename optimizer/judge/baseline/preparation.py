"""Takes an entry point's baselines: one as with no options, and one for each source of real calls.

None replaces another, so that no option can weaken a check.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from optimizer.errors import Unimportable
from optimizer.execution.versions import Versions
from optimizer.judge.baseline import survey
from optimizer.judge.baseline.code import Code
from optimizer.judge.baseline.corpus import take_baseline
from optimizer.judge.baseline.original import Original
from optimizer.judge.baseline.recording import (
    LARGEST_IN_A_TEST,
    LARGEST_IN_A_WORKLOAD,
    Recorder,
    Recording,
)
from optimizer.judge.baseline.runners import Runners
from optimizer.judge.baseline.sufficiency import shortfall
from optimizer.judge.baseline.survey import Survey
from optimizer.judge.commands.discovery import django_setup, find_tests
from optimizer.judge.findings import Sides, TestsSeen
from optimizer.judge.scope import Scope
from optimizer.privacy.recorded import PICKLE
from optimizer.source.analysis.names import parameters
from optimizer.source.change.hunks.marking import marked
from optimizer.source.types import Target
from sandbox import LoadFailed
from sandbox.guest.protocol.calls import Addition

# Tests that nobody asked for are recorded for no longer, nor those that are known to make a call.
_FOUND_SECONDS, _CALLING_SECONDS = 10.0, 5.0


@dataclass(frozen=True)
class Prepared:
    declared: Survey
    runners: Runners
    originals: tuple[Original, ...] = ()  # the last has all the real calls
    found: Recording | None = None  # of the project's tests, where nobody named them
    tests: Recording | None = None
    workload: Recording | None = None
    generated: Recording | None = None
    timed_like: Original | None = None  # an earlier baseline, whose workloads it takes

    @property
    def recordings(self) -> list[Recording]:
        return [each for each in (self.workload, self.tests, self.found, self.generated) if each]

    def suiting(self, sides: Sides) -> tuple[Original, ...]:
        """The baselines whose inputs the candidate can take. A pickled object has the original's
        private attributes, and no constructor has given it the candidate's."""
        sources = [source or b"" for source in sides.candidate.files.values()]
        if not any(f".{name}".encode() in source for name in sides.private for source in sources):
            return self.originals
        return tuple(
            original
            for original in self.originals
            if not any(PICKLE.search(each.source) for each, _ in original.baseline.explored)
        )

    @property
    def notes(self) -> list[str]:
        found = [
            note for each in self.recordings if each is not self.generated for note in each.notes()
        ]
        if self.generated and (count := len(self.generated.calls)):
            found.append(f"the inputs include {count} from a generator that the model wrote")
        attempts = self.runners.marked.version.loaded.attempts
        return [*(f"at import, the module tried {what}" for what in attempts), *found]


def imports_of(scope: Scope, additions: Sequence[Addition] = ()) -> Versions:
    """A framework may need setting up before a plain import, as it does not in a command."""
    return Versions(scope.pool, f"{scope.criteria.setup}\n{django_setup(scope.project)}", additions)


def declare(
    scope: Scope,
    versions: Versions,
    target: Target,
    files: frozenset[str] = frozenset(),
    *,
    light: bool = False,
) -> Prepared:
    """With no baseline yet. `files` get marks, beside its own. Raises BadInput."""
    code = Code.of(target.project, scope.base, target.file, target.qualname)
    with_marks = marked(scope.project, scope.base, code.files | files)
    runners = Runners(versions, target, code, scope.base, with_marks)
    try:
        declared = survey.declared(target, code, runners.marked, scope.criteria, light=light)
    except LoadFailed as error:
        raise Unimportable(
            f"{target.label.partition('::')[0]} cannot be imported: {error.message}",
            "It is imported in the sandbox. --python names the interpreter with its packages.",
        ) from None
    return Prepared(declared, runners)


def prepare(scope: Scope, prepared: Prepared, seen: TestsSeen | None = None) -> Prepared:
    """Where the tests have been `seen`, only those that call it are recorded."""
    definition, criteria = prepared.declared.code.definition, scope.criteria
    is_annotated = all(
        each.annotation or each.arg in ("self", "cls") for each in parameters(definition)
    )
    if not is_annotated:
        prepared = _with_found_tests(scope, prepared, seen)
    prepared = with_baseline(scope, prepared)
    if is_annotated and shortfall(prepared.originals[0].baseline):
        prepared = _with_found_tests(scope, prepared, seen)
        prepared = with_baseline(scope, prepared) if prepared.found else prepared
    if not (criteria.tests or criteria.workload):
        return prepared
    scope.on_step("record")
    recorder = _recorder(scope, prepared)

    def of_tests() -> Recording | None:
        if seen and seen.command == criteria.tests:
            return prepared.found or _of_calling_tests(scope, prepared, seen)
        return recorder.record(scope.command(criteria.tests), LARGEST_IN_A_TEST)

    def of_workload() -> Recording:
        return recorder.record(scope.command(criteria.workload), LARGEST_IN_A_WORKLOAD)

    jobs = (criteria.tests, of_tests), (criteria.workload, of_workload)
    tests, workload = scope.pool.map(lambda job: job[1]() if job[0] else None, jobs)
    prepared = replace(
        prepared, tests=None if tests is prepared.found else tests, workload=workload
    )
    if any(each and each.calls for each in (prepared.tests, workload)):
        prepared = with_baseline(scope, prepared)
    return prepared


def with_generator(scope: Scope, prepared: Prepared, code: str) -> Prepared:
    """A generator that fails, or that leads the original astray, changes nothing."""
    scope.on_step("record")
    generated = _recorder(scope, prepared).record_generator(code, scope.criteria.setup)
    if not generated.calls:
        return prepared
    richer = with_baseline(scope, replace(prepared, generated=generated))
    return prepared if richer.originals[-1].baseline.doubt else richer


def afresh(scope: Scope, prepared: Prepared) -> Prepared:
    """The last baseline again, from the scope's own seed and under another hash seed."""
    declared = replace(prepared.declared, criteria=scope.criteria)
    runners = replace(prepared.runners, hash_seed=prepared.runners.hash_seed + 1)
    fresh = replace(prepared, declared=declared, runners=runners, originals=())
    return with_baseline(scope, replace(fresh, timed_like=prepared.originals[-1]))


def with_baseline(scope: Scope, prepared: Prepared) -> Prepared:
    scope.on_step("inputs")
    examples, unvaried = _recorder(scope, prepared).examples(prepared.recordings)
    runner = prepared.runners.marked
    completed = survey.completed(survey.typed(prepared.declared, runner, examples), runner)
    scope.on_step("baseline")
    baseline = take_baseline(prepared.runners, completed, unvaried)
    return replace(prepared, originals=(*prepared.originals, Original(prepared.runners, baseline)))


def _recorder(scope: Scope, prepared: Prepared) -> Recorder:
    declared = prepared.declared
    return Recorder(
        scope.pool, scope.base, declared.target, declared.domain, prepared.runners.exact
    )


def _with_found_tests(scope: Scope, prepared: Prepared, seen: TestsSeen | None) -> Prepared:
    target = prepared.declared.target
    if seen:
        found = _of_calling_tests(scope, prepared, seen)
    elif scope.criteria.find_tests and (
        command := find_tests(scope.project, [target.file], [target.qualname], scope.folder)
    ):
        scope.on_step("record")
        found = _recorder(scope, prepared).record(
            scope.command(command), LARGEST_IN_A_TEST, _FOUND_SECONDS
        )
    else:
        return prepared
    return replace(prepared, found=found) if found and found.count else prepared


def _of_calling_tests(scope: Scope, prepared: Prepared, seen: TestsSeen) -> Recording | None:
    target = prepared.declared.target
    if not (only := seen.calling.get(f"{target.file}::{target.qualname}")):
        return None
    return _recorder(scope, prepared).record(
        scope.command(seen.command), LARGEST_IN_A_TEST, _CALLING_SECONDS, only=only
    )
