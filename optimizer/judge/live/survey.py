"""Runs the command on both versions to find the calls that reach the change."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from time import monotonic

from optimizer.cutting import shortened
from optimizer.execution.commands import Command
from optimizer.execution.environment import environment
from optimizer.execution.pool import Pool
from optimizer.judge.findings import Sides, TestsSeen
from optimizer.judge.live import selection
from optimizer.judge.live.runs import BOTH, Report, Runs
from optimizer.source.analysis.index import is_test
from sandbox.guest.protocol.live import Seen, WatchCalls
from sandbox.staging.snapshot import listed

# No test is begun after so many seconds: of the likeliest files, and of all files together. Where
# every hunk has been judged, the other files get less.
_FIRST_SECONDS, _ALL_SECONDS, _MORE_SECONDS = 15.0, 35.0, 6.0
# Merely importing all test files may take longer than that. A file of data is quick to collect.
_FIRST_MODULES, _FIRST_FILES = 6, 400
_DONOR_FILES, _MOST_CALLING = 8, 40
_LONGEST_COMMAND = 60
_LOOPBACK = re.compile(r"(localhost|127\.[\d.]+|::1|None)?(:\w+)?")


class CallSurvey:
    def __init__(self, pool: Pool, command: Command, sides: Sides, private: frozenset[str]) -> None:
        project = command.project
        sources = selection.read_sources(project, sides, listed(project.root))
        self._tests = {path: source for path, source in sources.items() if is_test(path)}
        self.classes = selection.changed_classes(project, sides)
        changed, classes = list(self.classes), sorted(chain(*self.classes.values()))
        names = [*classes, *(target.qualname for target in sides.entry_points)]
        inner = [f"{target.file}::{target.qualname}" for target in sides.entry_points]
        question = command.text, command.setup, environment(project.root, pool.options)
        reaching = sorted(sides.touching.original), classes, inner
        # A test may read a value, or reach a new method that overrides one, without passing a mark.
        defined = selection.outside_bodies(project, sides)
        self._idle = selection.IdleTests(project, sources, (question, reaching, changed, defined))
        order = WatchCalls(
            test_files=[path for path in self._tests if path.endswith(".py")],
            inner=inner,
            private=sorted(private),
            touching=[],
            classes=classes,
            changed=changed,
            first=selection.likeliest_first(self._tests, changed, names),
            idle=sorted(self._idle.names),
        )
        self.runs = Runs(pool, command, sides, order)
        self.sites: list[Seen] = []
        self.command = shortened(command.text, _LONGEST_COMMAND)
        self._originals: list[Report] = []
        self._candidates: list[Report] = []
        self._text = command.text
        self._began = monotonic()
        named = [path for path in order.first if path in command.text] or order.first
        modules = [path for path in named if path.endswith(".py")][:_FIRST_MODULES]
        data = [path for path in order.first[:_FIRST_FILES] if not path.endswith(".py")]
        self._first = modules + data if len(order.test_files) > 2 * _FIRST_MODULES else []

    def likeliest(self) -> list[Report]:
        seconds = _FIRST_SECONDS if self._first else _ALL_SECONDS
        return self._noted(self.runs.watch(BOTH, seconds, files=self._first or None, compiles=True))

    def others(self, is_wanted: bool) -> list[Report]:
        left = _ALL_SECONDS - min(monotonic() - self._began, _FIRST_SECONDS)
        if not (self._first and self._originals[0].left_out):
            return []
        seconds = left if is_wanted or not self.sites else _MORE_SECONDS
        return self._noted(self.runs.watch(BOTH, seconds, done=self._first, compiles=True))

    def _noted(self, reports: list[Report]) -> list[Report]:
        original, candidate = reports
        self._originals.append(original)
        self._candidates.append(candidate)
        self.sites += (candidate.seen | original.seen).values()
        # The last two are the process itself, and a test that may have been interrupted.
        ended = (r.tests[:-2] if r.out_of_time else r.tests for r in reports)
        ran = set.intersection(*({test.name for test in tests} for tests in ended))
        # Where nothing was reached, the cause may be one that the user is about to mend.
        idle = ran - {site.test for site in self.sites} - {"", *candidate.results.failed}
        if self.sites and idle:
            self._idle.add(idle)
            self.runs.order = replace(self.runs.order, idle=sorted(self._idle.names))
        return reports

    def texts(self, report: Report) -> Iterator[str]:
        """The literals of the test files that reach the change."""
        files = dict.fromkeys(site.caller.rpartition(":")[0] for site in report.seen.values())
        for path in list(files)[:_DONOR_FILES]:
            with suppress(SyntaxError, ValueError, RecursionError):
                for node in ast.walk(ast.parse(self._tests.get(path, b""))):
                    match node:
                        case ast.Constant(value=str(text)) if text:
                            yield text

    def tests(self) -> TestsSeen | None:
        """Nothing, where the command has no tests that can be told apart."""
        seconds = {test.name: test.seconds for report in self._originals for test in report.tests}
        if not any(seconds):
            return None
        calling: dict[str, dict[str, None]] = {}
        for site in sorted(self.sites, key=lambda site: seconds.get(site.test, 0.0)):
            calling.setdefault(site.entry_point, {})[site.test] = None
        passed, suspect = 0, set[str]()
        for before, after in zip(self._originals, self._candidates, strict=True):
            old, new = before.results, after.results
            passed += len(old.passed & new.passed)
            # Where the candidate's time ran out, the tests that it never began say nothing.
            due = {*new.started} if after.out_of_time else old.passed
            suspect |= (due & old.passed | {*new.failed}) - new.passed
            suspect |= set(filter(new.failure_of, old.passed))
        quickest = {name: [*filter(None, tests)][:_MOST_CALLING] for name, tests in calling.items()}
        return TestsSeen(self._text, quickest, passed, frozenset(suspect))

    def doubts(self) -> Iterator[str]:
        """A server that the command starts for itself answers, and is no obstacle."""
        attempts = [
            site.observed.reached
            for site in self.sites
            if site.observed.error or not _LOOPBACK.fullmatch(site.observed.reached)
        ]
        if not self.sites:
            attempts += (test.reached for r in self._originals if r.failed for test in r.tests)
        if address := next(filter(None, attempts), ""):
            yield f"`{self.command}` connects to {address}, and the sandbox has no network"

    def notes(self) -> Iterator[str]:
        if any(report.out_of_time for report in self._originals):
            count = sum(bool(test.name) for report in self._originals for test in report.tests)
            extent = f"the likeliest {count:,} tests" if count else "the first calls"
            yield f"there was time to watch only {extent} of `{self.command}`"
