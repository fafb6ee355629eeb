"""What each operator of the search earns: the faults that take longer, or are lost, without it.

python -m benchmarks.operators CASES_FOLDER DATA_FOLDER --seeds 1 2 3 > reports/operators.json

Each input is marked with the operators that went into it. So one search serves for all: without an
operator, it is the search less the inputs that bear its mark. There is no sandbox and no feedback
from coverage. Originals that could reach outside their process are left out.
"""

import argparse
import ast
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from io import StringIO
from itertools import islice
from pathlib import Path
from random import Random
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks import mutations, pairs
from benchmarks.in_process import Loaded, search, survey
from benchmarks.judging import by_original
from benchmarks.pairs import Pair
from optimizer.inputs.generate.table import Table
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.infer import literals
from optimizer.inputs.recipes import Node
from optimizer.judge.baseline.survey import with_matches

_PURE = """asyncio bisect collections copy csv dataclasses datetime decimal functools hashlib heapq
    io itertools json math operator posixpath re shlex string typing urllib.parse"""
_MUTANTS = 6
# About as many as a verdict rests on.
_INPUTS = 2000
# With so many inputs that show it, a fault hangs on no single operator unless all bear its mark.
_SHOWINGS = 12
# A fault is found much later where it takes twice as many inputs, and so many more.
_SOON = 50
# For the search of one original.
_SECONDS, _BYTES = 1.5, 2 << 30


class Searched(NamedTuple):
    """One original. An input is the names of the operators that went into it."""

    inputs: list[frozenset[str]]
    showing: dict[str, list[int]]  # for each fault, the places of the first inputs that show it


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    options = parser.parse_args()
    searched = [
        each
        for seed in options.seeds
        for group in by_original(list(_faults(options.cases, options.data, seed)))
        if (each := _in_a_fork(group, seed))
    ]
    report = {"seeds": options.seeds, "searches": len(searched), **_summary(searched)}
    json.dump(report | {"processor_seconds": round(sum(os.times()[:4]))}, sys.stdout, indent=1)


def _faults(cases: Path, data: Path, seed: int) -> Iterator[Pair]:
    labelled = [*pairs.cases(cases), *pairs.cases(cases, "subtle"), *pairs.humanevalfix(data)]
    labelled = [pair for pair in labelled if _is_pure(pair.original + "\n" + pair.candidate)]
    yield from (pair for pair in labelled if pair.expect == "reject")
    originals = [group[0] for group in by_original(labelled)]
    originals += mutations.fixtures(Path(__file__).parent.parent / "fixtures")
    yield from (mutant for pair in originals for mutant in mutations.mutants(pair, _MUTANTS, seed))


def _is_pure(text: str) -> bool:
    nodes = list(ast.walk(ast.parse(text)))
    modules = {alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names}
    modules |= {n.module for n in nodes if isinstance(n, ast.ImportFrom)}
    names = {getattr(node, "id", None) or getattr(node, "attr", None) for node in nodes}
    outside = {"open", "eval", "exec", "__import__", "input"}
    return modules <= {*_PURE.split(), "collections.abc"} and not names & outside


def _in_a_fork(faults: list[Pair], seed: int) -> Searched | None:
    """Since a call may never come back from C code. None if so."""
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        suppress(multiprocessing.TimeoutError),
    ):
        return pool.apply_async(_search, (faults, seed)).get(_SECONDS * 8)
    return None


def _search(faults: list[Pair], seed: int) -> Searched:
    resource.setrlimit(resource.RLIMIT_AS, (_BYTES, _BYTES))
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        file = Path(folder, "module.py")
        file.write_text(faults[0].original, encoding="utf-8")
        surveyed = survey(file, faults[0].target, faults[0].examples)
        open_faults = {}
        for fault in faults:
            with suppress(SyntaxError):
                open_faults[fault.name] = Loaded(surveyed.target, fault.candidate)
        own = literals.from_code(ast.parse(f.candidate) for f in faults if f.group != "mutations")
        random = Random(seed)
        variation = Variation(surveyed.domain, with_matches(surveyed.literals | own), random)
        used = _marking()
        found = Searched([], {name: [] for name in open_faults})
        marks: dict[int, tuple[Node, frozenset[str]]] = {}
        end = time.process_time() + _SECONDS
        inputs = search(surveyed, variation, random)
        for call, parent, program, outcome in islice(inputs, _INPUTS):
            mark = frozenset(used) | marks.get(id(parent), (None, frozenset()))[1]
            marks[id(call)] = call, mark
            used.clear()
            for name, version in [*open_faults.items()] if outcome.status != "outside" else ():
                # Twice, since a collection of garbage may use up a call's time.
                if all(version.call(program)[:2] != outcome[:2] for _ in range(2)):
                    found.showing[name].append(len(found.inputs))
                    if len(found.showing[name]) == _SHOWINGS:
                        del open_faults[name]
            found.inputs.append(mark)
            if not open_faults or time.process_time() > end:
                break
        return found


def _marking() -> set[str]:
    """Has every operator note its use in the set that is returned."""
    used: set[str] = set()
    draw = Table.draw

    def noting(table: Table, random: Random) -> object:
        operator = draw(table, random)
        used.add(f"{operator.__module__.rpartition('.')[2]}.{operator.__name__.lstrip('_')}")
        return operator

    Table.draw = noting
    return used


def _summary(searched: list[Searched]) -> dict[str, object]:
    shown = [
        (each.inputs, places) for each in searched for places in each.showing.values() if places
    ]
    uses = Counter(name for each in searched for mark in each.inputs for name in mark)
    with_all = [places[0] + 1 for _, places in shown]
    operators = {}
    for name in sorted(uses):
        without = [_needed(inputs, places, name) for inputs, places in shown]
        pairs = [(now, before) for now, before in zip(without, with_all, strict=True) if now]
        operators[name] = {
            "inputs": uses[name],
            "faults_lost": without.count(None),
            "faults_much_later": sum(now > 2 * before + _SOON for now, before in pairs),
        }
    return {
        "faults": sum(len(each.showing) for each in searched),
        "shown": len(shown),
        "inputs_to_first_difference": round(geometric_mean(with_all), 2),
        "without": operators,
    }


def _needed(inputs: list[frozenset[str]], showing: list[int], name: str) -> int | None:
    """How many inputs it takes to show a fault without that operator."""
    first = next((place for place in showing if name not in inputs[place]), None)
    return None if first is None else sum(name not in mark for mark in inputs[: first + 1])


if __name__ == "__main__":
    main()
