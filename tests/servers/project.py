"""A small repository for a server to work on, and ways to see what its sandbox is doing."""

import asyncio
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.cli.project import ORIGINAL, make_project
from tests.sandbox.driving import processes_mentioning

FILE_REORDERS = ORIGINAL.partition("    unique = []")[0] + "    return sorted(set(items))\n"
# A command that ends only when it is stopped, and that no other test runs.
NAP = f"sleep 600.{os.getpid()}"
PATIENCE = 120


@contextmanager
def repository(root):
    with make_project(root) as project:
        project.env["OPTIMIZE_SANDBOX"] = "local"
        git = "git -c user.name=a -c user.email=a@example.com"
        commit = f"git init -q && git add . && {git} commit -qm first"
        subprocess.run(commit, shell=True, cwd=root, check=True)
        yield project


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        await asyncio.sleep(0.05)
    return found


def is_napping():
    return bool(processes_mentioning(f"{NAP} ".replace(" ", "\0")))


def kill_sandboxes(project):
    """The guests of this project's server, which all name its temporary folder."""
    guests = [pid for pid in processes_mentioning(str(project.scratch)) if _is_guest(pid)]
    assert guests
    for pid in guests:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def _is_guest(pid):
    with suppress(OSError):
        return b"cleanup.py" not in Path(f"/proc/{pid}/cmdline").read_bytes()
    return False
