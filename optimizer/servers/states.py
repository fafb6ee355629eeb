"""Notices an edit between the start of a verdict and its delivery."""

from contextlib import suppress
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.source.project import git
from sandbox.staging.listing import list_project


class FileStates:
    def __init__(self, root: Path) -> None:
        self._root, self._files = root, list_project(root).files

    def first_edited(self) -> Path | None:
        """Of the code, and of what git does not ignore. A log that is being written is no edit."""
        names = {Path(each.name) for each in self._files ^ list_project(self._root).files}
        edited = {name for name in names if name.suffix == ".py"}
        if names - edited:
            with suppress(BadInput):
                edited |= names & {*map(Path, git.listed(self._root, "--cached", "--others"))}
        return self._root / min(edited) if edited else None
