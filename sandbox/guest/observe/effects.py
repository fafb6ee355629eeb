"""Collects what a call does besides returning: output, warnings, logs, files and random draws."""

from __future__ import annotations

import decimal
import hashlib
import logging
import os
import random
import re
import shutil
import sys
import tempfile
import warnings
from typing import Any

from .attempts import AttemptWatcher

_ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]{6,}")
# Where the code stands is free, so a traceback that is printed counts by its last line.
_FRAMES = re.compile(r'(?<=\(most recent call last\):\n)(?:  File ".*\n|    .*\n|  \[Prev.*\n)+')
# A longer file is compared by its digest.
_SHOWN_FILE_BYTES = 2000


def without_addresses(text: str) -> str:
    """Of objects in memory, and of the frames of a traceback in the code."""
    return _ADDRESS.sub("0x...", _FRAMES.sub("", text) if "Traceback" in text else text)


class Effects:
    """Takes over the process's streams, warnings and logging for good: make one in a fork."""

    def __init__(self, project: str, scratch: str) -> None:
        self._scratch = scratch
        self._streams = {"stdout": self._redirect(1), "stderr": self._redirect(2)}
        self._warnings: list[tuple[str, str]] = []
        self._logs: list[tuple[str, str, str]] = []
        self._settings = _settings()
        warnings.simplefilter("always")
        # When it fires depends on the garbage collector.
        warnings.simplefilter("ignore", ResourceWarning)
        warnings.showwarning = self._warn
        # Every level is on, as a caller may turn it on.
        logging.Logger.isEnabledFor = lambda self, level: True  # type: ignore[method-assign]
        logging.Logger.handle = self._log  # type: ignore[method-assign,assignment]
        self.reach = AttemptWatcher(project, scratch)
        self.reach.install()

    def _redirect(self, descriptor: int) -> int:
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            os.dup2(file.fileno(), descriptor)
        return descriptor

    def _warn(self, message: Any, category: type[Warning], *_: Any, **__: Any) -> None:
        self._warnings.append((category.__name__, without_addresses(str(message))))

    def _log(self, record: logging.LogRecord) -> None:
        if record.name == "asyncio":
            return
        try:
            text = record.getMessage()
        except (TypeError, ValueError):  # logging survives a bad format, and so must we
            text = str(record.msg)
        self._logs.append((record.name, record.levelname, without_addresses(text)))

    def begin(self) -> None:
        """Forget what building the arguments did but for its files, and seed the generators."""
        self._collect_output()
        self._settings = _settings()
        seed_generators()

    def progress(self) -> int:
        """A count that rises with every effect, to tell when a lazy result has them."""
        return sum(map(_written, self._streams.values())) + len(self._warnings) + len(self._logs)

    def collect(self) -> dict[str, Any]:
        found = self._collect_output()
        if files := self.take_files():
            found["files"] = files
        if (settings := _settings()) != self._settings:
            names = sorted({*settings, *self._settings}, key=repr)
            changed = (name for name in names if settings.get(name) != self._settings.get(name))
            found["settings"] = {name: settings.get(name) for name in changed}
        return found

    def _collect_output(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, descriptor in self._streams.items():
            if size := _written(descriptor):
                text = os.pread(descriptor, size, 0).decode(errors="backslashreplace")
                found[name] = without_addresses(text)
                os.lseek(descriptor, 0, os.SEEK_SET)
        if self._warnings:
            found["warnings"], self._warnings = self._warnings, []
        if self._logs:
            found["logs"], self._logs = self._logs, []
        return found

    def take_files(self) -> dict[str, Any]:
        """What is in the scratch folder, which is then empty."""
        files: dict[str, Any] = {}
        if not self.reach.touched_files:
            return files
        for folder, folders, names in os.walk(self._scratch):
            for name in folders + names:
                path = os.path.join(folder, name)
                if not os.path.islink(path):
                    content = None if name in folders else _content(path)
                    files[os.path.relpath(path, self._scratch)] = content
        self.reach.enabled = False
        for entry in os.scandir(self._scratch):
            (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.remove)(entry.path)
        self.reach.enabled, self.reach.touched_files = True, False
        return dict(sorted(files.items()))


def _written(descriptor: int) -> int:
    (sys.stdout if descriptor == 1 else sys.stderr).flush()
    return os.lseek(descriptor, 0, os.SEEK_CUR)


def _content(path: str) -> Any:
    with open(path, "rb") as file:
        content = file.read()
    if len(content) <= _SHOWN_FILE_BYTES:
        return content
    return f"{len(content)} bytes, SHA-256 {hashlib.sha256(content).hexdigest()}"


def _settings() -> dict[Any, Any]:
    """Process-wide settings and variables that a call could leave changed for its caller."""
    context = decimal.getcontext()
    return {
        "recursion limit": sys.getrecursionlimit(),
        "decimal context": (context.prec, context.rounding),
        **vars(os.environ)["_data"],
    }


_seed = 0


def use_seed(seed: int) -> None:
    global _seed
    _seed = seed


def seed_generators() -> None:
    random.seed(_seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(_seed)


def generator_states() -> dict[str, float]:
    """The next draw of each global generator that has moved since it was seeded."""
    generators = {"random": random}
    if numpy := sys.modules.get("numpy"):
        generators["numpy.random"] = numpy.random
    draws = {name: generator.random() for name, generator in generators.items()}
    seed_generators()
    return {name: draw for name, draw in draws.items() if draw != generators[name].random()}
