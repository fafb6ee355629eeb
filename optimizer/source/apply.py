"""Writes a verified patch to its file, and joins several patches to one file."""

import ast
import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.source.names import declared_global
from optimizer.source.patch import make_patch
from optimizer.source.syntax import find_definition, first_line, last_line, mutates, parse
from optimizer.source.target import read_source, shown_path
from optimizer.source.types import BrokenRule, Patch


def apply_source(path: Path, expected_sha256: str, source: bytes) -> None:
    """A symbolic link is followed. A file with hard links is written in place, to keep them."""
    real = path.resolve()
    current = read_source(real)
    if hashlib.sha256(current).hexdigest() != expected_sha256:
        if current == source:
            raise BadInput(f"The patch is already applied to {shown_path(real)}.")
        raise BadInput(
            f"{shown_path(real)} has changed since the patch was verified.",
            "Run optimize on it again.",
        )
    if not os.access(real, os.W_OK):
        raise BadInput(f"{shown_path(real)} is read-only.")
    try:
        _write(real, source)
    except OSError as error:
        raise BadInput(f"{shown_path(real)} cannot be written: {error.strerror}.") from error


def _write(path: Path, source: bytes) -> None:
    status = path.stat()
    if status.st_nlink > 1:
        with path.open("r+b") as file:
            file.write(source)
            file.truncate()
        return
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".optimize-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(source)
            file.flush()
            os.fsync(file.fileno())
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            # Otherwise a run as root, as in a container, would take the file from its owner.
            os.chown(draft, status.st_uid, status.st_gid)
        shutil.copymode(path, draft)
        draft.replace(path)


def compose(patches: Sequence[Patch]) -> bytes | BrokenRule:
    """The file with every patch in it. They must all have been made from the same original."""
    first, *rest = patches
    if any(patch.target.source != first.target.source for patch in rest):
        return BrokenRule("The patches were made from different versions of the file.")
    if len({patch.target.qualname for patch in patches}) < len(patches):
        return BrokenRule("Two of the patches rewrite the same function. Choose one.")
    merged, added = first, set(first.added_names)
    for patch in rest:
        # Equal text is not enough: two functions that shared one cache were never checked so.
        if shared := sorted(added & patch.added_names & _stateful(patch)):
            return BrokenRule(f"Two of the patches add `{shared[0]}`. Rename it in one of them.")
        node = find_definition(parse(merged.text), patch.target.qualname)
        target = replace(
            patch.target,
            source=merged.source,
            text=merged.text,
            first_line=first_line(node),
            last_line=last_line(node),
        )
        result = make_patch(target, patch.code, lenient=True)
        if isinstance(result, BrokenRule):
            return BrokenRule(f"{target.label} clashes with an earlier patch. {result.reason}")
        merged = result
        added |= patch.added_names
    return merged.source


def _stateful(patch: Patch) -> set[str]:
    tree = parse(patch.code)
    return mutates(ast.walk(tree)) | declared_global(tree)
