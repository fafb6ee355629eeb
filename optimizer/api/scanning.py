"""The scan: flags slow functions by measuring them, with no model."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import closing
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from optimizer.api.scoping import narrowed
from optimizer.api.settings import DEFAULTS, Settings, check_early, resolve, scan_table, workload_of
from optimizer.api.workspace import sandbox_errors, sandbox_options
from optimizer.errors import BadInput, Unavailable
from optimizer.events import Ended, Listener, Selected
from optimizer.judge.types import Criteria
from optimizer.scan.types import KINDS, Examined, Finding, Kind, Scan, Skipped
from optimizer.source.project.roots import project_of
from optimizer.source.types import Change, Project, Target
from sandbox import Options

if TYPE_CHECKING:
    from optimizer.execution.commands import Command
    from optimizer.execution.pool import Pool
    from optimizer.execution.workers import Workers
    from optimizer.scan.selection import Selection
    from optimizer.scan.tasks import Task
    from optimizer.scan.workload import Profile

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True, kw_only=True)
class ScanOptions:
    """The options that only `optimize scan` has, under the same names."""

    since: str | None = None
    exclude: tuple[str, ...] = ()
    fail_on: tuple[str, ...] = ()  # kinds of finding, `any` or `none`
    shard: tuple[int, int] = (1, 1)
    jobs: int = 1
    scheduler: str | None = None  # the address of a Dask cluster's
    import_time: float = 20.0
    cache_dir: Path | None = Path(".optimize", "cache")  # None turns the cache off


SCAN_DEFAULTS = ScanOptions()

# However short --max-time is, this long goes to reading, so that the result names what was left.
_LEAST_READING_SECONDS = 3.0
_STOPPED = "the scan stopped before its turn"


def scan(
    paths: Sequence[str | Path] = (),
    settings: Settings = DEFAULTS,
    options: ScanOptions = SCAN_DEFAULTS,
    *,
    on_event: Listener | None = None,
) -> Scan:
    """Measure the suspect functions under `paths`, by default the working directory."""
    emit = on_event or (lambda event: None)
    result = Scanner(settings, options, emit).scan(paths)
    emit(Ended(result))
    return result


class _OutOfTime(Exception):
    pass


class Scanner:
    """One scan, whose result is left to the caller to announce."""

    def __init__(self, settings: Settings, options: ScanOptions, emit: Listener) -> None:
        self._began, self._date = time.monotonic(), time.time()
        self._settings, self._options, self._emit = settings, options, emit
        self._deadline = self._began + (settings.max_time or math.inf)
        self._from_project: dict[str, Any] = {}
        self._notes: dict[str, None] = {}
        self._examined: dict[str, Examined] = {}
        # The workload's profile, and that at the merge base.
        self._now: Profile | None = None
        self._then: Profile | None = None

    def scan(self, paths: Sequence[str | Path]) -> Scan:
        from optimizer.execution.commands import Command
        from optimizer.scan.changes import select_changed
        from optimizer.scan.findings import ranked, without_echoes
        from optimizer.scan.selection import LATE, select_suspects

        options, paths = self._options, paths or ["."]
        project = project_of(Path(paths[0]))
        table = scan_table(project.root)
        self._notes |= dict.fromkeys(check_early(self._settings, project.root))
        fail_on = _kinds(options.fail_on or self._take(table, "fail-on"))
        chosen = self._files(paths, project, table)
        workload = workload_of(self._settings, project.root)
        if workload and self._settings.workload is None:
            self._from_project["workload"] = (workload,)
        interrupted, late = False, LATE
        branch = select_changed(chosen, project, options.since) if options.since else None
        until = max(self._deadline, time.monotonic() + _LEAST_READING_SECONDS)
        selection = branch.selection if branch else select_suspects(chosen, until)
        self._emit(Selected(selection.files, selection.functions, len(selection.tasks)))
        try:
            with sandbox_errors():
                if workload:
                    self._profile(
                        Command(project, workload, Path.cwd()), branch.base if branch else None
                    )
                self._measure(selection)
        except KeyboardInterrupt:
            interrupted, late = True, "the scan was interrupted"
        except _OutOfTime:
            late, self._now = _STOPPED, None
            self._notes["--max-time ran out during the workload."] = None
        except Unavailable as error:
            if not self._examined:
                raise
            late = _STOPPED
            self._notes[f"{error.message} {error.hint}".strip()] = None
        labels = (task.target.label for task in selection.tasks)
        results = [self._examined.get(each) or Examined(each, (), late, True) for each in labels]
        unmeasured = [Skipped(each.target, each.obstacle) for each in results if each.obstacle]
        measured = [finding for each in results for finding in each.findings]
        regressed = {each.target for each in measured if each.kind == "regression"}
        hot = self._felt(chosen, selection.tasks, regressed)
        suspected = [r for r, s in zip(results, selection.tasks, strict=True) if s.suspected]
        return Scan(
            files=selection.files,
            functions=selection.functions,
            suspects=len(results),
            silenced=selection.silenced,
            measured=len(results) - len(unmeasured),
            cached=sum(each.cached for each in results),
            findings=ranked(without_echoes([*hot, *measured])),
            skipped=(*selection.skipped, *unmeasured),
            fail_on=fail_on,
            merge_base=branch.merge_base if branch else None,
            project_settings=self._from_project,
            notes=tuple(self._notes),
            interrupted=interrupted,
            seconds=time.monotonic() - self._began,
            inconclusive=(bool(suspected) and all(each.obstacle for each in suspected))
            or late is _STOPPED
            or len(selection.skipped) > len(selection.unread)
            or bool(branch and any(each.noisy for each in results)),
            unread=tuple(selection.unread),
        )

    def _files(
        self, paths: Sequence[str | Path], project: Project, table: dict[str, tuple[str, ...]]
    ) -> list[Path]:
        from optimizer.scan.selection import in_shard, not_excluded, require_python
        from optimizer.source.project.files import python_files

        files = python_files(paths, self._options.exclude)
        require_python(paths, files)
        if not self._options.exclude:
            files = not_excluded(files, self._take(table, "exclude"), project.root)
        return in_shard(files, *self._options.shard)

    def _take(self, table: dict[str, tuple[str, ...]], key: str) -> tuple[str, ...]:
        if key in table:
            self._from_project[key] = table[key]
        return table.get(key, ())

    def _measure(self, selection: "Selection") -> None:
        from optimizer.scan.cache import Cache
        from optimizer.scan.measuring import measure

        options = self._options
        sandbox = replace(sandbox_options(self._settings), import_seconds=options.import_time)
        by_root: dict[Path, list[Task]] = {}
        for task in sorted(selection.tasks, key=self._worth, reverse=True):
            by_root.setdefault(task.target.project.root, []).append(task)
        for root, tasks in by_root.items():
            folder = options.cache_dir
            cache = Cache(folder, root, sandbox, self._date) if folder else None
            ready = (replace(each, criteria=self._criteria(each.target)) for each in tasks)
            with closing(self._workers(root, sandbox)) as workers:
                for examined in measure(ready, workers, cache, self._deadline):
                    self._examined[examined.target] = examined
                    self._notes |= dict.fromkeys(examined.notes)
                    self._emit(examined)

    def _worth(self, task: "Task") -> tuple[float, float]:
        return self._now.share_of(task.target) if self._now else 0.0, task.promise

    def _workers(self, root: Path, sandbox: Options) -> "Workers":
        from optimizer.execution.workers import LocalWorkers

        if not self._options.scheduler:
            return LocalWorkers(root, sandbox, self._options.jobs)
        if not find_spec("distributed"):
            raise BadInput(
                "--scheduler needs Dask, which is not installed.",
                "Install the `cluster` extra: pip install 'grounded-optimizer[cluster]'.",
            )
        from optimizer.execution.cluster.client import ClusterWorkers

        return ClusterWorkers(self._options.scheduler, root, sandbox)

    def _criteria(self, target: Target) -> Criteria:
        resolved = resolve(
            narrowed(self._settings, target), target.project.root, Path.cwd(), target
        )
        self._notes |= dict.fromkeys(resolved.notes)
        for key in ("example", "assume"):
            if isinstance(values := resolved.from_project.get(key), tuple):
                self._from_project[key] = (
                    *dict.fromkeys(self._from_project.get(key, ()) + values),
                )
        return replace(resolved.criteria, tests="", workload="")

    def _profile(self, command: "Command", base: Change | None) -> None:
        from optimizer.scan.workload import Profile

        root = command.project.root
        self._now = self._run_here(root, Profile.of, (command, Change()))
        try:
            self._then = self._run_here(root, Profile.of, (command, base)) if base else None
        except BadInput:
            self._notes[
                "The workload fails at the merge base, so only new or slower code counts."
            ] = None

    def _felt(
        self, files: Sequence[Path], tasks: "Sequence[Task]", regressed: set[str]
    ) -> list[Finding]:
        """The workload's findings in these files. For a branch, only what it has made worse."""
        from optimizer.scan.workload import news

        if not self._now:
            return []
        costs, wanted = self._now.costs(), {file.resolve() for file in files}
        new = (
            news(costs, self._then.costs() if self._then else None, tasks)
            if self._options.since
            else costs
        )
        return [
            finding
            for key, cost in costs.items()
            if (finding := cost.finding) and finding.path.resolve() in wanted
            if key in new or finding.target in regressed
        ]

    def _run_here(self, root: Path, work: "Callable[[T, Pool], R]", order: T) -> R:
        """A command of the user's, which no cluster gets."""
        from optimizer.execution.workers import LocalWorkers

        with closing(LocalWorkers(root, sandbox_options(self._settings), 1)) as workers:
            future = workers.submit(work, order)
            left = min(self._deadline - time.monotonic(), threading.TIMEOUT_MAX)
            if not wait([future], left).done:
                raise _OutOfTime
            return future.result()


def _kinds(written: Sequence[str]) -> tuple[Kind, ...]:
    words = {word.strip() for each in written for word in each.split(",")} or {"any"}
    if unknown := sorted(words - {*KINDS, "any", "none"}):
        raise BadInput(
            f"{unknown[0]!r} is not a kind of finding to fail on.",
            f"Choose from {', '.join(KINDS)}, any and none.",
        )
    return tuple(kind for kind in KINDS if words & {kind, "any"})
