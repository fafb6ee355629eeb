"""Forks where a call is about to be made, and makes other calls there."""

from __future__ import annotations

import ast
import functools
import gc
import os
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from itertools import islice

# Bound early, since tests replace these.
from os import _exit, fork, waitpid
from time import thread_time
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from ..command import spool
from ..load import clock
from ..load.subject import Arguments
from ..observe import marks
from ..observe.effects import Effects, use_seed
from ..observe.results import awaited, lazy_items
from ..protocol import codec
from ..protocol.live import AS_GIVEN, GIVEN, ForkedCalls, LiveOutcome
from .chance import reseed
from .files import Journal, Notes, undone
from .observation import MOST_ITEMS, LiveObservation
from .state import Databases, PublicGlobals

# Taking a snapshot is our work, and must not run into the limit that is meant for the call.
_SNAPSHOT_SECONDS = 10.0
# A call that cannot be interrupted, or waits for a lock that another thread held at the fork, ends
# the fork after so many times its limit.
_WAITING = 10
_MOST_TIME_OUTS = 3
_DONE = 73  # a status that a call which ends the process itself is unlikely to give
# The first call may have to import modules and compile patterns.
_FIRST_CALL_SECONDS = 2.0


class RuledOut(BaseException):
    """An annotation rules out one of the arguments."""


class _Late(BaseException):
    pass


class Invocation(NamedTuple):
    function: Callable[..., Any]
    arguments: Arguments
    makes_first: bool = False  # it is an `__init__`, whose result is its first argument


class _Watcher(Protocol):
    def observation(self, arguments: Arguments) -> LiveObservation: ...
    def changed_modules(self) -> list[ModuleType]: ...
    def enter_fork(self, checking: bool) -> None: ...
    def take_reached(self) -> str: ...


def import_for(batch: ForkedCalls) -> None:
    """Once, rather than in each fork."""
    for name in dict.fromkeys(
        re.findall(r"__import__\('([\w.]+)'", "".join([batch.setup, *batch.sources]))
    ):
        with suppress(Exception):
            import_module(name)


def run(
    batch: ForkedCalls, given: Invocation | None, watcher: _Watcher, chance: int
) -> list[LiveOutcome]:
    """Where a call ends the fork, its outcome is the last."""
    with undone() as journal:
        notes = Notes()
        if not (pid := fork()):
            try:
                use_seed(chance)
                reseed(chance)
                _Fork(batch, given, watcher, journal).run(notes)
            finally:
                _exit(_DONE)
        status = os.waitstatus_to_exitcode(waitpid(pid, 0)[1])
        observed = list(map(codec.trust, notes.take()))
    if status != _DONE and len(observed) < len(batch.sources):
        late = -status == signal.SIGALRM
        observed.append(LiveOutcome("timed_out" if late else "crashed", f"status {status}"))
    return observed


def _interrupt(*_: object) -> None:
    raise _Late


def _limit(seconds: float) -> None:
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds * _WAITING)


class _Fork:
    def __init__(
        self, batch: ForkedCalls, given: Invocation | None, watcher: _Watcher, journal: Journal
    ) -> None:
        self._seconds, self._sources = batch.seconds, batch.sources
        self._setup = batch.setup
        self._given = given
        self._watcher = watcher
        self._journal = journal
        self._databases = Databases()
        # Otherwise a collection would copy every page, and run the command's finalizers.
        gc.freeze()
        sys.settrace(None)
        signal.signal(signal.SIGPROF, _interrupt)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        journal.start()
        for path in self._databases.paths():
            journal.keep_database(path)
        clock.install()
        os.makedirs(empty := f"{spool.folder}/empty", exist_ok=True)
        self._effects = Effects(empty, empty)
        self._effects.reach.enabled = False
        sys.stdout, sys.stderr = (
            open(fd, "w", encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
            for fd in (1, 2)
        )

    def run(self, notes: Notes) -> None:
        late = 0
        self._watcher.enter_fork(checking=False)
        _limit(self._seconds + _FIRST_CALL_SECONDS)
        with suppress(BaseException):
            exec(self._setup, {})
        for place, source in enumerate(self._sources):
            try:
                observed = self._observe(source, self._seconds + _FIRST_CALL_SECONDS * (not place))
            except RuledOut:
                observed = LiveOutcome("excluded")
            except _Late:
                observed, late = LiveOutcome("timed_out"), late + 1
            _limit(_SNAPSHOT_SECONDS)
            notes.add(codec.encode(observed))
            if late == _MOST_TIME_OUTS:
                return

    def _observe(self, source: str, limit: float) -> LiveOutcome:
        self._watcher.enter_fork(checking=source != AS_GIVEN)
        self._effects.begin()
        self._written()
        marks.take()
        _limit(limit)
        began = thread_time()
        try:
            call = self._built(source) if source != AS_GIVEN else self._given
        except (Exception, SystemExit) as error:
            return LiveOutcome("unbuilt", type(error).__name__)
        assert call
        observation = self._watcher.observation(call.arguments)
        observation.look_before()
        # They may be large tables, so they are looked at only around the command's own call.
        modules = self._watcher.changed_modules() if source == AS_GIVEN else ()
        variables = PublicGlobals(modules, observation.digest)
        try:
            self._make(call, observation)
        except (RuledOut, _Late):
            raise
        except BaseException as error:
            observation.raised(error)
        seconds, passed = thread_time() - began, marks.take()
        _limit(_SNAPSHOT_SECONDS)
        effects = self._effects.collect()
        changes = {"files": self._written(), "globals": variables.changes()}
        effects.update({aspect: each for aspect, each in changes.items() if each})
        return observation.finish(passed, seconds, self._watcher.take_reached(), effects)

    def _written(self) -> dict[str, Any]:
        return self._journal.take_changes() | self._databases.take_changes()

    def _make(self, call: Invocation, observation: LiveObservation) -> None:
        args, kwargs = call.arguments
        result = awaited(call.function(*args, **kwargs))
        if (items := lazy_items(result)) is None:
            observation.returned(args[0] if call.makes_first else result)
            return
        observation.is_lazy()
        for item in islice(items, MOST_ITEMS):
            observation.yielded(item)

    def _built(self, source: str) -> Invocation:
        """The last statement is a call or a property. Its object counts as an argument."""
        args, kwargs = self._given.arguments if self._given else ((), {})
        given: dict[Any, Any] = dict(enumerate(args))
        namespace = {GIVEN: given | kwargs, "__arguments__": _arguments}
        module = ast.parse(source)
        last: Any = module.body.pop()
        exec(compile(module, "<call>", "exec"), namespace)

        def value(node: ast.expr) -> Any:
            return eval(compile(ast.Expression(node), "<call>", "eval"), namespace)

        if isinstance(node := last.value, ast.Attribute):
            return Invocation(lambda owner: getattr(owner, node.attr), ((value(node.value),), {}))
        head, node.func = node.func, ast.copy_location(ast.Name("__arguments__", ast.Load()), node)
        owner = value(head.value)
        args, kwargs = value(node)
        if isinstance(owner, (type, ModuleType)):
            return Invocation(getattr(owner, head.attr), (args, kwargs))
        return Invocation(functools.partial(_call_method, head.attr), ((owner, *args), kwargs))


def _arguments(*args: Any, **kwargs: Any) -> Arguments:
    return args, kwargs


def _call_method(name: str, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(owner, name)(*args, **kwargs)
