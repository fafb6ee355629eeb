"""Chooses the functions to measure for a branch: those that changed, and its entry points."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from optimizer.errors import BadInput
from optimizer.judge.sides import targets_of
from optimizer.scan.functions.tasks import Task
from optimizer.scan.selection import Selection, select_suspects, silenced
from optimizer.source.analysis.index import is_test, module_of
from optimizer.source.analysis.names import defaults_of
from optimizer.source.analysis.syntax import find_definition, parse
from optimizer.source.change.hunks.analysis import analyse
from optimizer.source.change.hunks.pairing import ParsedFile, pairs
from optimizer.source.change.since import base_of
from optimizer.source.project import git
from optimizer.source.project.roots import project_of
from optimizer.source.target import decode, parse_file
from optimizer.source.types import Change, Location, Project, Target

_Place = tuple[str, str]  # a file and a qualified name


@dataclass(frozen=True)
class Branch:
    merge_base: str
    base: Change  # of the project that the scan was given
    selection: Selection
    # Where a finding about a whole command goes: the first changed line, and each script's own.
    first_change: Location | None
    scripts: tuple[Location, ...]


def select_changed(
    files: Collection[Path],
    project: Project,
    ref: str,
    admitted: Callable[[Collection[Path]], Collection[Path]] = list,
) -> Branch:
    """A function that did not change still pays for a helper or a constant that did, also where it
    is in none of the `files`. Only the files that are `admitted` have a turn."""
    named = {file.resolve() for file in files}
    wanted = {file.resolve() for file in admitted(files)}
    top = git.top_folder(project.root)
    commit, whole = base_of(ref, top)
    edited = [top / path for path in whole.files if top / path in named and not is_test(path)]
    static = select_suspects(path for path in edited if path in wanted)
    suspected = {task.target.label for task in static.tasks}
    # A repository may hold several projects, and the innermost has the last word on its files.
    projects = {each.root: each for each in (*map(project_of, edited), project)}
    bases = {root: whole if root == top else base_of(ref, root)[1] for root in sorted(projects)}
    analyses = {root: analyse(projects[root], base, Change()) for root, base in bases.items()}
    for root, base in bases.items():
        if {root / path for path, _ in analyses[root].entry_points} - named:
            own = Change({path: old for path, old in base.files.items() if root / path in named})
            reached = analyse(projects[root], own, Change()).entry_points
            wanted.update(admitted([root / path for path, _ in reached]))
    tasks = {
        task.target.label: replace(task, suspected=task.target.label in suspected)
        for root, base in bases.items()
        for task in _tasks(projects[root], base, analyses[root].entry_points)
        if task.target.path in wanted
    }
    kept = [replace(t, promise=t.suspected) for t in tasks.values() if not silenced(t.target)]
    count = len({task.target.path for task in tasks.values()})
    selection = Selection(
        count, len(tasks), len(tasks) - len(kept), kept, static.skipped, static.unread
    )
    analysis, base = analyses[project.root], bases[project.root]
    changed = sorted(
        hunk.location
        for hunk in analysis.hunks
        if hunk.side == "candidate" and project.root / hunk.location.path in wanted
    )
    changed += (
        Location(path, 1) for path in base.files if project.root / path in wanted & {*edited}
    )
    scripts = tuple(
        next((each for each in changed if each.path == path), Location(path, 1))
        for path in analysis.scripts
        if project.root / path in wanted and base.read(project, path) is not None
    )
    return Branch(commit, base, selection, next(iter(changed), None), scripts)


def _tasks(project: Project, base: Change, entry_points: Iterable[_Place]) -> Iterator[Task]:
    places = {place: place for place in entry_points} | dict(_changed(project, base))
    for now, then in places.items():
        for target in targets_of(project, Change(), [now]):
            before = next(targets_of(project, base, [then] if then else []), None)
            old, new = _takes(before) if before and now == then else None, _takes(target)
            added = [each for each in new if each.is_optional and each not in (old or ())]
            comparable = old == [each for each in new if each not in added]
            yield Task(
                target, (), before, base, comparable, tuple(p.name for p in added) * comparable
            )


def _changed(project: Project, base: Change) -> Iterator[tuple[_Place, _Place | None]]:
    """Each function that differs, with where it was. A test has no input to grow."""
    paths = [path for path in sorted(base.files) if path.endswith(".py") and not is_test(path)]
    before, after = (list(_parsed(project, side, paths)) for side in (base, Change()))
    for pair in pairs(before, after):
        if pair.after and pair.after.function:
            then = (pair.before.file.path, pair.before.qualname) if pair.before else None
            yield (pair.after.file.path, pair.after.qualname), then


def _parsed(project: Project, version: Change, paths: list[str]) -> Iterator[ParsedFile]:
    """All that a file holds is new where its old version does not parse."""
    for path in paths:
        try:
            if (source := version.read(project, path)) is not None:
                parse_file(decode(source, path), path)
                yield ParsedFile(path, module_of(project, path), source)
        except (BadInput, OSError):
            continue


class _Parameter(NamedTuple):
    name: str
    is_optional: bool
    kind: str


def _takes(target: Target) -> list[_Parameter]:
    function = find_definition(parse(target.text), target.qualname)
    defaults, args = defaults_of(function), function.args
    kinds = {"/": args.posonlyargs, "": args.args, "=": args.kwonlyargs}
    kinds |= {"*": [*filter(None, [args.vararg])], "**": [*filter(None, [args.kwarg])]}
    return [
        _Parameter(p.arg, p.arg in defaults, kind) for kind, each in kinds.items() for p in each
    ]
