"""Makes a patch of a candidate, or says which rule the candidate breaks."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import decode_source
from pathlib import Path

from optimizer.source.change.diff import file_diff
from optimizer.source.change.edits import change_from, names_files
from optimizer.source.change.extract.candidate import dissect
from optimizer.source.change.extract.fingerprint import fingerprint
from optimizer.source.change.extract.rewrite import EditedFile, Refusal, Rewrite
from optimizer.source.change.extract.unused import left_unused
from optimizer.source.change.rules import check_rules
from optimizer.source.change.splice.insertion import splice
from optimizer.source.target import decode, read_source
from optimizer.source.types import BrokenRule, Change, Patch, Target


def make_patch(
    target: Target, candidate: str, *, lenient: bool = False, on: Patch | None = None
) -> Patch | BrokenRule:
    """`lenient` mends the slips of a small model, where otherwise they would break a rule.

    Edits that name their files are made `on` an earlier patch, which the new one then holds.
    """
    if not names_files(candidate):
        if target.is_function:
            return _rewrite(target, candidate, lenient)
        if target.kind != "program":
            is_copy = target.kind == "module" and not lenient
            candidate = f"# {'whole ' * is_copy}file: {target.file}\n{candidate}"
    base = on.change if on else target.original
    change = change_from(target.project, base, candidate, target if target.is_function else None)
    return change if isinstance(change, BrokenRule) else patch_of(target, change)


def patch_of(target: Target, change: Change) -> Patch | BrokenRule:
    """Its code is a unified diff from the original, which `make_patch` takes again."""
    project, original = target.project, target.original
    source = (original | change).read(project, target.file)
    if source is None:
        return BrokenRule(f"{target.file} is gone. Keep it there.")
    sides = {path: (original.read(project, path), new) for path, new in change.files.items()}
    sides = {path: both for path, both in sorted(sides.items()) if both[0] != both[1]}

    def each(view: Callable[[str], str]) -> list[tuple[str, bytes | None, bytes | None]]:
        def seen(content: bytes | None) -> bytes | None:
            return content and view(decode_source(content)).encode()

        return [(path, seen(old), seen(new)) for path, (old, new) in sides.items()]

    return Patch(
        target=target,
        source=source,
        text=decode_source(source),
        code="".join(file_diff(*file) for file in each(str)),
        fingerprint=" ".join(f"{p} {new!r}" for p, old, new in each(fingerprint) if old != new),
        others=Change({path: new for path, (_, new) in sides.items() if path != target.file}),
    )


def _rewrite(target: Target, candidate: str, lenient: bool) -> Patch | BrokenRule:
    file = EditedFile(target.project, target.file, target.source)
    try:
        rewrite = dissect(file, candidate, target, lenient=lenient)
        spliced = splice(file, rewrite)
        edits = Change({file.path: spliced.source})
        check_rules(target.project, target.original, edits, target, lenient=lenient)
        unused = left_unused(target, file, rewrite)
        if _reaches_past(target, rewrite):
            patch = patch_of(target, edits)
            return replace(patch, unused=unused) if isinstance(patch, Patch) else patch
        text = decode_source(spliced.source)
        return Patch(target, spliced.source, text, spliced.code, fingerprint(spliced.code), unused)
    except Refusal as refusal:
        return BrokenRule(str(refusal))
    except RecursionError:
        return BrokenRule("The code is nested too deeply. Break up its long expressions.")


def _reaches_past(target: Target, rewrite: Rewrite) -> bool:
    """Then the changed definitions alone would not say where each one stands."""
    owners = {each.name for each in rewrite.members} - {*target.qualname.split(".")[-2:-1]}
    return bool(len(rewrite.bodies) > 1 or rewrite.replaced or rewrite.removed or owners)


def read_candidate(path: Path) -> str:
    return decode(read_source(path), str(path))
