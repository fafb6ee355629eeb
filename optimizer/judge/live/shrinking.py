"""Looks for smaller calls on which the two versions differ in the same way."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice, repeat, zip_longest
from time import monotonic

from optimizer.inputs.recipes import HOLE, Node
from optimizer.inputs.shrinking import complexity, shrinks
from optimizer.judge.live import texts
from optimizer.judge.live.runs import Runs, SideRun, Trial
from optimizer.judge.live.sources import needs_its_site, own_domain, parts_of, replaced
from sandbox.guest.protocol.live import LiveOutcome

_SECONDS, _ROUND_SECONDS = 15.0, 2.5
_AT_ONCE, _IN_A_FORK = 400, 25
_EXACT = SideRun("original", exact=True), SideRun("candidate", exact=True)
_KEYWORD = re.compile(rf"(, )?\w+={HOLE}")

_Calls = tuple[Node | None, ...]
_Test = Callable[[LiveOutcome, LiveOutcome], bool]


def shrunk(runs: Runs, trial: Trial, differs: _Test) -> Iterator[Trial]:
    """Ever smaller ones. They share forks, so each has yet to be repeated by itself."""
    deadline = monotonic() + _SECONDS
    while monotonic() < deadline and (last := trial.calls[-1]):
        calls = sorted(islice(_smaller_calls(last), _AT_ONCE), key=complexity)
        ways = [*_with_fewer_earlier(trial)], [(*trial.calls[:-1], call) for call in calls]
        found = (
            _first_differing(runs, trial, sequences, differs) for sequences in ways if sequences
        )
        if not (smaller := next(filter(None, found), None)):
            return
        yield (trial := replace(trial, calls=smaller))


def _first_differing(runs: Runs, trial: Trial, sequences: list[_Calls], differs: _Test) -> _Calls:
    """Single calls that make their own objects share forks."""
    shares = all(len(calls) == 1 and not needs_its_site(calls[0]) for calls in sequences)
    size = _IN_A_FORK if shares else 1
    groups = [sequences[n : n + size] for n in range(0, len(sequences), size)]
    trials = [replace(trial, calls=tuple(chain(*group))) for group in groups]
    reports = runs.attempt(_EXACT, trials, _ROUND_SECONDS)
    for place, group in enumerate(groups):
        outcomes = (each.tried.get(place, [])[len(group[0]) - 1 :] for each in reports)
        for calls, expected, actual in zip(group, *outcomes, strict=False):
            if differs(expected, actual):
                return tuple(calls)
    return ()


def _with_fewer_earlier(trial: Trial) -> Iterator[_Calls]:
    """Each half of the earlier calls before the last, and each one of them."""
    *earlier, last = trial.calls
    if earlier[1:]:
        half = len(earlier) // 2
        for kept in (earlier[half:], earlier[:half], *([each] for each in earlier)):
            yield (*kept, last)


def _smaller_calls(call: Node) -> Iterator[Node]:
    streams: list[Iterator[Node]] = [(each.parts[0] for each in shrinks(*own_domain(call)))]  # type: ignore[misc]
    for path, part in parts_of(call):
        if isinstance(part, str):
            streams.append(map(replaced, repeat(call), repeat(path), texts.shorter(part)))
        elif isinstance(part, Node) and part.kind == "form":
            streams.append(map(replaced, repeat(call), repeat(path), _with_fewer_keywords(part)))
    known, limit = {repr(call)}, complexity(call)
    for each in (each for row in zip_longest(*streams) for each in row if each):
        if repr(each) not in known and complexity(each) < limit:
            known.add(repr(each))
            yield each


def _with_fewer_keywords(form: Node) -> Iterator[Node]:
    for found in _KEYWORD.finditer(form.text):
        before, after = form.text[: found.start()], form.text[found.end() :]
        place = before.count(HOLE)
        text = before + (after if found[1] else after.removeprefix(", "))
        yield Node("form", text, form.parts[:place] + form.parts[place + 1 :])
