"""A small project on disk, and the real command run inside it."""

import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker

from sandbox.engines.container import LABEL
from tests.sandbox.driving import NO_PLUGINS, eventually
from tests.scripted_server import Body, Scripted, ScriptedServer, prompt_of

TARGET = "slow.py::dedupe"
ORIGINAL = '''\
"""Lists without repeats."""


def dedupe(items: list[int]) -> list[int]:
    unique = []
    for item in items:
        if item not in unique:
            unique.append(item)
    return unique
'''
PATCHED = ORIGINAL.partition("    unique = []")[0] + "    return list(dict.fromkeys(items))\n"
RIGHT = "def dedupe(items):\n    return list(dict.fromkeys(items))\n"
REORDERS = "def dedupe(items):\n    return sorted(set(items))\n"
WRONG = "def dedupe(items):\n    return list(items)\n"
CRITIQUE = "The measurements point at the return line."


@dataclass(frozen=True)
class Finished:
    code: int
    stdout: str
    stderr: str

    @property
    def documents(self) -> list[Any]:
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


class Project:
    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self.scratch = root, scratch
        self.source = self.write("slow.py", ORIGINAL)
        self.write("pyproject.toml", '[project]\nname = "example"\n')
        self.write("pytest.ini", NO_PLUGINS)
        for name, code in {"right": RIGHT, "reorders": REORDERS, "wrong": WRONG}.items():
            self.write(f"{name}.py", code)
        mine = ("OPTIMIZE_", "OPENAI_", "NO_COLOR", "FORCE_COLOR", "TTY_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(mine)}
        self.env["PATH"] = sysconfig.get_path("scripts") + os.pathsep + self.env["PATH"]
        self.env["TMPDIR"] = str(scratch)

    def write(self, name: str, text: str) -> Path:
        (self.root / name).write_text(text, encoding="utf-8")
        return self.root / name

    def script(self, server: ScriptedServer, *proposals: Scripted, hosted: bool = False) -> None:
        """Have the command use this server, which makes these proposals and one stock critique."""
        waiting = list(proposals)

        def reply(request: Body) -> Scripted:
            if "Criticise attempt" in prompt_of(request):
                return CRITIQUE
            return waiting.pop(0) if len(waiting) > 1 else waiting[0]

        server.replies = reply
        self.env["OPTIMIZE_MODEL"] = "openai/scripted" if hosted else server.command()
        self.env |= {"OPTIMIZE_API_BASE": server.url} if hosted else {}

    def start(self, *arguments: str, **streams: Any) -> "subprocess.Popen[str]":
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            ["optimize", *arguments], cwd=self.root, env=self.env, text=True, **pipes | streams
        )

    def run(self, *arguments: str, stdin: str = "") -> Finished:
        return self.finish(self.start(*arguments), stdin)

    def finish(self, process: "subprocess.Popen[str]", stdin: str = "") -> Finished:
        """However a command ends, it shows no traceback and leaves nothing behind."""
        try:
            stdout, stderr = process.communicate(stdin, timeout=180)
        finally:
            process.kill()
        assert "Traceback" not in f"{stdout}{stderr}", stderr[-4000:]
        # A container that was still starting is removed by the cleanup process.
        assert eventually(lambda: not self.leftovers(process.pid))
        return Finished(process.returncode, stdout, stderr)

    def leftovers(self, pid: int) -> list[object]:
        return [*_containers_of(pid), *_processes_under(self.scratch), *self.scratch.iterdir()]


@contextmanager
def make_project(root: Path) -> Iterator[Project]:
    # Not under pytest's folder, whose parents a container's user may not enter.
    scratch = Path(tempfile.mkdtemp())
    scratch.chmod(0o755)
    try:
        yield Project(root, scratch)
    finally:
        shutil.rmtree(scratch)


def fenced(code: str, change: str = "Uses a dict.") -> str:
    return f"```python\n{code}```\nChange: {change}\nConfidence: 90%\nSpeedup: 10x"


def _containers_of(pid: int) -> list[Any]:
    try:
        client = docker.from_env()
    except docker.errors.DockerException:
        return []
    return client.api.containers(all=True, filters={"label": f"{LABEL}={pid}"})


def _processes_under(scratch: Path) -> list[Path]:
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if bytes(scratch) in command.read_bytes():
                found.append(command.parent)
    return found
