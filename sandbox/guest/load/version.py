"""Imports one module of one version of the project, under its real name."""

from __future__ import annotations

import builtins
import importlib
import operator
import os
import random
import sys
import traceback
from contextlib import suppress
from types import CodeType, ModuleType
from typing import NamedTuple

from ..observe import marks
from ..observe.attempts import AttemptWatcher
from ..protocol.calls import Load, Loaded
from . import clock
from .overlay import lay_over


class ImportFailed(Exception):
    pass


class Added(NamedTuple):
    module: ModuleType
    names: frozenset[str]
    code: CodeType


class ImportedVersion:
    def __init__(self, module: ModuleType, order: Load, project: str, scratch: str) -> None:
        self.module, self.project, self.scratch = module, project, scratch
        self.filename = os.path.join(project, order.path)
        modules = {
            vars(m).get("__file__"): m for m in list(sys.modules.values()) if type(m) is ModuleType
        }
        # For each imported module that the change touches, and for this one in any case.
        self.added = {module: Added(module, frozenset(), compile("", "<additions>", "exec"))}
        # What the candidate adds or drops must not change the meaning of an input.
        self.namespace = dict(vars(module))
        for each in order.additions:
            if found := modules.get(os.path.join(project, each.path)):
                code = compile(each.code, "<additions>", "exec")
                self.added[found] = Added(found, frozenset(each.names), code)
            if found is module:
                self.namespace = {k: v for k, v in vars(module).items() if k not in each.names}
                for statement in each.lost_imports:
                    with suppress(ImportError):
                        exec(statement, self.namespace)

    def missing(self, names: list[str]) -> list[str]:
        lacking = []
        for name in names:
            try:
                operator.attrgetter(name)(self.module)
            except AttributeError:
                lacking += [] if hasattr(builtins, name) else [name]
        return lacking


def load_version(order: Load, project: str, scratch: str) -> tuple[ImportedVersion, Loaded]:
    path = os.path.join(project, order.path)
    sys.path[:0] = [os.path.normpath(os.path.join(project, root)) for root in order.import_roots]
    sys.argv[:] = [path]
    lay_over(project, order.files, {order.module: path})
    # The guest may have imported a standard module of the same name.
    sys.modules.pop(order.module.partition(".")[0], None)
    clock.install()
    clock.install_timers(project)
    marks.install()
    random.seed(0)
    reach = AttemptWatcher(project, scratch)
    if order.watched:
        reach.install()
    os.chdir(project)
    try:
        exec(order.setup, {"__name__": "<setup>"})
        module = importlib.import_module(order.module)
    except BaseException as error:
        raise ImportFailed(_explain(error, project)) from None
    reach.enabled = False
    if order.is_async:
        importlib.import_module("asyncio")  # or else every job would
    return ImportedVersion(module, order, project, scratch), Loaded(
        reach.take_attempts(), [*marks.take()]
    )


def _explain(error: BaseException, project: str) -> str:
    message = traceback.format_exception_only(type(error), error)[-1].strip()
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(project)
    ]
    if not frames:
        return message
    return f"{message} ({os.path.relpath(frames[-1].filename, project)}, line {frames[-1].lineno})"
