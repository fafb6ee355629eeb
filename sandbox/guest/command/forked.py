"""Runs a command's Python steps in forks, so that its libraries are imported only once.

A fork is not quite a fresh interpreter. What it shows only guides the host.
"""

from __future__ import annotations

import atexit
import gc
import io
import os
import runpy
import signal
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from ..protocol.commands import PythonStep
from . import startup

if TYPE_CHECKING:
    from .shell import Shell

_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_NEEDED = ("pkgutil", f"{__package__}.passed")
_tried: set[str] = set()


def preload(libraries: list[str], project: str) -> bool:
    """Whether forks can stand for the command, which they cannot once the project is imported."""
    if not libraries:
        return True
    import_module(f"{__package__}.chance").replace_clocks()
    for name in (*libraries, *_NEEDED):
        if name not in _tried:
            _tried.add(name)
            # Some need the project's settings first.
            with suppress(Exception, SystemExit):
                import_module(name)
    gc.freeze()
    modules = [m for m in list(sys.modules.values()) if type(m) is type(sys)]
    files = (vars(module).get("__file__") or "" for module in modules)
    return not any(f.startswith(project + os.sep) and "site-packages" not in f for f in files)


def start(
    shell: Shell, steps: list[PythonStep], variables: Mapping[str, str], output: int, errors: int
) -> int:
    """Returns a process that ends as the steps, joined by `&&`, would."""
    if pid := os.fork():
        return pid
    status = 1
    try:
        os.dup2(output, 1)
        os.dup2(errors, 2)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        for step in steps:
            # The last step needs no fork of its own.
            if step is steps[-1] or not (pid := os.fork()):
                _enter(shell, step, variables)
                status = _interpret([shell.in_copy(word) for word in step.arguments], shell)
                break
            if status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
                break
    finally:
        os._exit(status)


def _enter(shell: Shell, step: PythonStep, variables: Mapping[str, str]) -> None:
    # The shell's time limit reaches only the first process.
    signal.alarm(int(shell.order.seconds) + 1)
    os.chdir(os.path.join(shell.cwd, shell.in_copy(step.folder)))
    environment = shell.environment(variables)
    given = {name: shell.in_copy(value) for name, value in step.variables.items()}
    path = [
        *given.pop("PYTHONPATH", "").split(os.pathsep),
        *environment["PYTHONPATH"].split(os.pathsep),
    ]
    os.environ.update(environment, **given)
    time.tzset()
    project = shell.site.project + os.sep
    others = [e for e in sys.path if not (e + os.sep).startswith(project) or "site-packages" in e]
    sys.path[:] = dict.fromkeys([*map(os.path.abspath, filter(None, path)), *others])
    sys.path_importer_cache.clear()


def _interpret(arguments: list[str], shell: Shell) -> int:
    """What `python ARGUMENTS` does, up to its exit status."""
    status = 0
    try:
        startup.start(*shell.startup)
        if arguments[0] == "-c":
            sys.path.insert(0, "")
            sys.argv[:] = ["-c", *arguments[2:]]
            sys.modules["__main__"] = main = type(sys)("__main__")
            exec(arguments[1], vars(main))
        elif arguments[0] == "-m":
            sys.path.insert(0, os.getcwd())
            sys.argv[:] = arguments[1:]
            runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        else:
            sys.path.insert(0, os.path.dirname(os.path.realpath(arguments[0])))
            sys.argv[:] = arguments
            runpy.run_path(os.path.abspath(arguments[0]), run_name="__main__")
    except SystemExit as error:
        status = error.code if isinstance(error.code, int) else int(error.code is not None)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        status = 1
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    unclosed = [each for each in gc.get_objects() if type(each) in _FILES]
    for file in (*unclosed, sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            file.flush()
    return status
