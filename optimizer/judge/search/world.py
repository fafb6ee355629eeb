"""Calls with changes between them: to variables, the time zone, settings, files or the object.

The steps are one more part of an input, so they are varied, pursued and shrunk like the others.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random
from weakref import WeakKeyDictionary

from optimizer.execution.versions import Versions
from optimizer.inputs.domain import Domain, Parameter
from optimizer.inputs.infer.filling import with_guesses
from optimizer.inputs.recipes import HOLE, INNER, Node, Recipe
from optimizer.inputs.shapes import Shape, form, of, union
from optimizer.judge.baseline.code import Code
from optimizer.judge.baseline.frontier import Frontier
from optimizer.judge.baseline.original import Original
from optimizer.judge.baseline.stock import Stock
from optimizer.judge.search.pursuit import Pursuit
from optimizer.judge.search.replay import Replayer
from optimizer.judge.search.sameness import Sameness
from optimizer.source.analysis import world
from optimizer.source.analysis.index import module_of
from sandbox.guest.protocol.shapes import DescribeWorld, Description

_ENVIRON = "__import__('os').environ"
_VALUES = ("1", "0", "2", "10", "true", "false", "yes", "")
# Code that reads more than this has copied the whole environment.
_MOST_VARIABLES = 8
# West of Greenwich with daylight saving, and east of it by a part of an hour.
_ZONES = ("EST5EDT,M3.2.0,M11.1.0", "IST-5:30", "UTC0")
_SET_ZONE = _ENVIRON + "['TZ'] = {!r}; __import__('time').tzset()"
_LOCAL_TIME = frozenset(
    {"fromtimestamp", "timestamp", "astimezone", "now", "today"}
    | {"localtime", "mktime", "ctime", "tzname", "tzlocal"}
)
# It is varied only where the project itself sets it, since few digits make any order of sums show.
_DECIMAL_CONTEXT = frozenset({"getcontext", "localcontext", "setcontext"})
_PRECISIONS = ("prec = 6", "prec = 28", "rounding = 'ROUND_DOWN'", "rounding = 'ROUND_HALF_EVEN'")
# How many changes an input has. An object's state may take many to go wrong.
_CHANGES, _CHANGES_TO_AN_OBJECT = (1, 1, 2, 3), (1, 2, 3, 4, 6, 9, 12)
# The chance of a call before each change.
_CALL_BETWEEN = 0.6
# Inputs with steps: so many, or as many as fit into this time, made from so many plain ones.
_STEPPED, _FEWEST_STEPPED, _STEPPED_SECONDS, _STARTS = 300, 20, 0.25, 40

# Steps, and the classes that their arguments need.
_Steps = tuple[tuple[Shape, ...], dict[str, Shape]]
# Both hold for every candidate, and the second for every entry point of one judge.
_described: WeakKeyDictionary[Original, dict[object, _Steps]] = WeakKeyDictionary()
_assigned: WeakKeyDictionary[Versions, set[tuple[str, str]]] = WeakKeyDictionary()


def pursue(plain: Pursuit, stock: Stock, candidate: Code) -> frozenset[int]:
    """The same search again, on inputs with steps. Returns all marks passed. Raises Differs."""
    replay, investigation = plain.replay, plain.replay.investigation
    original, allowances = investigation.original, investigation.sameness.allowances
    private = investigation.sameness.private
    read = (name for _, each in original.baseline.explored for name in each.facts.variables)
    stepped = _with_steps(original, candidate, {*read, *replay.variables}, private)
    if not stepped or not stock.normal:
        return stock.passed
    sameness = Sameness(stepped, allowances, private)
    again = Replayer(replace(investigation, original=stepped, sameness=sameness), has_steps=True)
    explorer = replace(stepped.explorer(), original=plain.explorer.original)
    pursuit = replace(plain, replay=again, explorer=explorer)
    random, returning = Random(stepped.survey.criteria.seed), {i.source for i in stock.normal}
    starts = [each for each in stock.pioneers if each.source in returning]
    starts += random.choices(stock.normal[: len(stock.normal) // 2 + 1], k=_STARTS)
    count = max(_FEWEST_STEPPED, min(_STEPPED, int(_STEPPED_SECONDS / stepped.survey.usual_cost)))
    calls = islice(_drawn(stepped, [each.call for each in starts], random), count)
    found = pursuit.of_conditions(pursuit.of_calls(Stock(passed=stock.passed), calls))
    replay.count += again.count
    replay.batches += again.batches
    replay.doubt = again.doubt or sameness.doubt
    return found.passed


def _with_steps(
    original: Original, candidate: Code, variables: Iterable[str], private: frozenset[str]
) -> Original | None:
    """The same original, with steps as a last part of its inputs. None if no step would matter.

    `variables` are those that either version has read.
    """
    survey = original.survey
    changing = survey.code.changing | candidate.changing
    has_state = survey.domain.target_kind in ("method", "property") and bool(
        private & (survey.code.names | candidate.names)
    )
    known, key = _described.setdefault(original, {}), (changing, has_state)
    if key not in known:
        known[key] = _of_the_project(original, *key)
    steps, classes = known[key]
    # Whether a function may go is not decided here.
    paths = {unit.path for unit in survey.code.units}
    olds, news = (
        {name for path in paths for unit in code.index.units(path) for name in unit.names}
        for code in (survey.code, candidate)
    )
    gone = [f"{name}(" for name in olds - news]
    steps = tuple(step for step in steps if not any(call in step.text for call in gone))
    for name in sorted(set(variables))[:_MOST_VARIABLES]:
        value = Shape("str", "".join(HOLE + each for each in _VALUES))
        steps += (form(f"{_ENVIRON}[{name!r}] = {HOLE}", value),)
        steps += (form(f"{_ENVIRON}.pop({name!r}, None)"),)
    if _LOCAL_TIME & (survey.code.names | candidate.names):
        steps += tuple(form(_SET_ZONE.format(zone)) for zone in _ZONES)
    if _DECIMAL_CONTEXT & survey.code.attributes:
        steps += tuple(form(f"__import__('decimal').getcontext().{each}") for each in _PRECISIONS)
    if not steps:
        return None
    shape = of("list", union([*_calls(original), *steps]))
    domain = replace(
        survey.domain,
        parameters=(*survey.domain.parameters, Parameter("steps", "EARLIER", False, shape, "")),
        classes={**classes, **survey.domain.classes},
    )
    survey = replace(survey, domain=domain)
    baseline = replace(original.baseline, survey=survey, stock=Stock(), frontier=Frontier())
    return Original(original.runners, replace(baseline, small=(), large=(), seeds=()))


def _drawn(stepped: Original, starts: Sequence[Node], random: Random) -> Iterator[Node]:
    """An endless stream of these calls, each after some changes and repeats of itself."""
    domain, variation = stepped.survey.domain, stepped.survey.variation(random)
    options = domain.options(domain.parameters[-1].shape.parts[0])
    calls = [Node("form", each.text) for each in options if INNER in each.text]
    changes = [each for each in options if INNER not in each.text]
    counts = _CHANGES_TO_AN_OBJECT if domain.target_kind in ("method", "property") else _CHANGES
    while True:
        call = random.choice(starts)
        # The changes then draw on the call's own values, as a key that it reads.
        variation.draw_on(call)
        steps: list[Recipe] = []
        for _ in range(random.choice(counts)):
            steps += [random.choice(calls)] * (random.random() < _CALL_BETWEEN)
            steps.append(variation.make(random.choice(changes), 1))
        yield call.holding([*call.parts, Node("list", "", tuple(steps))])


def _calls(original: Original) -> list[Shape]:
    """The ways to make the input's own call as a step."""
    if original.survey.code.is_async:
        return [form(f"__import__('asyncio').run({INNER})"), form(INNER)]
    is_lazy = any(outcome.facts.lazy for _, outcome in original.baseline.explored)
    return [form(INNER), *[form(f"list(zip(range(20), {INNER}))")] * is_lazy]


def _of_the_project(original: Original, changing: frozenset[str], of_receiver: bool) -> _Steps:
    """The project's own ways of changing state."""
    survey, code, versions = original.survey, original.survey.code, original.runners.versions
    functions = [
        (module_of(code.project, unit.path), unit.qualname)
        for unit in world.changers(code.index, code.units)
    ]
    data = {name for unit in code.units if not unit.qualname for name in unit.names}
    read = [
        (module_of(code.project, path), chain)
        for path, chain in dict.fromkeys(world.names_read(code.units))
        if data.intersection(chain)
    ]
    if read and versions not in _assigned:
        _assigned[versions] = world.assigned(code.project)
    settings = [
        (module, ".".join(chain))
        for module, chain in read
        if (*module.split("."), *chain)[-2:] in _assigned[versions]
    ]
    objects = [(module, ".".join(chain)) for module, chain in read if chain[-1] in data]
    if not (functions or settings or objects or of_receiver):
        return (), {}
    order = DescribeWorld(
        functions, settings, [o for o in objects if o not in settings], [*changing], of_receiver
    )
    for answer in original.runners.exact.ask(order, Description):
        classes = with_guesses(survey.target, answer.classes)
        domain = Domain("", "", (), classes)
        for parameter in answer.parameters:
            return domain.options(domain.options(parameter.shape)[0].parts[0]), classes
    return (), {}
