"""Makes pytest and unittest run the chosen tests in the chosen order, and say which one runs.

This module is also a pytest plugin, imported before pytest is: PYTEST_DONT_REWRITE.
"""

from __future__ import annotations

import functools
import os
import sys
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..command import spool
from ..protocol.live import LeftOut, WatchCalls

# Rewriting assertions takes most of the time of a collection.
# A project that makes errors of warnings may be older than its pytest.
_OPTIONS = "--assert=plain --tb=no -p no:randomly -W ignore::pytest.PytestWarning"

_order: WatchCalls
_turn_to: Callable[[str], None]
_idle: frozenset[str]
_only: frozenset[str] | None
_done: set[Path] = set()
_wanted: set[Path] | None = None  # the files to run, and the folders that hold them
_under_pytest = False


def install(order: WatchCalls, turn_to: Callable[[str], None]) -> None:
    """`turn_to` is told each test's name as it starts, and an empty one as it ends."""
    global _order, _turn_to, _idle, _only
    _order, _turn_to = order, turn_to
    _idle, _only = frozenset(order.idle), None if order.only is None else frozenset(order.only)
    _done.update(Path(spool.project, path) for path in order.done)
    if order.files is not None:
        _keep_to({Path(spool.project, path) for path in order.files})
    if __name__ not in (plugins := os.environ.get("PYTEST_PLUGINS", "")):
        os.environ["PYTEST_PLUGINS"] = f"{__name__},{plugins}".rstrip(",")
        os.environ["PYTEST_ADDOPTS"] = f"{os.environ.get('PYTEST_ADDOPTS', '')} {_OPTIONS}"
    call = unittest.TestCase.__call__

    def call_if_chosen(test: unittest.TestCase, *args: Any, **kwargs: Any) -> Any:
        if _under_pytest:
            return call(test, *args, **kwargs)
        file = getattr(sys.modules.get(type(test).__module__), "__file__", None) or ""
        if not (_is_chosen(test.id()) and _has_tests(Path(file).absolute())):
            return None
        turn_to(test.id())
        try:
            return call(test, *args, **kwargs)
        finally:
            turn_to("")

    unittest.TestCase.__call__ = call_if_chosen  # type: ignore[method-assign,assignment]


def _keep_to(files: set[Path]) -> None:
    global _wanted
    _wanted = {path for file in files for path in (file, *file.parents)}


def _has_tests(path: Path) -> bool:
    if path.name == "__init__.py" or (path not in _done and (_wanted is None or path in _wanted)):
        return True
    _report_left_out()
    return False


@functools.cache
def _report_left_out() -> None:
    spool.report(LeftOut())


def _is_chosen(test: str) -> bool:
    return test not in _idle and (_only is None or test in _only)


def pytest_configure(config: Any) -> None:
    global _under_pytest
    _under_pytest = True
    # Which worker runs a test, and after which others, would be left to chance.
    config.option.dist = "no"
    if _only is not None:
        _keep_to({Path(config.rootdir, test.partition("::")[0]) for test in _only})


def pytest_make_collect_report(collector: Any) -> Any:
    """Finds no tests in the other files, without importing them."""
    from _pytest.reports import CollectReport

    if _has_tests(Path(collector.fspath)):
        return None
    return CollectReport(collector.nodeid, "passed", None, [])


def pytest_collection_modifyitems(items: list[Any]) -> None:
    ranks = {os.path.join(spool.project, path): rank for rank, path in enumerate(_order.first)}
    chosen = [item for item in items if _is_chosen(item.nodeid)]
    items[:] = sorted(chosen, key=lambda item: ranks.get(str(item.fspath), len(ranks)))


def pytest_runtest_logstart(nodeid: str) -> None:
    _turn_to(nodeid)


def pytest_runtest_logfinish() -> None:
    _turn_to("")
