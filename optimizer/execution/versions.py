"""Imported versions of the project. Each is loaded in whichever sandboxes come to run its jobs."""

from collections.abc import Sequence
from typing import Self

import sandbox
from optimizer.execution.pool import Pool
from optimizer.source.types import Change, Project
from sandbox import JobResult, Sandbox
from sandbox.guest.protocol import codec
from sandbox.guest.protocol.calls import Addition, Job, Limits, Load, Loaded

# Wall time beyond the processor limit, for a busy machine and for our own work on a large value.
_SPARE_SECONDS = 3.0


class PooledVersion:
    """Any use of it raises LoadFailed where the module cannot be imported."""

    def __init__(self, pool: Pool, order: Load, hash_seed: int) -> None:
        self._pool, self._order, self._hash_seed = pool, order, hash_seed
        self._copies: dict[Sandbox, sandbox.Version] = {}

    @property
    def loaded(self) -> Loaded:
        if not self._copies:
            with self._pool.sandbox() as box:
                self._copy_in(box)
        return codec.decode([*self._copies.values()][0].answer, Loaded)  # noqa: RUF015

    def run(self, job: Job, limits: Limits) -> JobResult:
        with self._pool.sandbox(preferred=[*self._copies]) as box:
            stall = limits.seconds * 3 + _SPARE_SECONDS
            return self._copy_in(box).run(job, stall=stall, memory=limits.memory)

    def close(self) -> None:
        while self._copies:
            self._copies.popitem()[1].close()

    def _copy_in(self, box: Sandbox) -> sandbox.Version:
        if box not in self._copies:
            self._copies[box] = box.load(self._order, hash_seed=self._hash_seed)
        return self._copies[box]


class Versions:
    """Hands out one version for each distinct request, and closes them all together."""

    def __init__(self, pool: Pool, setup: str = "", additions: Sequence[Addition] = ()) -> None:
        self.pool = pool
        self._setup, self._additions = setup, list(additions)
        self._open: dict[tuple[object, ...], PooledVersion] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for version in self._open.values():
            version.close()

    def keep_only(self, count: int) -> None:
        """Closes all but the latest."""
        for key in [*self._open][:-count]:
            self._open.pop(key).close()

    def of(
        self,
        project: Project,
        change: Change,
        path: str,
        module: str,
        *,
        hash_seed: int = 0,
        watched: bool = False,
        copy: int = 0,
    ) -> PooledVersion:
        """`watched` notes what the import tries, and is not for timing. Each `copy` is an import
        of its own."""
        key = change, path, hash_seed, watched, copy
        if key not in self._open:
            is_async = b"async " in (change.read(project, path) or b"")
            roots, files = list(project.import_roots), dict(change.files)
            order = Load(
                module, path, roots, files, self._additions, self._setup, is_async, watched
            )
            self._open.setdefault(key, PooledVersion(self.pool, order, hash_seed))
        return self._open[key]
