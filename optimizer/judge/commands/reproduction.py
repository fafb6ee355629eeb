"""A world as Python to paste, which runs the workload in it."""

import os

from optimizer.execution.commands import Command, without_launchers
from optimizer.inputs.worlds.tables import World
from optimizer.judge.commands.outputs import Divergence
from optimizer.judge.commands.reading import Reading


def as_python(command: Command, reading: Reading, world: World, found: Divergence) -> str:
    """It works on a copy, so that pasting it overwrites none of the user's data."""
    project = command.project
    folder = command.folder if command.folder.is_relative_to(project.root) else project.root
    up = os.path.relpath(project.root, folder)
    text = without_launchers(command.text).replace(f"{project.root}/", f"{up}/")
    writes = [each.python(world.rows) for each in reading.data]
    modules = ["os", "pathlib", "shutil", *["sqlite3"] * any("sqlite3." in w[:8] for w in writes)]
    variables = "".join(f", {name!r}: {value!r}" for name, value in world.variables.items())
    cwd = (
        "copy"
        if folder == project.root
        else f"copy / {folder.relative_to(project.root).as_posix()!r}"
    )
    lines = [
        "# In the project's root.",
        f"import {', '.join(modules)}, subprocess, tempfile",
        "copy = pathlib.Path(tempfile.mkdtemp(), 'copy')",
        "shutil.copytree('.', copy, ignore=shutil.ignore_patterns('.git', '*venv'))",
        *writes,
        f"path = os.pathsep.join(str(copy / root) for root in {list(project.import_roots)!r})",
        f"env = {{**os.environ, 'PYTHONPATH': path{variables}}}",
        f"subprocess.run({text!r}, shell=True, cwd={cwd}, env=env)",
    ]
    if found.file:
        lines.append(f"print((copy / {found.file!r}).read_text(errors='replace'))")
    return "\n".join(lines)
