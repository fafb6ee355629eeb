"""From two versions and the analysis of what lies between them, what an examiner is given."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from optimizer.errors import BadInput
from optimizer.inputs.infer import literals
from optimizer.judge.findings import Marks, Sides
from optimizer.source.change.hunks.analysis import Analysis
from optimizer.source.change.hunks.hunk import Hunk
from optimizer.source.change.hunks.marking import marked
from optimizer.source.target import find_target
from optimizer.source.types import Change, Project, Target


def sides_of(
    project: Project,
    original: Change,
    candidate: Change,
    analysis: Analysis,
    target: Target | None = None,
    files: frozenset[str] = frozenset(),
) -> Sides:
    """A `target` is the first entry point, whatever its name. Further `files` get marks too."""
    files |= analysis.files
    named = [target] if target else []
    others = (
        each for each in analysis.entry_points if all(each != (t.file, t.qualname) for t in named)
    )
    olds, news = (frozenset(m for _, s in side for m in s.marks) for side in analysis.statements)
    return Sides(
        original,
        candidate,
        marked(project, original, files),
        marked(project, candidate, files),
        touching=Marks(olds, news),
        wanted=wanted_by(analysis.hunks),
        entry_points=(*named, *targets_of(project, original, others)),
        private=analysis.private,
        literals=literals.from_code(analysis.code),
        marked_files=files,
        additions=analysis.additions,
    )


def wanted_by(hunks: Iterable[Hunk]) -> Marks:
    marks: dict[str, set[int]] = {"original": set(), "candidate": set()}
    for hunk in hunks:
        # Any one of a hunk's marks judges it, and the first is the likeliest.
        marks[hunk.side].update(sorted(hunk.marks)[:1])
    return Marks(frozenset(marks["original"]), frozenset(marks["candidate"]))


def targets_of(
    project: Project, version: Change, names: Iterable[tuple[str, str]]
) -> Iterator[Target]:
    """A file in a project of its own, below the root, is imported as in that one."""
    for path, qualname in names:
        with suppress(BadInput, ValueError):
            found = find_target(f"{project.root / path}::{qualname}", version.read(project, path))
            folders = (found.project.root / each for each in found.project.import_roots)
            roots = [folder.relative_to(project.root).as_posix() for folder in folders]
            yield replace(
                found,
                project=Project(
                    project.root, tuple(dict.fromkeys([*roots, *project.import_roots]))
                ),
            )
