"""The probe that reports each test of pytest and unittest.

This module is also a pytest plugin, imported before pytest is: PYTEST_DONT_REWRITE.
"""

from __future__ import annotations

import os
import signal
import traceback
from time import perf_counter
from typing import Any

from ..protocol.commands import EndedTest, PatienceRanOut, StartedTest, WatchTests
from . import services, spool

_LONGEST_ERROR = 500
_PLUGINS = "PYTEST_PLUGINS"
_BEGAN = perf_counter()

_order = WatchTests()
_begun = 0
# The test under way. One that it runs in turn, in this process, is its own business.
_running: Any = None


def start(order: WatchTests) -> None:
    global _order
    _order = order
    _watch_unittest()
    if order.limit:
        signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGTERM))
        signal.setitimer(signal.ITIMER_REAL, order.limit)
    if __name__ not in (plugins := os.environ.get(_PLUGINS, "")):
        os.environ[_PLUGINS] = f"{__name__},{plugins}".rstrip(",")


def _has_time() -> bool:
    if _order.patience and _begun and perf_counter() - _BEGAN > _order.patience:
        spool.report(PatienceRanOut())
        return False
    return _order.most is None or _begun < _order.most


def _begin(test: object, name: str) -> None:
    global _running, _begun
    if _running is None:
        _running, _begun = test, _begun + 1
        spool.report(StartedTest(name))


def _end(test: object) -> None:
    global _running
    if _running is test:
        _running = None


def _report_failure(name: str, error: BaseException) -> None:
    # Pytest wraps what a test file raises at its import.
    if type(error).__name__ == "CollectError":
        error = error.__cause__ or error
    services.note_error(error)
    prefix = spool.project + os.sep
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    own = [file[len(prefix) :] for file in files if file.startswith(prefix)]
    text = "".join(traceback.format_exception_only(type(error), error)).strip()
    spool.report(EndedTest(name, False, text[:_LONGEST_ERROR], own[-1] if own else ""))


def _watch_unittest() -> None:
    from unittest import TestResult

    def stopped(result: TestResult, test: Any) -> None:
        _end(test)
        if _running is None and not _has_time():
            result.stop()

    def succeeded(result: TestResult, test: Any) -> None:
        if test is _running:
            spool.report(EndedTest(test.id(), True))

    def failed(result: TestResult, test: Any, *details: Any) -> None:
        # A class's fixtures fail between tests.
        if details[-1] and (_running is test or _running is None):
            _report_failure(test.id(), details[-1][1])

    def noting(method: Any, note: Any) -> Any:
        def noted(result: TestResult, test: Any, *details: Any, **named: Any) -> Any:
            note(result, test, *details, *named.values())
            return method(result, test, *details, **named)

        return noted

    notes = {
        "startTest": lambda _, test: _begin(test, test.id()),
        "stopTest": stopped,
        "addSuccess": succeeded,
        **dict.fromkeys(("addFailure", "addError", "addSubTest"), failed),
    }
    for name, note in notes.items():
        setattr(TestResult, name, noting(getattr(TestResult, name), note))


def pytest_configure(config: Any) -> None:
    # Tests that already fail must not keep the others from running.
    config.option.continue_on_collection_errors = True
    config.option.maxfail = 0


def pytest_collection_modifyitems(items: list[Any]) -> None:
    if _order.only is not None:
        wanted = set(_order.only)
        items[:] = [item for item in items if item.nodeid in wanted]


def pytest_runtest_protocol(item: Any) -> bool | None:
    if _running is not None or _has_time():
        return None
    item.session.shouldstop = "out of time"
    return True


def pytest_runtest_logstart(nodeid: str) -> None:
    _begin(nodeid, nodeid)


def pytest_runtest_logfinish(nodeid: str) -> None:
    if _running == nodeid:
        _end(_running)


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed or (report.passed and report.when == "call"):
        spool.report(EndedTest(report.nodeid, report.passed))


def pytest_exception_interact(node: Any, call: Any) -> None:
    _report_failure(node.nodeid, call.excinfo.value)
