"""The scan: flags slow functions by measuring them, with no model."""

import math
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from optimizer.api.scoping import narrowed
from optimizer.api.settings import DEFAULTS, Settings, check_early, resolve, scan_table
from optimizer.api.workspace import sandbox_errors, sandbox_options
from optimizer.errors import BadInput, Unavailable
from optimizer.events import Ended, Listener, Selected
from optimizer.judge.types import Criteria
from optimizer.scan.types import KINDS, Examined, Kind, Scan, Skipped
from optimizer.source.project.roots import project_of
from optimizer.source.types import Project, Target
from sandbox import Options

if TYPE_CHECKING:
    from optimizer.execution.workers import Workers
    from optimizer.scan.commands.runs import Commands
    from optimizer.scan.functions.tasks import Task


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
# Of the time that is left, before the tests and the workload have their turn at all the others.
_FOR_MADE_INPUTS = 0.5
_STOPPED, _INTERRUPTED = "the scan stopped before its turn", "the scan was interrupted"
_COMMANDS = ("tests", "workload")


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


class Scanner:
    """One scan, whose result is left to the caller to announce."""

    def __init__(self, settings: Settings, options: ScanOptions, emit: Listener) -> None:
        self._began, self._date = time.monotonic(), time.time()
        self._settings, self._options, self._emit = settings, options, emit
        self._deadline = self._began + (settings.max_time or math.inf)
        self._from_project: dict[str, Any] = {}
        self._notes: dict[str, None] = {}
        self._examined: dict[str, Examined] = {}

    def scan(self, paths: Sequence[str | Path]) -> Scan:
        from optimizer.scan.changes import select_changed
        from optimizer.scan.commands.runs import Commands
        from optimizer.scan.findings import ranked, without_echoes
        from optimizer.scan.selection import LATE, require_python, select_suspects
        from optimizer.source.project.files import python_files

        options, paths = self._options, paths or ["."]
        project = project_of(Path(paths[0]))
        table = scan_table(project.root)
        self._notes |= dict.fromkeys(check_early(self._settings, project.root))
        fail_on = _kinds(options.fail_on or self._take(table, "fail-on"))
        named = python_files(paths, Path.cwd(), options.exclude)
        require_python(paths, named)
        admitted = partial(self._admitted, project, table)
        chosen = admitted(named)
        resolved = resolve(self._settings, project.root, Path.cwd())
        self._from_project |= {k: v for k, v in resolved.from_project.items() if k in _COMMANDS}
        branch = select_changed(named, project, options.since, admitted) if options.since else None
        until = max(self._deadline, time.monotonic() + _LEAST_READING_SECONDS)
        selection = branch.selection if branch else select_suspects(chosen, until)
        self._emit(Selected(selection.files, selection.functions, len(selection.tasks)))
        sandbox = sandbox_options(self._settings)
        with closing(Commands(project, sandbox, resolved.criteria, branch, self._deadline)) as run:
            stop = self._measure_all(selection.tasks, run)
        late = Examined("", obstacle=stop or LATE, noisy=True)
        labels = (task.target.label for task in selection.tasks)
        results = [self._examined.pop(each, replace(late, target=each)) for each in labels]
        suspected = [r for r, s in zip(results, selection.tasks, strict=True) if s.suspected]
        results += self._examined.values()
        unmeasured = [Skipped(each.target, each.obstacle) for each in results if each.obstacle]
        measured = [finding for each in results for finding in each.findings]
        regressed = {each.target for each in measured if each.kind == "regression"}
        return Scan(
            files=selection.files,
            functions=selection.functions,
            suspects=len(results),
            silenced=selection.silenced,
            measured=len(results) - len(unmeasured),
            cached=sum(each.cached for each in results),
            findings=ranked(without_echoes([*run.findings(chosen, regressed), *measured])),
            skipped=(*selection.skipped, *unmeasured),
            fail_on=fail_on,
            merge_base=branch.merge_base if branch else None,
            project_settings=self._from_project,
            notes=(*self._notes, *run.notes),
            interrupted=stop == _INTERRUPTED,
            seconds=time.monotonic() - self._began,
            inconclusive=stop == _STOPPED
            or run.has_failed
            or (bool(suspected) and all(each.obstacle for each in suspected))
            or len(selection.skipped) > len(selection.unread)
            or bool(branch and any(each.noisy for each in results)),
            unread=tuple(selection.unread),
        )

    def _measure_all(self, tasks: "Sequence[Task]", commands: "Commands") -> str:
        """Why it stopped early, if it did."""
        from optimizer.scan.commands.runs import DeadlinePassed

        try:
            with sandbox_errors():
                commands.profile()
                tasks = sorted(tasks, key=lambda t: (-commands.share_of(t.target), -t.promise))
                if commands.has_calls:
                    now = time.monotonic()
                    self._measure(tasks, now + (self._deadline - now) * _FOR_MADE_INPUTS)
                    done = {label for label, each in self._examined.items() if not each.obstacle}
                    self._keep(commands.in_place([t for t in tasks if t.target.label not in done]))
                left = [each for each in tasks if each.target.label not in self._examined]
                self._measure(left, self._deadline)
                self._keep(commands.regressions())
        except KeyboardInterrupt:
            return _INTERRUPTED
        except DeadlinePassed:
            self._notes["--max-time ran out during a command."] = None
            return _STOPPED
        except Unavailable as error:
            if not self._examined:
                raise
            self._notes[f"{error.message} {error.hint}".strip()] = None
            return _STOPPED
        return ""

    def _keep(self, results: Iterable[Examined]) -> None:
        for examined in results:
            earlier = self._examined.get(examined.target)
            # A script may be timed both by itself and in the workload.
            self._examined[examined.target] = earlier if earlier and earlier.findings else examined
            self._notes |= dict.fromkeys(examined.notes)
            self._emit(examined)

    def _admitted(
        self, project: Project, table: dict[str, tuple[str, ...]], files: Collection[Path]
    ) -> list[Path]:
        """Those that are in this shard, and not excluded."""
        from optimizer.scan.selection import in_shard, not_excluded

        if patterns := self._options.exclude:
            kept = not_excluded(files, patterns, Path.cwd().resolve())
        else:
            kept = not_excluded(files, self._take(table, "exclude"), project.root)
        return in_shard(kept, *self._options.shard)

    def _take(self, table: dict[str, tuple[str, ...]], key: str) -> tuple[str, ...]:
        if key in table:
            self._from_project[key] = table[key]
        return table.get(key, ())

    def _measure(self, tasks: "Sequence[Task]", deadline: float) -> None:
        from optimizer.scan.functions.cache import Cache
        from optimizer.scan.functions.measuring import measure

        options = self._options
        sandbox = replace(sandbox_options(self._settings), import_seconds=options.import_time)
        by_root: dict[Path, list[Task]] = {}
        for task in tasks:
            by_root.setdefault(task.target.project.root, []).append(task)
        for root, own in by_root.items():
            folder = options.cache_dir
            cache = Cache(folder, root, sandbox, self._date) if folder else None
            ready = (replace(each, criteria=self._criteria(each.target)) for each in own)
            with closing(self._workers(root, sandbox)) as workers:
                self._keep(measure(ready, workers, cache, deadline))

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


def _kinds(written: Sequence[str]) -> tuple[Kind, ...]:
    words = {word.strip() for each in written for word in each.split(",")} or {"any"}
    if unknown := sorted(words - {*KINDS, "any", "none"}):
        raise BadInput(
            f"{unknown[0]!r} is not a kind of finding to fail on.",
            f"Choose from {', '.join(KINDS)}, any and none.",
        )
    return tuple(kind for kind in KINDS if words & {kind, "any"})
