"""What a branch started from, as a change to the working tree."""

from pathlib import Path

from optimizer.source.project import git
from optimizer.source.types import Change


def base_of(ref: str, root: Path) -> tuple[str, Change]:
    """The merge base of `ref` and HEAD, as a change to the working tree under `root`. Untracked
    files count as new."""
    top = git.top_folder(root)
    commit = git.merge_base(top, ref)
    differing = git.differing(top, commit)
    inside = {name: old for name, old in differing.items() if (top / name).is_relative_to(root)}
    return commit, Change(
        {(top / n).relative_to(root).as_posix(): old for n, old in inside.items()}
    )
