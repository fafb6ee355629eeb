"""What each Python process of a command does first. Without probes it imports next to nothing."""

from __future__ import annotations

import os
import sys

from ..observe import marks

_GUEST = __name__.partition(".")[0]


def start(folder: str, project: str, probes: list[str], setup: str) -> None:
    """A probe is a guest module with a function `start(order)`. Its order lies in `folder`."""
    marks.install()
    try:
        if probes:
            _start_probes(folder, project, probes)
        _run_other_sitecustomize(folder)
        if setup:
            exec(compile(setup, "<setup>", "exec"), {"__name__": "__setup__"})
    except Exception:
        # Python would only print a warning, and run the command without.
        sys.excepthook(*sys.exc_info())
        os._exit(1)


def _run_other_sitecustomize(folder: str) -> None:
    """The project's or the interpreter's, which ours hides."""
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != folder])
    if spec and spec.loader:
        module = type(sys)(spec.name)
        module.__file__ = spec.origin
        spec.loader.exec_module(module)


def _start_probes(folder: str, project: str, probes: list[str]) -> None:
    from importlib import import_module

    from ..protocol import codec
    from . import spool

    spool.folder, spool.project = folder, project
    for name in probes:
        # The import comes first, since it defines the order's type.
        probe = import_module(f"{_GUEST}.{name}")
        with open(os.path.join(folder, name), "rb") as order:
            probe.start(codec.trust(order.read()))
