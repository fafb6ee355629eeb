"""The workload on other data: small cuts of what it reads, varied within their schema."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, islice
from random import Random
from time import monotonic
from typing import NamedTuple

from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.execution.repetition import Repetition, steps_of
from optimizer.inputs.worlds import shrinking
from optimizer.inputs.worlds.tables import World
from optimizer.inputs.worlds.variation import WorldVariation
from optimizer.judge.commands.outputs import CommandResult, Divergence, difference, shows_something
from optimizer.judge.commands.program import objection
from optimizer.judge.commands.reading import Reading, reading_of
from optimizer.judge.commands.reproduction import as_python
from optimizer.judge.commands.runs import SLOW_PACE, Reference
from optimizer.judge.commands.serving import across_updates
from optimizer.judge.findings import Findings, Marks, Sides
from optimizer.judge.types import Criteria, Objection
from optimizer.source.types import Change
from optimizer.units import counted

_ORIGINAL, _CANDIDATE = 0, 1
# Worlds in the first round, of plain cuts, and in each later one. The same on every machine.
_CUTS, _ROUND = 8, 24
# The search ends after this many worlds that passed no new mark, or a third of that in a hurry.
_PATIENCE = 240
# Larger sizes in the code are for buffers and caches, and a world of that size takes too long.
_LARGEST_SIZE, _MOST_SIZES = 10_000, 3
# A world that has grown past this is run, but not varied further.
_LARGEST_VARIED = 200
_SHRINKING_SECONDS, _SHRINKING_ROUND = 15.0, 8
# Differences that the real command does not show, after which the forks are of no use.
_MOST_UNCONFIRMED = 2
# For runs that take a fraction of a second.
_QUICK_PACE = 997


class _Trial(NamedTuple):
    """Both versions in a world in which the original works."""

    world: World
    found: Divergence | None
    passed: Marks  # none where there was nothing to compare
    has_failed: bool  # the candidate


class Worlds:
    def __init__(self, pool: Pool, command: Command, criteria: Criteria) -> None:
        self._pool, self._command, self._criteria = pool, command, criteria
        self._readings: list[Reading | None] = []
        # Worlds that reached something new or showed a difference, to try first next time.
        self._telling: list[World] = []
        self._can_fork: bool | None = None

    def examine(self, sides: Sides, seconds: float, progress: Callable[[str], None]) -> Findings:
        """Where the command fails on the user's own data, it is left to Program to say so."""
        text, criteria = self._command.text, self._criteria
        if criteria.assume or set(criteria.allow) - {"rounding"}:
            return Findings(
                notes=(f"the data of `{text}` was not varied, under --assume or --allow",)
            )
        if not self._readings:
            progress(f"finding what `{text}` reads")
            self._readings.append(reading_of(self._pool, self._command, sides.original))
        if not (reading := self._readings[0]) or seconds <= 0:
            return Findings()
        project, both = self._command.project, (sides.original, sides.candidate)
        paths = {path for side in both for path in side.files}
        edited = [path for path in paths if len({side.read(project, path) for side in both}) > 1]
        # A file that the change edits is a part of the versions, and not of the world.
        reading = reading.without(edited)
        marked = sides.original | sides.marked_original, sides.candidate | sides.marked_candidate
        steps = steps_of(text) if self._can_fork is not False else []
        with ExitStack() as stack:
            libraries = list(reading.libraries)
            runs = Repetition(
                self._pool, stack, self._command, steps, libraries, marked, edited, reading.seconds
            )
            search = _Search(runs, reading, sides, criteria)
            return self._search(search, monotonic() + seconds, progress)

    def _search(
        self, search: "_Search", deadline: float, progress: Callable[[str], None]
    ) -> Findings:
        text, sides = self._command.text, search.sides
        passed, compared, unconfirmed = Marks(), 0, 0
        furthest: list[_Trial] = []
        for trial in search.trials(self._telling, deadline):
            if self._can_fork is None:
                self._can_fork = search.forks_faithfully(trial.world)
                if not self._can_fork:
                    in_shell = replace(search, runs=replace(search.runs, steps=[]), _tried=set())
                    return self._search(in_shell, deadline, progress)
            if trial.found and sides.mutant:
                # That a value no longer parses, whatever the data, shows only that it is loaded.
                if compared or not (trial.has_failed and sides.is_loaded):
                    return Findings(objection(text, trial.found))
                continue
            if trial.found:
                progress(f"shrinking data on which `{text}` differs")
                world = search.shrunk(trial.world, trial.found)
                if confirmed := search.confirmed(world):
                    self._telling.insert(0, world)
                    return Findings(confirmed, passed, (text,), compared + 1)
                if (unconfirmed := unconfirmed + 1) == _MOST_UNCONFIRMED:
                    break
                continue
            compared += 1
            if trial.passed - passed and trial.world not in self._telling:
                self._telling.append(trial.world)
            passed |= trial.passed
            furthest = [max([*furthest, trial], key=lambda each: len(each.passed.candidate))]
            if compared % _ROUND == 0:
                progress(f"varying the data of `{text}`: {compared:,} compared so far")
        if furthest and not sides.mutant and (stale := search.stale(furthest[0].world)):
            return Findings(stale, passed, (text,), compared + 1)
        notes = [f"`{text}` agrees on {counted(compared, 'variation')} of {search.subject}"]
        notes += [f"`{text}` differed on some varied data, but not when run again"] * bool(
            unconfirmed
        )
        return Findings(None, passed, (text,) * bool(compared), compared, notes=tuple(notes))


@dataclass
class _Search:
    runs: Repetition
    reading: Reading
    sides: Sides
    criteria: Criteria
    _tried: set[int] = field(default_factory=set)

    @property
    def subject(self) -> str:
        paths = [each.path for each in self.reading.data]
        files = paths if len(paths) <= 3 else [counted(len(paths), "data file")]
        others = ", ".join([*files, *self.reading.variables])
        return f"{others} and the time zone" if others else "the time zone"

    def trials(self, earlier: Sequence[World], deadline: float) -> Iterator[_Trial]:
        """Earlier worlds and plain cuts, then gaps, sizes that the code names and variations."""
        tables = [table for each in self.reading.data for table in each.tables]
        literals, random = self.sides.literals | self.reading.literals, Random(self.criteria.seed)
        vary = WorldVariation(tables, self.reading.variables, literals, random)
        sizes = [size for size in self.sides.literals.sizes if size <= _LARGEST_SIZE][:_MOST_SIZES]
        worlds = [world for world in earlier if list(world.rows) == tables]
        worlds += [vary.cut() for _ in range(_CUTS)]
        working: list[World] = []
        novel: list[World] = []
        gaps: Iterator[World] | None = None
        passed, idle = Marks(), 0
        patience = _PATIENCE / (3 if self.sides.mutant or self.sides.is_brief else 1)
        while idle < patience and monotonic() < deadline:
            idle += len(worlds)
            for trial in self._compare(list(filter(self._is_new, worlds)), deadline):
                if trial.world.size <= _LARGEST_VARIED:
                    working.append(trial.world)
                    novel += [trial.world] * bool(trial.passed - passed)
                idle = 0 if trial.passed - passed else idle
                passed |= trial.passed
                yield trial
            sources = ([vary.cut()], [vary.cut()], working, novel)
            starts = (random.choice(random.choice(sources) or [vary.cut()]) for _ in range(_ROUND))
            worlds = [vary.varied(start) for start in starts]
            if working:
                gaps = gaps or vary.with_gaps(max(working, key=lambda each: each.size))
                worlds[:0] = islice(gaps, _ROUND // 2)
            if working and sizes:
                worlds += vary.of_size(working[0], sizes.pop(0))

    def forks_faithfully(self, world: World) -> bool:
        """Whether a fork of the marked original does what the real command does."""
        if not self.runs.steps:
            return True
        [runs] = self.runs.run([self.reading.runs(world, (_ORIGINAL, 1))], 0)
        return bool(runs) and not self._reference(self.runs.command, world).compare(runs[0])

    def shrunk(self, world: World, found: Divergence) -> World:
        deadline = monotonic() + _SHRINKING_SECONDS

        def showing(worlds: Iterable[World]) -> list[World]:
            """Those that still show it, of the first round that has any."""
            fresh = filter(self._is_new, worlds)
            while monotonic() < deadline and (some := list(islice(fresh, _SHRINKING_ROUND))):
                trials = self._compare(some, deadline)
                if kept := [t.world for t in trials if t.found and t.found.where == found.where]:
                    return kept
            return []

        self._tried.clear()
        self._is_new(world)
        kept = [world]
        while less := showing(chain([shrinking.common(kept)], shrinking.smaller(world))):
            kept, world = less, min(less, key=lambda each: (each.size, len(each.variables)))
        # Columns are tried side by side, and those that can go are then taken together.
        columns = shrinking.texts_by_column(world)
        tries = [shrinking.without_texts(world, texts) for texts in columns]
        plain = showing(tries)
        can_go = (texts for texts, tried in zip(columns, tries, strict=True) if tried in plain)
        return (showing([reduce(shrinking.without_texts, can_go, world)]) or plain or [world])[0]

    def confirmed(self, world: World) -> Objection | None:
        settings = [f"{name}={value}" for name, value in world.variables.items()]
        given = [f"{counted(world.size, 'row')} of other data"] * bool(world.rows) + settings
        return self._objection(self.runs.command, world, f"given {' and '.join(given)}")

    def stale(self, world: World) -> Objection | None:
        if not (command := across_updates(self.runs.command, self.reading)):
            return None
        steps = self.runs.steps and steps_of(command.text)
        search = replace(self, runs=replace(self.runs, command=command, steps=steps), _tried=set())
        for trial in search._compare([world], monotonic()):
            if trial.found:
                when = "once its database changes between requests"
                return self._objection(command, search.shrunk(world, trial.found), when)
        return None

    def _objection(self, command: Command, world: World, when: str) -> Objection | None:
        """On exact bytes, and by the real command."""
        reference = self._reference(command, world)
        if reference.first.ending.status != 0:
            return None
        candidate = self.sides.candidate | Change(self.reading.files(world))
        after = reference.run(candidate)
        found = reference.compare(after) and reference.confirm(candidate, after)
        if not (found and found.is_sure):
            return None
        call = as_python(command, self.reading, world, found)
        plain = objection(self.runs.command.text, found, call)
        return plain._replace(reason=f"{plain.reason}, {when}")

    def _reference(self, command: Command, world: World) -> Reference:
        original = self.sides.original | Change(self.reading.files(world))
        return Reference(self.runs.pool, command, original, self.criteria, world.variables)

    def _is_new(self, world: World) -> bool:
        key = hash(repr((list(world.rows.values()), sorted(world.variables.items()))))
        is_new = key not in self._tried
        self._tried.add(key)
        return is_new

    def _compare(self, worlds: Sequence[World], deadline: float) -> list[_Trial]:
        orders = [self.reading.runs(world, (_ORIGINAL, 1), (_CANDIDATE, 1)) for world in worlds]
        results = self.runs.run(orders, deadline - monotonic())
        pairs = {
            n: list(map(CommandResult.of, runs)) for n, runs in enumerate(results) if len(runs) == 2
        }
        unlike = [n for n, (old, new) in pairs.items() if difference(old, new, (), self.criteria)]
        paces = [(_ORIGINAL, _QUICK_PACE), (_ORIGINAL, SLOW_PACE)]
        noise = self.runs.run([replace(orders[n], runs=paces) for n in unlike], _SHRINKING_SECONDS)
        again = {
            n: [CommandResult.of(r) for r in runs if r.ending.status == 0]
            for n, runs in zip(unlike, noise, strict=True)
        }
        trials = []
        for n, (old, new) in pairs.items():
            found = difference(old, new, again[n], self.criteria) if n in again else None
            is_compared = not found and shows_something(old, again.get(n, ()))
            passed = Marks(*(run.marks for run in results[n])) if is_compared else Marks()
            if is_compared or (found and found.is_sure):
                trials.append(_Trial(worlds[n], found, passed, new.ending.status != 0))
        return trials
