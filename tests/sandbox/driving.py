"""Running a module's source in a sandbox, and finding what a sandbox left on the machine."""

import ast
import functools
import json
import textwrap
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import docker
import pytest

from sandbox import End, JobResult, Sandbox, Version
from sandbox.engines.container import LABEL
from sandbox.engines.process import landlock_abi
from sandbox.guest.protocol.calls import Load
from sandbox.staging.stage import GUEST_PACKAGE

# Generous, so that a busy machine never trips it. Tests of the limit set their own.
PATIENCE = 60.0

# Run as the version's setup, it makes the guest answer each job with the value of its code.
_EVALUATING = f"""
import json
from {GUEST_PACKAGE} import jobs
jobs.run = lambda version, job, emit: emit(
    json.dumps(repr(eval(job["code"], vars(version.module)))).encode()
)
"""

PRELUDE = '''
import os, signal, sys, threading, time

def f():
    return 1

def attempt(action):
    try:
        action()
    except OSError:
        return "refused"
    return "allowed"

def job_local(name):
    """A local variable of the fork server, which any code in the process can dig out."""
    frame = sys._getframe()
    while frame.f_code.co_name != "run_job":
        frame = frame.f_back
    return frame.f_locals[name]

def emit(item):
    job_local("emit")(item)
'''

# A pytest.ini. The plugins of this environment would take a second of each run.
NO_PLUGINS = "[pytest]\naddopts = --disable-plugin-autoload\n"


@functools.cache
def _docker_answers() -> bool:
    try:
        with closing(docker.from_env(timeout=5)) as client:
            return bool(client.ping())
    except (docker.errors.DockerException, OSError):
        return False


def require(engine: str) -> str:
    if engine == "docker" and not _docker_answers():
        pytest.skip("no Docker engine answers")
    if engine == "local" and not (Path("/proc/self").exists() and landlock_abi() >= 4):
        pytest.skip("the local sandbox needs Linux 6.7 or later with Landlock")
    return engine


def spec_for(source: str = "") -> Load:
    return Load(
        "m",
        "m.py",
        ["."],
        {"m.py": (PRELUDE + textwrap.dedent(source)).encode()},
        setup=_EVALUATING,
    )


def load(sandbox: Sandbox, source: str = "", **options: Any) -> Version:
    return sandbox.load(spec_for(source), **options)


def run(version: Version, code: str, **limits: Any) -> JobResult:
    return version.run({"code": code}, **{"stall": PATIENCE, **limits})


def value(version: Version, code: str, **limits: Any) -> Any:
    result = run(version, code, **limits)
    assert result.end is End.DONE, result.detail
    return ast.literal_eval(json.loads(result.items[-1]))


def write(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def processes_mentioning(text: str) -> list[int]:
    """A fork keeps its parent's command line, which names the guest's folders."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if text.encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def containers_under(stages: Path) -> list[Any]:
    """Those that mount something from there, whatever else this process has started."""
    if not _docker_answers():
        return []
    with closing(docker.from_env()) as client:
        found = client.api.containers(all=True, filters={"label": LABEL})
    return [each for each in found if f"{stages}/" in repr(each["Mounts"])]


def eventually(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
