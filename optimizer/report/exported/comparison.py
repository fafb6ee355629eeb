"""Runs a call on both versions, and asks the judge's own walk whether they differ."""

import ast
import inspect
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

import pytest
from hypothesis.strategies import SearchStrategy

from optimizer.cutting import where_it_differs
from optimizer.execution.outcome import Status, Tree
from optimizer.judge.compare.ordering import Arrangement
from optimizer.judge.compare.rounding import NUDGES, excuses, nudge
from optimizer.judge.compare.walk import Difference, Walk
from optimizer.report.exported.calls import (
    CallTimedOut,
    Observed,
    build,
    finish,
    observe,
    time_limit,
)
from optimizer.report.exported.strategies import calls_like
from optimizer.report.exported.versions import BothVersions

# Of processor time: the most for the original, and what the rewrite gets beyond twice that.
_LONGEST_SECONDS, _SPARE_SECONDS = 30.0, 2.0
_SHOWN = 2_000  # characters of a call or an outcome
_NON_FINITE = re.compile(r"(float|Decimal)\('[-+]?s?(nan|inf)", re.IGNORECASE)


@dataclass
class Comparison:
    versions: BothVersions
    calls: list[str]
    assume: list[str]
    allow: list[str]
    tolerance: float
    file: Path  # the exported test

    def check(self, call: str, seconds: float = _LONGEST_SECONDS, assumed: bool = False) -> bool:
        """Fails if the two versions differ on this call. Says whether it could be compared."""
        __tracebackhide__ = True
        expected = self._in_domain(call, seconds, assumed)
        if expected is None:
            return False
        actual = self._observe("rewrite", call, 2 * seconds + _SPARE_SECONDS)
        found = self._difference(call, expected, actual)
        if found and self._difference(call, expected, self._observe("original", call)):
            # The original keeps state between calls, or reads the clock. New imports tell which.
            expected, again, actual = (
                self._afresh(name, call) for name in ("original", "original", "rewrite")
            )
            if expected is None or self._difference(call, expected, again):
                return False
            found = self._difference(call, expected, actual)
        if found and not found.incomparable:
            before, after = (ascii(each and each.aspects) for each in (expected, actual))
            pytest.fail(
                f"{found.reason[0].upper()}{found.reason[1:]}:\n{call[:_SHOWN]}\n"
                f"original: {where_it_differs(before, after, _SHOWN)}\n"
                f"rewrite:  {where_it_differs(after, before, _SHOWN)}"
            )
        return not found

    def new_calls(self) -> SearchStrategy[str]:
        return calls_like(self.calls)

    def time(self, name: str, call: str, benchmark: Any) -> None:
        with self.versions.active(name) as module:
            # A call may change its arguments, so each round builds its own.
            benchmark.pedantic(
                finish, setup=lambda: ((build(module, call),), {}), rounds=20, warmup_rounds=2
            )

    @cached_property
    def slowest_call(self) -> str:
        def seconds(call: str) -> float:
            began = time.perf_counter()
            outcome = self._in_domain(call)
            returned = outcome and outcome.status is Status.RETURNED
            return time.perf_counter() - began if returned else 0.0

        return max(self.calls, key=seconds)

    def results(self) -> str:
        return ascii([outcome and outcome.tree for outcome in map(self._in_domain, self.calls)])

    def _observe(self, name: str, call: str, seconds: float = _LONGEST_SECONDS) -> Observed | None:
        """None if the call cannot be set up, or runs out of something."""
        with (
            self.versions.active(name) as module,
            suppress(Exception, CallTimedOut),
            time_limit(seconds),
        ):
            return observe(build(module, call), self.versions.owns)
        return None

    def _afresh(self, name: str, call: str) -> Observed | None:
        self.versions.forget()
        return self._observe(name, call)

    def _in_domain(
        self, call: str, seconds: float = _LONGEST_SECONDS, assumed: bool = False
    ) -> Observed | None:
        if "non-finite" in self.allow and _NON_FINITE.search(call):
            return None
        if self.assume and not assumed and not self._meets_assumptions(call, seconds):
            return None
        outcome = self._observe("original", call, seconds)
        if outcome is None or outcome.status is Status.RETURNED:
            return outcome
        return None if "errors" in self.allow or outcome.status is Status.TRIPPED else outcome

    def _meets_assumptions(self, call: str, seconds: float) -> bool:
        with (
            self.versions.active("original") as module,
            suppress(Exception, CallTimedOut),
            time_limit(seconds),
        ):
            function, args, kwargs = build(module, call)
            bound = inspect.signature(function).bind(*args, **kwargs)
            bound.apply_defaults()
            return all(eval(each.strip(), vars(module) | bound.arguments) for each in self.assume)
        return False

    def _difference(
        self, call: str, expected: Observed, actual: Observed | None
    ) -> Difference | None:
        if actual is None:
            return Difference("ending", "the rewrite runs out of time, memory or stack")
        ignored = frozenset(each.removeprefix("state:") for each in self.allow if ":" in each)
        trees, status = (expected.tree, actual.tree), expected.status

        def in_another_order(nested: bool) -> bool:
            before, after = (Arrangement(tree, nested).sorted() for tree in trees)
            return not Walk(self.tolerance, ignored).trees(before, after, status)

        found = Walk(self.tolerance, ignored).trees(*trees, status)
        if found and found.floats and "rounding" in self.allow:
            values = [node.value for node in _constants(ast.parse(call))]
            excused = excuses(expected.tree, self._nudged(call), status, values)
            found = Walk(self.tolerance, ignored, excused).trees(*trees, status)
        if not found or ("order" in self.allow and in_another_order(False)):
            return None
        return None if in_another_order(True) and self._follows_the_hash_seed else found

    def _nudged(self, call: str) -> Iterator[Tree]:
        random = Random(0)
        for _ in range(NUDGES):
            for node in _constants(tree := ast.parse(call)):
                if isinstance(node.value, float):
                    node.value = nudge(node.value, random)
            if outcome := self._observe("original", ast.unparse(tree)):
                yield outcome.tree

    @cached_property
    def _follows_the_hash_seed(self) -> bool:
        """A caller cannot rely on an order that changes from one process to the next."""
        script = (
            "import os, runpy, sys; names = runpy.run_path(sys.argv[1]); "
            "os.chdir(sys.argv[2]); print(names['comparison']().results())"
        )
        first, second = (
            subprocess.check_output(
                [sys.executable, "-c", script, self.file, Path.cwd()],
                env={**os.environ, "PYTHONHASHSEED": seed},
                cwd=self.versions.root,
            )
            for seed in "01"
        )
        return first != second


def _constants(tree: ast.AST) -> list[ast.Constant]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Constant)]
