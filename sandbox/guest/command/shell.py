"""Runs one of the user's shell commands on a writable copy of the project."""

from __future__ import annotations

import base64
import json
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any, BinaryIO, NamedTuple

from ..load.packages import STAGE
from . import spool

_OUTPUT_BYTES = 1 << 20
_ERROR_BYTES = 4000

# Every Python process of the command imports this. The guest's folder must not stay on the path,
# where the package that is lent to it would hide the user's own.
_SITE_CUSTOMIZE = f"""\
import sys
sys.path.insert(0, {STAGE!r})
import {__package__}
del sys.path[0]
import {__package__}.probes
{__package__}.probes.start()
"""
# The sandbox has the project's environment and no tool that manages it.
_SHELL_FUNCTIONS = """\
python() {{ {python} "$@"; }}
python3() {{ python "$@"; }}
pytest() {{ python -m pytest "$@"; }}
uv() {{ shift; "$@"; }}
poetry() {{ shift; "$@"; }}
"""


class Site(NamedTuple):
    """A version that imports nothing, so that no code of the project's watches the command."""

    project: str
    scratch: str


def run(site: Site, job: dict[str, Any], emit: Callable[[bytes], None]) -> None:
    """Emits how the command ended, and then what the probes in its processes found."""
    copy = os.path.join(site.scratch, "work", os.path.basename(site.project))
    _copy_tree(site.project, copy)
    for path, source in job["files"].items():
        with open(os.path.join(copy, path), "wb") as file:
            file.write(base64.b64decode(source))
    folder = os.path.join(site.scratch, "probes")
    os.mkdir(folder)
    with open(os.path.join(folder, "sitecustomize.py"), "w") as text:
        text.write(_SITE_CUSTOMIZE)
    orders = {**job["probes"], "project": copy, "spool": folder}
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([folder, *_import_path(site, copy, job["import_roots"])]),
        spool.ORDERS: json.dumps(orders),
    }
    script = _SHELL_FUNCTIONS.format(python=shlex.quote(sys.executable))
    script += job["command"].replace(job["root"] + os.sep, copy + os.sep)
    ending = _execute(
        script, os.path.join(copy, job["folder"]), environment, folder, job["seconds"]
    )
    emit(json.dumps(ending).encode())
    for finding in spool.read(folder):
        emit(finding)


def _copy_tree(source: str, copy: str) -> None:
    """Modes are set at creation, since the local engine refuses chmod and utime."""
    os.makedirs(copy)
    for entry in os.scandir(source):
        path = os.path.join(copy, entry.name)
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), path)
        elif entry.is_dir():
            _copy_tree(entry.path, path)
        else:
            status = entry.stat()
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, status.st_mode & 0o777))
            shutil.copyfile(entry.path, path)
            # Without its old time, a module is only compiled again.
            with suppress(PermissionError):
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _import_path(site: Site, copy: str, roots: list[str]) -> list[str]:
    """The command's own `.pth` files name folders outside the sandbox. Ours were redirected."""
    path = [os.path.normpath(os.path.join(copy, root)) for root in roots]
    for entry in sys.path:
        if (entry + os.sep).startswith(site.project + os.sep):
            path.append(copy + entry[len(site.project) :])
        elif not entry.startswith((sys.prefix, sys.base_prefix)):
            path.append(entry)
    return list(dict.fromkeys(path))


def _execute(
    script: str, cwd: str, environment: dict[str, str], folder: str, seconds: float
) -> dict[str, Any]:
    # A folder that the snapshot leaves out, such as a hidden one.
    os.makedirs(cwd, exist_ok=True)
    with open(f"{folder}/out", "w+b") as output, open(f"{folder}/err", "w+b") as errors:
        began = perf_counter()
        shell = subprocess.Popen(
            ["/bin/sh", "-c", script], cwd=cwd, env=environment, stdout=output, stderr=errors
        )
        # Waiting with a time-out polls, which would blur the time of a short command.
        signal.signal(signal.SIGALRM, lambda *_: shell.kill())
        signal.setitimer(signal.ITIMER_REAL, seconds)
        status = shell.wait()
        wall = perf_counter() - began
        signal.setitimer(signal.ITIMER_REAL, 0)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return {
            "status": status if wall < seconds else None,
            "wall": wall,
            "cpu": usage.ru_utime + usage.ru_stime,
            "output": _tail(output, _OUTPUT_BYTES),
            "errors": _tail(errors, _ERROR_BYTES),
        }


def _tail(file: BinaryIO, count: int) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - count))
    return file.read(count).decode(errors="replace")
