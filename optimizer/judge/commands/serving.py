"""A server outlives changes to its database, so a workload of requests is repeated across them."""

import os
import shlex
from dataclasses import replace

from optimizer.execution.commands import Command
from optimizer.execution.repetition import steps_of
from optimizer.inputs.worlds.databases import Database
from optimizer.judge.commands.reading import Reading

# A command that imports one of these makes requests. Any other may keep what it has read.
_CLIENTS = frozenset(
    {"django.test.client", "werkzeug.test", "starlette.testclient", "falcon.testing", "webtest"}
)
# Each costs one more run of the workload.
_MOST_UPDATES = 12
_SCRIPT = """\
import os, runpy, sqlite3, sys
sys.argv = {arguments}
sys.path.insert(0, os.path.dirname(sys.argv[0]))
def serve():
    try:
        runpy.{run}(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        assert not end.code
serve()
for path, update in {updates}:
    sqlite3.connect(path).executescript(update)
    serve()
"""


def across_updates(command: Command, reading: Reading) -> Command | None:
    """The command, and then its last step again and again in one process, as rows change."""
    steps = steps_of(command.text)
    if not steps or steps[-1].arguments[0] == "-c" or _CLIENTS.isdisjoint(reading.libraries):
        return None
    root, last = command.project.root, steps[-1]
    folder = (command.folder if command.folder.is_relative_to(root) else root) / last.folder
    updates = [
        (os.path.relpath(root / each.path, folder), update)
        for each in reading.data
        if isinstance(each, Database)
        for update in each.updates()
    ]
    is_module = last.arguments[0] == "-m"
    script = _SCRIPT.format(
        arguments=last.arguments[is_module:],
        run="run_module" if is_module else "run_path",
        updates=updates[:_MOST_UPDATES],
    )
    settings = "".join(f"{name}={shlex.quote(value)} " for name, value in last.variables.items())
    text = f"{command.text} && {settings}python -c {shlex.quote(script)}"
    return replace(command, text=text) if updates else None
