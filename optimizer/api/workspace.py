"""One project with its sandboxes, and the judges that are warm in them."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from optimizer.api.settings import DEFAULTS, Settings
from optimizer.errors import BadInput, Unavailable
from optimizer.execution.pool import Pool
from optimizer.judge.scope import Scope
from optimizer.source.project.packages import used_packages
from optimizer.source.project.roots import imports_by_file
from sandbox import BadInterpreter, Options, SandboxError

if TYPE_CHECKING:
    from optimizer.judge.judge import Judge

# Each holds its baselines in memory, and a few processes in each sandbox.
_KEPT_JUDGES = 4


class Workspace:
    """The jobs of `optimizer.api` take one, so that a caller with many pays only once for the
    sandboxes and for each baseline. It serves one job at a time."""

    def __init__(
        self,
        root: Path,
        settings: Settings = DEFAULTS,
        folder: Path | None = None,
        *,
        confined: bool = False,
    ) -> None:
        """Of the `settings`, those of the sandbox hold for good. Commands run in `folder`, which is
        by default the working directory. The sandboxes start in the background. If `confined`, a
        job is refused where its project, or a link that has changed, reaches outside `root`."""
        self.root, self.folder = root.resolve(), (folder or Path.cwd()).resolve()
        self.copied_at = time.time_ns()
        self.pool = Pool(self.root, sandbox_options(settings))
        self._boundary = self.root if confined else None
        # A repository may hold several projects. The last that was asked for stays warm too.
        self._other: Workspace | None = None
        self._judges: dict[Scope, Judge] = {}
        self._on_step: Callable[[str], None] = lambda step: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def judge(self, scope: Scope) -> "Judge":
        """The same one for the same original and criteria."""
        # Slow to import, and the sandboxes start meanwhile.
        from optimizer.judge.judge import Judge

        for path in scope.base.files:
            self.admit(scope.project.root / path)
        self._on_step = scope.on_step
        found = self._judges.pop(scope, None)
        self._judges[scope] = found or Judge(
            replace(scope, on_step=lambda step: self._on_step(step))
        )
        if len(self._judges) > _KEPT_JUDGES:
            self._judges.pop(next(iter(self._judges))).close()
        return self._judges[scope]

    def refresh(self) -> set[Path]:
        """Take in the edits since the last time, and go on after `cancel`. Gives what changed."""
        self.pool.resume()
        self.copied_at = time.time_ns()
        if edited := self.pool.refresh():
            imports_by_file.cache_clear()
            used_packages.cache_clear()
        for scope in list(self._judges):
            # Its original is its own bytes over the tree, so edits beneath those leave it as it is.
            beneath = {self.root / path for path in scope.base.files if path != "pyproject.toml"}
            if not edited <= beneath:
                self._judges.pop(scope).close()
        return edited | (self._other.refresh() if self._other else set())

    def for_project(self, root: Path, settings: Settings) -> "Workspace":
        """This one, or one for another project, in which commands run in the same folder."""
        if root == self.root:
            return self
        self.admit(root)
        wanted = root, sandbox_options(settings)
        if self._other and (self._other.root, self._other.pool.options) != wanted:
            self._other.close()
            self._other = None
        self._other = self._other or Workspace(root, settings, self.folder)
        self._other._boundary = self._boundary
        return self._other

    def cancel(self) -> None:
        """From any thread. The job under way raises `sandbox.Cancelled`."""
        self.pool.cancel()
        if other := self._other:
            other.cancel()

    def close(self) -> None:
        self.forget()
        self.pool.close()
        if self._other:
            self._other.close()

    def admit(self, path: Path) -> None:
        """Raises BadInput for one that a confined workspace may not read."""
        real = Path(os.path.realpath(path))
        if self._boundary and not real.is_relative_to(self._boundary):
            raise BadInput(
                f"This needs {real}, and only {self._boundary} may be read.",
                "Start in a folder that holds both, or set aside the changes that lead outside.",
            )

    def forget(self) -> None:
        """Drop the baselines."""
        while self._judges:
            self._judges.popitem()[1].close()


@contextmanager
def workspace_for(root: Path, settings: Settings, given: Workspace | None) -> Iterator[Workspace]:
    """The given one, brought up to date, or else one for this job alone."""
    with sandbox_errors():
        if given is None:
            with Workspace(root, settings) as fresh:
                yield fresh
            return
        space = given.for_project(root, settings)
        space.refresh()
        try:
            yield space
        except BaseException:
            # A baseline may be half made.
            space.forget()
            raise


def sandbox_options(settings: Settings) -> Options:
    env = {}
    for each in settings.env:
        name, has_value, value = each.partition("=")
        if not name.isidentifier() or not (has_value or name in os.environ):
            problem = "is not set" if name.isidentifier() else "is no name for a variable"
            raise BadInput(f"--env: {name!r} {problem}.", "Give NAME=VALUE, or a variable's NAME.")
        env[name] = value if has_value else os.environ[name]
    return Options(engine=settings.sandbox, python=settings.python, image=settings.image, env=env)


@contextmanager
def sandbox_errors() -> Iterator[None]:
    try:
        yield
    except SandboxError as error:
        kind = BadInput if isinstance(error, BadInterpreter) else Unavailable
        raise kind(error.message, error.hint) from error
