"""Hands a scan's findings to the main job, under one budget, and gives one patch."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from optimizer.api.application import apply_own
from optimizer.api.optimization import Optimizer
from optimizer.api.run import failure_of
from optimizer.api.scanning import SCAN_DEFAULTS, Scanner, ScanOptions
from optimizer.api.scoping import narrowed
from optimizer.api.settings import DEFAULTS, Settings, resolve
from optimizer.api.workspace import workspace_for
from optimizer.errors import BadInput, OptimizeError
from optimizer.events import Ended, Fixed, Listener, Optimization
from optimizer.judge.scope import Scope
from optimizer.judge.types import Criteria, Verdict
from optimizer.refine.types import Budget, Failure, StageChanged
from optimizer.scan.types import Finding, Skipped
from optimizer.source.change.diff import file_diff
from optimizer.source.target import find_target, shown_path
from optimizer.source.types import Change, Project, Target

_NOTHING = (
    "Nothing was flagged, so nothing was improved. Name a function, as in file.py::func, or give "
    "--workload with a command that runs the code.",
)


def fix(
    paths: Sequence[str | Path] = (),
    settings: Settings = DEFAULTS,
    options: ScanOptions = SCAN_DEFAULTS,
    *,
    apply: bool = False,
    on_event: Listener | None = None,
) -> Fixed:
    """Scan, then optimize what was flagged. `max_time`, where it is given, covers the scan too."""
    emit = on_event or (lambda event: None)
    scan = Scanner(settings, options, emit).scan(paths)
    seconds = settings.max_time - scan.seconds if settings.max_time else Budget.max_time
    repair = _Repair(settings, seconds, emit)
    interrupted = scan.interrupted or not repair.attempt(scan.findings)
    interrupted = interrupted or not repair.judge_together()
    diff = "".join(file_diff(shown_path(path), *both) for path, both in repair.files.items())
    patch = repair.save(diff) if diff else None
    applied = bool(apply and diff and not interrupted) and repair.apply()
    scanned = {field.name: getattr(scan, field.name) for field in fields(scan)}
    scanned.update(interrupted=interrupted, notes=scan.notes + (() if scan.findings else _NOTHING))
    result = Fixed(
        **scanned,
        fixes=tuple(repair.results),
        not_tried=tuple(repair.not_tried),
        error=repair.error,
        diff=diff,
        patch=patch,
        applied=applied,
    )
    emit(Ended(result))
    return result


@dataclass
class _Repair:
    """The last winner in a file holds the earlier ones, so the patch is what was judged."""

    settings: Settings
    seconds: float
    emit: Listener

    def __post_init__(self) -> None:
        self.results: list[Optimization] = []
        self.not_tried: list[Skipped] = []
        self.error: Failure | None = None
        self.files: dict[Path, tuple[bytes, bytes]] = {}  # as each was, and as it would be
        self._improved: list[Target] = []
        self._deadline = time.monotonic() + self.seconds
        self._optimizer = Optimizer(self.settings, self.emit)

    def attempt(self, findings: Sequence[Finding]) -> bool:
        """In the order of the time at stake. False where it was interrupted."""
        first: dict[str, Finding] = {}
        for finding in findings:
            first.setdefault(finding.target, finding)
        stop = ""
        for finding in first.values():
            if not (stop := stop or self._exhausted()):
                try:
                    stop = "interrupted" if self._optimize(finding).interrupted else ""
                    continue
                except KeyboardInterrupt:
                    stop = "interrupted"
                except OptimizeError as error:
                    self.error = failure_of(error)
                    if isinstance(error, BadInput):
                        self.not_tried.append(Skipped(finding.target, error.message))
                        continue
                    # A model that is out of reach would be so for the rest too.
                    stop = error.message
            self.not_tried.append(Skipped(finding.target, stop))
        return stop != "interrupted"

    def judge_together(self) -> bool:
        """Each winner saw the other files as they were. False where it was interrupted."""
        try:
            for root in dict.fromkeys(each.project.root for each in self._improved):
                own = [each for each in self._improved if each.project.root == root]
                if len({each.file for each in own}) > 1 and self.files:
                    self._require_same(root, own)
        except (KeyboardInterrupt, OptimizeError) as error:
            self.error, self.files = failure_of(error), {}
            return isinstance(error, OptimizeError)
        return True

    def _require_same(self, root: Path, own: Sequence[Target]) -> None:
        from optimizer.source.analysis.index import depends_on

        def criteria_of(target: Target) -> Criteria:
            return resolve(narrowed(self.settings, target), root, Path.cwd(), target).criteria

        base, change = (Change({t.file: self.files[t.path][side] for t in own}) for side in (0, 1))
        folders = (folder for each in own for folder in each.project.import_roots)
        project = Project(root, tuple(dict.fromkeys(folders)))
        self.emit(StageChanged("confirm"))
        criteria = resolve(self.settings, root, Path.cwd()).criteria
        with workspace_for(root, self.settings, None) as space:
            scope = Scope(
                space.pool, project, base, criteria, space.folder, criteria_of=criteria_of
            )
            found = space.judge(scope).assess(change, timing=False, final=True)
        are_apart = all(depends_on(each) & change.files.keys() <= {each.file} for each in own)
        # Then each hunk has been judged already, with all the code that it runs.
        if found.verdict is Verdict.SAME or (found.verdict is Verdict.UNVERIFIED and are_apart):
            return
        code = 3 if found.verdict is Verdict.UNVERIFIED else 1
        hint = "Apply one of them with `optimize apply RUN`, and scan again."
        message = f"Together, the rewrites are {found.verdict}: {found.reason}"
        self.error, self.files = Failure(message, hint, code), {}

    def save(self, diff: str) -> Path:
        from optimizer.record.writer import save_combined

        winners = [result.run_dir for result in self.results if result.best]
        return save_combined(self.settings.report_dir, diff, winners)

    def apply(self) -> bool:
        try:
            apply_own([result.run_dir for result in self.results if result.best])
        except BadInput as error:
            self.error = Failure(error.message, "The patch is kept, unapplied.", error.exit_code)
            return False
        return True

    def _optimize(self, finding: Finding) -> Optimization:
        from optimizer.record.layout import PATCHED

        target = find_target(finding.target)
        settings = narrowed(self._remaining(), target)
        if "--workload" not in finding.command:
            settings = replace(settings, workload="")
        result = self._optimizer.optimize_on_top(finding.target, settings=settings)
        self.results.append(result)
        if result.best:
            self._improved.append(target)
            before, _ = self.files.get(target.path, (target.source, b""))
            self.files[target.path] = before, (result.run_dir / PATCHED).read_bytes()
        return result

    def _remaining(self) -> Settings:
        cost, calls = self.settings.max_cost, self.settings.max_calls
        used = [result.usage for result in self.results]
        return replace(
            self.settings,
            max_time=self._deadline - time.monotonic(),
            max_cost=cost and cost - sum(each.cost_usd or 0.0 for each in used),
            max_calls=calls and calls - sum(each.calls for each in used),
        )

    def _exhausted(self) -> str:
        left = self._remaining()
        budgets = {"time": left.max_time, "cost": left.max_cost, "calls": left.max_calls}
        # A limit of no cost at all still lets a free model work.
        if self.settings.max_cost == 0:
            del budgets["cost"]
        spent = (name for name, value in budgets.items() if value is not None and value <= 0)
        return next((f"--max-{name} ran out before its turn" for name in spent), "")
