"""Gets each subject measured: from the cache, or by a few workers, until time runs out."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Self

from optimizer.errors import BadInput, OptimizeError, Unavailable
from optimizer.execution.outcome import Garbled
from optimizer.judge.types import Criteria
from optimizer.scan.cache import Cache
from optimizer.scan.selection import Subject
from optimizer.scan.turns import Turns
from optimizer.scan.types import Examined
from optimizer.source.types import Target
from sandbox import LoadFailed, Options, Sandbox, SandboxError, Version
from sandbox.startup import Startup

# Room for a project and for its merge base.
_OPEN_SANDBOXES = 2
_TOO_DEEP = "its code or its input is nested too deeply"


class _Impatient(Sandbox):
    """A scan imports hundreds of modules, so it has a limit of its own on each."""

    def __init__(self, root: Path, options: Options, import_seconds: float) -> None:
        super().__init__(Startup(root, options))
        self._import_seconds = import_seconds
        self.load_failed = False

    def load(self, spec: dict[str, Any], *, hash_seed: int = 0, timeout: float = 60) -> Version:
        try:
            return super().load(spec, hash_seed=hash_seed, timeout=self._import_seconds)
        except LoadFailed:
            self.load_failed = True
            raise


class Crew:
    """Closing it ends whatever its workers are running."""

    def __init__(
        self,
        options: Options,
        criteria: Callable[[Target], Criteria],
        cache: Cache | None,
        *,
        jobs: int,
        import_seconds: float,
    ) -> None:
        self._options, self._criteria, self._cache = options, criteria, cache
        self._jobs, self._import_seconds = jobs, import_seconds
        self._turns = Turns()
        self._lock = threading.Lock()
        self._open: dict[int, dict[Path, _Impatient]] = {}
        self._closed = False
        self._unimportable: dict[Path, str] = {}
        self.notes: dict[str, None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._closed = True
            for sandboxes in self._open.values():
                for sandbox in sandboxes.values():
                    sandbox.close()

    def examine(self, subjects: Sequence[Subject], deadline: float | None) -> Iterator[Examined]:
        """In no fixed order. It ends early at the deadline, a time on the monotonic clock."""
        waiting: deque[tuple[Subject, Criteria, str]] = deque()
        for subject in subjects:
            criteria = self._criteria(subject.target)
            try:
                key = self._cache.key(subject, criteria) if self._cache else ""
            except RecursionError:
                yield Examined(subject.target.label, obstacle=_TOO_DEEP)
                continue
            if self._cache and (known := self._cache.read(key, subject.target)):
                yield known
            else:
                waiting.append((subject, criteria, key))
        count = len(waiting)
        results: SimpleQueue[Examined | BaseException] = SimpleQueue()
        for _ in range(min(self._jobs, count)):
            threading.Thread(target=self._work, args=(waiting, results), daemon=True).start()
        with suppress(Empty):
            for _ in range(count):
                result = results.get(timeout=deadline and max(0, deadline - time.monotonic()))
                if isinstance(result, BaseException):
                    raise result
                yield result

    def _work(
        self,
        waiting: deque[tuple[Subject, Criteria, str]],
        results: SimpleQueue[Examined | BaseException],
    ) -> None:
        try:
            while True:
                with self._lock:
                    if self._closed or not waiting:
                        return
                    task = waiting.popleft()
                results.put(self._measure(*task))
        except BaseException as error:
            # Whatever it is, it belongs to the thread that is waiting.
            results.put(error)

    def _measure(self, subject: Subject, criteria: Criteria, key: str) -> Examined:
        target = subject.target
        if target.path in self._unimportable:
            return Examined(target.label, obstacle=self._unimportable[target.path], noisy=True)
        trees = [self._sandbox(each.project.root) for each in (target, subject.before) if each]
        for each in trees:
            each.load_failed = False
        sandbox = trees[0]
        # Hypothesis is slow to import, and a scan that the cache answers has no use for it.
        from optimizer.scan.examination import examine

        try:
            examined = examine(subject, criteria, self._sandbox, self._turns)
        except Garbled:
            examined = Examined(target.label, obstacle="it writes to the harness's own channel")
        except RecursionError:
            examined = Examined(target.label, obstacle=_TOO_DEEP)
        except OptimizeError as error:
            examined = Examined(
                target.label, obstacle=error.message, noisy=isinstance(error, Unavailable)
            )
            if isinstance(error, BadInput) and sandbox.load_failed:
                self._unimportable[target.path] = error.message
        self.notes |= dict.fromkeys(sandbox.notes)
        # What mends an import, such as a data file or more time, is in no key.
        examined = replace(examined, noisy=examined.noisy or sandbox.load_failed)
        lasting = not (examined.noisy or any(each.load_failed for each in trees))
        if self._cache and not self._closed and lasting:
            self._cache.write(key, target, examined)
        return examined

    def _sandbox(self, root: Path) -> _Impatient:
        """The calling worker's own, since one sandbox runs one job at a time."""
        with self._lock:
            if self._closed:
                raise SandboxError("the scan has ended")
            own = self._open.setdefault(threading.get_ident(), {})
            # Put last, as the most recently used.
            kept = own.pop(root, None)
            own[root] = kept or _Impatient(root, self._options, self._import_seconds)
            if len(own) > _OPEN_SANDBOXES:
                own.pop(next(iter(own))).close()
            return own[root]
