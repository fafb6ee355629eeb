"""What an engine must provide, and how every engine starts the guest."""

import os
from collections.abc import Iterable
from pathlib import PurePath
from typing import Protocol

from sandbox.errors import SandboxError
from sandbox.guest.protocol import codec
from sandbox.guest.protocol.supervision import GuestSettings
from sandbox.staging.interpreter import Interpreter
from sandbox.staging.stage import GUEST_PACKAGE

# Room for 30 versions, and for a job with a pool of workers.
MAX_PROCESSES = 256
# A busy guest sends heartbeats, so this much silence means that it is frozen.
SILENCE = 60.0
# Bytes of a guest's standard error that are kept: the end of a traceback.
LAST_WORDS = 2000

# Where the C library keeps the semaphores that `multiprocessing` is built on.
SHARED_MEMORY = "/dev/shm"
# For a folder in memory. The guest enforces 1 GiB and 100,000 files, and this is the backstop.
TMPFS_OPTIONS = "size=1200m,nr_inodes=150000,mode=1777"

LIBRARY_PATH = "LD_LIBRARY_PATH"

# Programs, shared libraries, and the tables that the C library and the standard library read.
_SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec"),
    *("/usr/share", "/usr/local/bin", "/usr/local/lib", "/usr/local/lib64", "/etc/alternatives"),
    *("/etc/ld.so.cache", "/etc/mime.types", "/etc/ssl/certs", "/nix/store"),
)
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA", "RAYON")


class Connection(Protocol):
    """The standard input and output of one running guest. Failures are OSErrors."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes:
        """Some bytes, or none once the guest has gone."""

    def last_words(self) -> str:
        """The end of what it wrote to standard error."""

    def hang_up(self) -> None:
        """Close its input, on which it ends everything and exits. Returns at once."""

    def close(self) -> None:
        """Wait until nothing of it is left."""


class Engine(Protocol):
    name: str
    notes: tuple[str, ...]
    # Whether a guest gets a copy of the snapshot, and so misses later changes to it.
    uploads: bool

    def connect(self) -> Connection:
        """Start a guest. Raises SandboxError."""

    def explain(self, last_words: str) -> SandboxError:
        """The error for a guest that exited before its greeting."""


def system_paths() -> list[str]:
    return [path for path in _SYSTEM if os.path.exists(path)]


def shared_memory_beside(shown: Iterable[PurePath]) -> tuple[str, ...]:
    """A guest can have a /dev/shm of its own, unless that would cover what it must see."""
    return () if any(path.is_relative_to(SHARED_MEMORY) for path in shown) else (SHARED_MEMORY,)


def guest_arguments(code: PurePath, settings: GuestSettings) -> list[str]:
    # -S keeps the user's .pth files out of the supervisor. Each version runs them.
    return ["-S", "-B", str(code / GUEST_PACKAGE / "__main__.py"), codec.encode(settings).decode()]


def guest_environment(scratch: PurePath, interpreter: Interpreter | None = None) -> dict[str, str]:
    """All of it. There is no `interpreter` where an image holds its own."""
    environment = {
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "USER": "sandbox",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        "POLARS_MAX_THREADS": "1",
        "VECLIB_MAXIMUM_THREADS": "1",
        **{f"{pool}_NUM_THREADS": "1" for pool in _THREAD_POOLS},
    }
    if interpreter:
        environment["PATH"] = f"{interpreter.executable.parent}:/usr/local/bin:/usr/bin:/bin"
        if interpreter.user_base:
            environment["PYTHONUSERBASE"] = str(interpreter.user_base)
        # An interpreter that was moved after it was built finds its own libpython only so.
        entries = os.environ.get(LIBRARY_PATH, "").split(os.pathsep)
        if own := [e for e in entries if any(map(PurePath(e).is_relative_to, interpreter.folders))]:
            environment[LIBRARY_PATH] = os.pathsep.join(own)
    return environment
