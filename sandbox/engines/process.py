"""The engines whose guest is a child process of the host: `local` and `none`."""

import ctypes
import importlib.util
import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from sandbox.engines import base, confine
from sandbox.errors import SandboxError
from sandbox.guest.protocol.supervision import GuestSettings
from sandbox.staging.interpreter import Interpreter
from sandbox.staging.stage import Stage, import_path, remove_scratch

# Versions of Landlock's interface: Linux 6.7 confines TCP, 6.10 devices, and 6.12 signals.
_NETWORK_ABI = 4
_LATER_GUARDS = (
    (5, "this kernel is older than 6.10, so requests to devices (ioctl) are not confined"),
    (6, "this kernel is older than 6.12, so signals and abstract Unix sockets are not confined"),
)
_DEVICES = ("/dev/zero", "/dev/random", "/dev/urandom")
# Sandlock opens these on the guest's behalf. All of /proc would include other versions' memory.
_PROC = (
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/self/maps", "/proc/self/stat"),
    *("/proc/self/statm", "/proc/self/status", "/proc/self/task"),
)
_EXIT_PATIENCE = 5.0
_USE_DOCKER = "Start Docker, or use --sandbox none if you trust both the project and the model."


class UnconfinedEngine:
    name = "none"
    uploads = False
    notes: tuple[str, ...] = ("nothing is confined: code can reach your files and the network",)

    def __init__(self, stage: Stage, interpreter: Interpreter) -> None:
        if sys.platform == "win32":
            raise SandboxError("Windows can run the sandbox only in Docker", "Start Docker.")
        self.stage = stage
        self.interpreter = interpreter

    def connect(self) -> base.Connection:
        scratch = self.stage.new_scratch()
        return _Child(
            self.stage,
            scratch,
            self.command(scratch),
            base.guest_environment(scratch, self.interpreter),
        )

    def explain(self, last_words: str) -> SandboxError:
        return SandboxError(
            f"{self.interpreter.executable} did not start in the sandbox: {last_words}",
            "Check that it runs, or choose another with --python.",
        )

    def command(self, scratch: Path, *writable: str) -> list[str]:
        stage = self.stage
        settings = GuestSettings(
            str(stage.project),
            [str(scratch), *writable],
            copies={str(folder): str(copy) for folder, copy in stage.copies.items()},
            kept=[str(folder) for folder in self.interpreter.folders],
        )
        return [str(self.interpreter.executable), *base.guest_arguments(stage.code, settings)]


class LocalEngine(UnconfinedEngine):
    name = "local"

    def __init__(self, stage: Stage, interpreter: Interpreter) -> None:
        super().__init__(stage, interpreter)
        if sys.platform != "linux" or importlib.util.find_spec("sandlock") is None:
            raise SandboxError("the local sandbox needs Linux and sandlock", _USE_DOCKER)
        abi = landlock_abi()
        if abi < _NETWORK_ABI:
            raise SandboxError(
                "the local sandbox needs Linux 6.7 or later with Landlock enabled", _USE_DOCKER
            )
        self.notes = tuple(note for needed, note in _LATER_GUARDS if abi < needed)

    def connect(self) -> base.Connection:
        """With mounts of its own, each guest has its own folder at one and the same path."""
        stage, scratch = self.stage, self.stage.new_scratch()
        shared = base.shared_memory_beside(self._shown())
        writable = dict.fromkeys((str(stage.mount_point), *shared), base.TMPFS_OPTIONS)
        plans = self._plan(stage.mount_point, *shared), self._plan(scratch)
        order = json.dumps([import_path(), writable, *plans])
        command = [sys.executable, "-I", "-S", confine.__file__, order]
        # That script runs unconfined, on the tool's own interpreter and libraries.
        own = {base.LIBRARY_PATH: path} if (path := os.environ.get(base.LIBRARY_PATH)) else {}
        return _Child(stage, scratch, command, base.guest_environment(scratch) | own)

    def _shown(self) -> list[Path]:
        return [self.stage.code, *self.stage.copies.values(), *self.interpreter.folders]

    def _plan(self, scratch: Path, *writable: str) -> tuple[dict[str, object], list[str]]:
        """Sandlock's policy, and the command."""
        system = base.system_paths()
        for original in self.stage.copies:
            system = [part for folder in system for part in _all_but(original, Path(folder))]
        policy = {
            "fs_readable": [*system, *_DEVICES, *_PROC, *map(str, self._shown())],
            "fs_writable": [str(scratch), *writable, "/dev/null"],
            "max_processes": base.MAX_PROCESSES,
            "env": base.guest_environment(scratch, self.interpreter),
            "cwd": str(scratch),
        }
        return policy, self.command(scratch, *writable)


def _all_but(hidden: Path, folder: Path) -> list[str]:
    """Landlock can only allow. So where a project lies in a system folder, name all around it."""
    real = folder.resolve()
    if real not in hidden.parents:
        return [str(folder)]
    parts = [part for part in real.iterdir() if part != hidden and not part.is_symlink()]
    return [path for part in parts for path in _all_but(hidden, part)]


def landlock_abi() -> int:
    """Asked of the kernel directly, since importing sandlock takes 50 ms."""
    create_ruleset, ask_version = 444, 1
    arguments = map(ctypes.c_long, (create_ruleset, 0, 0, ask_version))
    return int(ctypes.CDLL(None).syscall(*arguments))


class _Child:
    def __init__(
        self, stage: Stage, scratch: Path, command: list[str], environment: dict[str, str]
    ) -> None:
        self._scratch = scratch
        self._log = scratch.with_name("stderr")
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(base.SILENCE)
        with theirs, self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=log,
                cwd=scratch,
                env=environment,
                pass_fds=[stage.lifeline],
                # Ctrl-C is the host's to handle.
                start_new_session=True,
            )

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self) -> bytes:
        return self._socket.recv(1 << 18)

    def last_words(self) -> str:
        return self._log.read_bytes()[-base.LAST_WORDS :].decode(errors="replace").strip()

    def hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        try:
            self._process.wait(_EXIT_PATIENCE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._socket.close()
        remove_scratch(self._scratch)
