"""Profiles the user's command, and finds the functions that are worth optimizing."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from optimizer.api.settings import DEFAULTS, Settings, resolve
from optimizer.api.workspace import Workspace, sandbox_errors, sandbox_options, workspace_for
from optimizer.errors import BadInput, Unavailable
from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.source.project.roots import project_of
from optimizer.source.target import program_target
from optimizer.source.types import Target

if TYPE_CHECKING:
    from optimizer.timing.command_profile import CommandProfile
    from optimizer.timing.hotspots import Hotspot

# Below this share, even a function that vanished would leave the command much as it is.
_LEAST_SHARE = 0.05
_MOST_FUNCTIONS = 3


def profile(
    settings: Settings = DEFAULTS, *, workspace: Workspace | None = None
) -> "CommandProfile":
    """Where the workload's time goes, in the working directory's project."""
    if not (command := _workload(settings, workspace.folder if workspace else Path.cwd())):
        raise BadInput("Name the command to profile.", "Such as --workload 'python app.py'.")
    with workspace_for(command.project.root, settings, workspace) as space:
        from optimizer.timing.profile import profile_command

        return profile_command(space.pool, command)


def hottest(settings: Settings = DEFAULTS) -> list["Hotspot"]:
    """Profile the workload in the working directory's project. The hottest comes first."""
    command = required_workload(settings, Path.cwd())
    with sandbox_errors(), Pool(command.project.root, sandbox_options(settings), 1) as pool:
        from optimizer.timing.hotspots import sample

        found = sample(pool, command).hotspots()
    if worthwhile := [hotspot for hotspot in found if hotspot.share >= _LEAST_SHARE]:
        return worthwhile[:_MOST_FUNCTIONS]
    most = f" The most is {found[0].share:.1%}, in {found[0].label}." if found else ""
    raise Unavailable(
        f"No function of the project takes {_LEAST_SHARE:.0%} of the time of `{command.text}`."
        + most,
        "Give the command more work, or move its top-level code into a function.",
    )


def find_program(settings: Settings, workspace: Workspace) -> Target:
    """All that the workload runs, as a target."""
    from optimizer.timing.hotspots import sample

    command = required_workload(settings, workspace.folder)
    starts = defaultdict[str, float](float)
    for stack, seconds in sample(workspace.pool, command).stacks:
        for frame in stack[-1:]:
            starts[frame.function.file] += seconds
    if not starts:
        raise Unavailable(
            f"`{command.text}` spends no time in the project's own code.",
            "Give the command more work, or run it from the project's folder.",
        )
    script = command.project.root / max(starts, key=starts.__getitem__)
    return program_target(command.project, script, command.text)


def required_workload(settings: Settings, folder: Path) -> Command:
    if not (command := _workload(settings, folder)):
        raise BadInput(
            "Name a function to optimize, such as module.py::func.",
            "Or name a program, with --workload 'python app.py'. See `optimize --help`.",
        )
    return command


def _workload(settings: Settings, folder: Path) -> Command | None:
    project = project_of(folder)
    taken = resolve(settings, project.root, folder).criteria
    return Command(project, taken.workload, folder, taken.setup) if taken.workload else None
