"""Commits a recorded patch with its evidence on a new branch, and opens a pull request."""

import re
from collections.abc import Sequence
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.record.applying import Changed, pending_edits
from optimizer.record.basis import RecordedPatch
from optimizer.record.layout import BASIS, PULL_REQUEST
from optimizer.source.change.apply import digest, file_digest
from optimizer.source.project.branch import Repository

# GitHub takes 65,536 characters for the body of a pull request.
MAX_BODY_CHARS = 65_000
# The commit shows its own diff, and `git am` would take one in the message for the patch.
_DIFF = re.compile(r"^(`{3,})diff\n.*?^\1\n+", re.M | re.S)


def commit_patches(
    patches: Sequence[RecordedPatch], branch: str, *, pr: bool
) -> tuple[str, str | None]:
    """Gives the commit, and the pull request's address."""
    repository = Repository(patches[0].run.path)
    edited = {path for patch in patches for path in patch.edits}

    def committed_digest(path: Path) -> str | None:
        # Otherwise a patch to an ignored file would commit all of it.
        if path in edited and not repository.has(path):
            return None
        return file_digest(path) if repository.as_on_disk(path) else digest(repository.read(path))

    # The verdict must hold for what the branch has, which is HEAD and none of the user's edits.
    try:
        edits = pending_edits(patches, committed_digest)
    except Changed as changed:
        raise BadInput(
            f"HEAD does not have {changed.path} as it was judged, so nothing was committed.",
            f"If the run saw edits of yours to it, commit them first. Otherwise: {changed.again}",
        ) from changed
    if not edits:
        raise BadInput("HEAD already holds this patch.")
    if pr:
        repository.check_pull_request()
    first, *others = dict.fromkeys(each.run.qualname or each.run.target for each in patches)
    title = f"Optimize {first}" + (f" and {len(others)} more" if others else "")
    evidence = "\n".join(map(_evidence, patches))
    files = {path: edit.after for path, edit in edits.items()}
    commit = repository.commit(branch, files, f"{title}\n\n{_DIFF.sub('', evidence)}")
    if not pr:
        return commit, None
    body = evidence if len(evidence) <= MAX_BODY_CHARS else "The commit's message has the evidence."
    return commit, repository.open_pull_request(branch, title, body)


def _evidence(patch: RecordedPatch) -> str:
    folder = patch.run.folder
    summary = folder / PULL_REQUEST
    # A record with no basis is of a release whose summaries could hold credentials.
    if (folder / BASIS).exists() and summary.is_file() and not summary.is_symlink():
        return summary.read_text("utf-8", "replace")
    name = patch.run.qualname or patch.run.target
    return f"The evidence for `{name}` is in the record of the run {folder.name}.\n"
