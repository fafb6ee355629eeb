"""The judge on a whole branch: all that has changed since the merge base gets one verdict."""

import os
import re
import time
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from optimizer.api.scoping import entry_criteria, suggester_for, with_interpreter_of
from optimizer.api.settings import DEFAULTS, Settings, check_early, resolve
from optimizer.api.workspace import Workspace, workspace_for
from optimizer.errors import BadInput
from optimizer.events import Ended, Judging, Listener, Review
from optimizer.execution.commands import words_of
from optimizer.judge.scope import Scope
from optimizer.judge.types import Assessment, Verdict
from optimizer.refine.types import StageChanged
from optimizer.source.project.ownership import is_own_source, is_test
from optimizer.source.project.roots import project_of, sources
from optimizer.source.target import NewerSyntax, decode, parse_file, read_source, shown_path
from optimizer.source.types import Change, Project


def verify_since(
    ref: str,
    settings: Settings = DEFAULTS,
    *,
    timing: bool = True,
    on_event: Listener | None = None,
    workspace: Workspace | None = None,
) -> Review:
    """Uncommitted edits and untracked files count. No rule on patches applies."""
    folder = workspace.folder if workspace else Path.cwd()
    project, commit, base = _merge_base(ref, folder)
    sides = _Sides(project, base, Change(), ref, commit)
    return _review(sides, settings, timing, on_event, workspace)


def verify_buffer(
    path: Path,
    buffer: bytes,
    settings: Settings = DEFAULTS,
    *,
    timing: bool = True,
    on_event: Listener | None = None,
    workspace: Workspace | None = None,
) -> Review:
    """What an editor would save, as a whole, against the file as it is."""
    project = project_of(path)
    name = path.resolve().relative_to(project.root).as_posix()
    sides = _Sides(project, Change({name: read_source(path)}), Change({name: buffer}), name, "")
    return _review(sides, settings, timing, on_event, workspace)


class _Sides(NamedTuple):
    project: Project
    base: Change
    edits: Change  # that are not on disk
    since: str
    commit: str


def _review(
    sides: _Sides,
    settings: Settings,
    timing: bool,
    on_event: Listener | None,
    workspace: Workspace | None,
) -> Review:
    began, emit = time.monotonic(), on_event or (lambda event: None)
    project, base, folder = sides.project, sides.base, workspace.folder if workspace else Path.cwd()
    if workspace:
        workspace.admit(project.root)
    check_early(settings, project.root)
    resolved = resolve(settings, project.root, folder, base=base)
    criteria = resolved.criteria
    drivers = _new_drivers(project, base, f"{criteria.workload} {criteria.tests}", folder)
    base = Change({path: old for path, old in base.files.items() if path not in drivers})
    notes = (*resolved.notes, *(f"{path} is new, and drives both versions." for path in drivers))
    change = Change({path: sides.edits.read(project, path) for path in base.files})
    _check_syntax(project, base, change)
    if project.root != project_of(folder).root:
        settings = with_interpreter_of(settings, project.root, project_of(folder).root)

    ask = suggester_for(settings, lambda step: emit(Judging(step)))
    with workspace_for(project.root, settings, workspace) as space:
        scope = Scope(
            space.pool,
            project,
            base,
            # A project's examples are for all of its functions, and no news where they go unused.
            replace(criteria, examples=settings.example),
            space.folder,
            None,
            lambda step: emit(Judging(step)),
            partial(entry_criteria, settings, criteria, folder, base=base),
        )
        emit(StageChanged("judge"))
        interrupted = False
        try:
            found = space.judge(scope).assess(change, timing=timing, final=True, ask=ask)
        except KeyboardInterrupt:
            found, interrupted = Assessment(Verdict.UNVERIFIED, "it was interrupted"), True
        measured = {field.name: getattr(found, field.name) for field in fields(found)}
        measured["unjudged"] = tuple(
            replace(u, path=shown_path(project.root / u.path)) for u in found.unjudged
        )
        review = Review(
            **measured,
            since=sides.since,
            merge_base=sides.commit,
            sandbox="" if interrupted else space.pool.first.name,
            criteria=criteria,
            project_settings=resolved.from_project,
            notes=(
                *(() if interrupted else space.pool.first.notes),
                *notes,
                *(ask.notes if ask else ()),
            ),
            interrupted=interrupted,
            seconds=time.monotonic() - began,
        )
    emit(Ended(review))
    return review


def _merge_base(ref: str, folder: Path) -> tuple[Project, str, Change]:
    """The project that holds all of the change, which may be the whole repository."""
    from optimizer.source.change.hunks.documents import listed_as
    from optimizer.source.change.since import base_of
    from optimizer.source.project import git

    top = project_of(git.top_folder(folder))
    commit, base = base_of(ref, top.root)
    files = {p: old for p, old in base.files.items() if old is not None or is_own_source(top, p)}
    judged = [p for p, old in files.items() if not listed_as(p, old, Change().read(top, p))]
    modules = [
        project_of(top.root / path) for path in judged if path.endswith(".py") and not is_test(path)
    ]
    roots = {each.root for each in modules} or {project_of(folder).root}
    root = roots.pop()
    if roots or not all((top.root / path).is_relative_to(root) for path in judged):
        root = top.root
    folders = (
        each.root / name for each in (project_of(root), *modules) for name in each.import_roots
    )
    inside = [PurePosixPath(f.relative_to(root)) for f in folders if f.is_relative_to(root)]
    paths = ((top.root / path, old) for path, old in files.items())
    base = Change(
        {p.relative_to(root).as_posix(): old for p, old in paths if p.is_relative_to(root)}
    )
    return Project(root, tuple(dict.fromkeys(map(str, inside)))), commit, base


def _new_drivers(project: Project, base: Change, commands: str, folder: Path) -> list[str]:
    """The new scripts that the commands name and nothing imports. The original needs them too."""
    words = [word.partition("::")[0] for word in words_of(commands)]
    names = (*words, *(f"{word.replace('.', '/')}.py" for word in words))
    named = {Path(os.path.normpath(folder / name)) for name in names if name.endswith(".py")}

    def is_imported(file: Path) -> bool:
        # By text, and generously: a statement or a call, on one line or within its brackets.
        name = re.escape(os.fsencode(file.stem))
        mention = re.compile(rb"(?:from|import)[^(\n]*(?:\([^)]*)?\b%b\b" % name)
        return any(path != file and mention.search(text) for path, text in sources(project.root))

    new = {project.root / path: path for path, old in base.files.items() if old is None}
    return [path for file, path in new.items() if file in named and not is_imported(file)]


def _check_syntax(project: Project, base: Change, change: Change) -> None:
    """Raises BadInput for a module that the branch leaves unable to parse."""
    for path, source in change.files.items():
        if source and path.endswith(".py") and not is_test(path):
            shown = shown_path(project.root / path)
            try:
                parse_file(decode(base.files[path] or b"", shown), shown)
            except BadInput:
                continue
            with suppress(NewerSyntax):
                parse_file(decode(source, shown), shown)
