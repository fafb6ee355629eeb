"""Whether a baseline is too thin to pass anything on, and what would help."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from optimizer.execution.outcome import Status
from optimizer.execution.runner import Runner
from optimizer.inputs.shapes import RECORDED, Shape, contains, union
from optimizer.judge.baseline.corpus import FEWEST_NORMAL, Baseline
from optimizer.judge.baseline.original import Original
from optimizer.judge.compare.display import display
from optimizer.timing.emptiness import is_empty

# Inputs outside --assume may well crash or hang, so a job is started again a few times.
_OUTSIDE_TRIES, _OUTSIDE_JOBS = 300, 10
_LARGE = 40


class Obstacle(NamedTuple):
    problem: str
    advice: str = ""  # where other inputs would mend it

    def __str__(self) -> str:
        return "; ".join(filter(None, self))


def obstacle(baseline: Baseline) -> Obstacle | None:
    if baseline.doubt:
        return Obstacle(baseline.doubt)
    domain = baseline.survey.domain
    returning = {i.source: i for i, o in baseline.explored if o.status is Status.RETURNED}
    if not returning or (len(returning) < FEWEST_NORMAL and not _is_exhausted(baseline)):
        is_open = any(
            "guessed" in each.source or each.source == "default" for each in domain.parameters
        )
        advice = (
            f"give real calls of {domain.qualname} with --example"
            + ", or annotate its parameters" * is_open
        )
        return Obstacle(
            f"only {len(returning)} distinct inputs return normally{_refusal(baseline)}", advice
        )
    marks = {statement.mark for statement in baseline.survey.code.own}
    if marks and marks.isdisjoint(baseline.stock.passed):
        return Obstacle(
            "no call reached the function's body", "is its name bound to something else?"
        )
    for place, parameter in enumerate(domain.parameters):
        is_needed = (
            parameter.is_one_argument
            and not parameter.optional
            and parameter.name not in " ".join(baseline.survey.criteria.assume)
        )
        if is_needed and all(is_empty(each.call.parts[place]) for each in returning.values()):
            problem = f"`{parameter.name}` is empty in every input that returns normally"
            return Obstacle(problem, "give an --example in which it is not")
    return _one_answer(baseline)


def shortfall(baseline: Baseline) -> str:
    """What more inputs could mend."""
    if found := obstacle(baseline):
        return found.problem if found.advice else ""
    survey = baseline.survey
    unrun = [
        f"`{survey.code.line(survey.target.file, each.node.lineno)}`"
        for each in survey.code.own
        if each.mark not in baseline.stock.passed and not isinstance(each.following[-1], ast.Raise)
    ]
    if unrun and not survey.criteria.assume:
        return "no input runs " + ", or ".join(unrun[:3])
    is_opaque = RECORDED in survey.domain.describe()
    return "the inputs cannot be made larger" if is_opaque and baseline.largest < _LARGE else ""


def _refusal(baseline: Baseline) -> str:
    if others := [each for each in baseline.refusals if each.status is not Status.EXCLUDED]:
        return f" (on another, it {display(others[-1], 'ending')[:200]})"
    return " (the others fail --assume)" if baseline.refusals else ""


def _one_answer(baseline: Baseline) -> Obstacle | None:
    """A test that never passed, or a search that never found, has not been seen at work."""
    definition = baseline.survey.code.definition
    returned = [node.value for node in ast.walk(definition) if isinstance(node, ast.Return)]
    if all(isinstance(value, ast.Constant | None) for value in returned) or _is_exhausted(baseline):
        return None
    sorts = {outcome.facts.sort for _, outcome in baseline.explored} - {""}
    if len(sorts) > 1 or not (sort := sorts.pop()).startswith("=") or sort == "=None":
        return None
    return Obstacle(
        f"the original returns {sort[1:]} on every input", "give an --example on which it does not"
    )


def _is_exhausted(baseline: Baseline) -> bool:
    """Whether the domain has no more inputs than were tried."""
    domain = baseline.survey.domain
    if len(baseline.explored) >= domain.count():
        return True
    # Every small number has been tried, so what --assume lets through of them is all there is.
    numbers_only = all(
        option.kind in ("int", "bool", "none", "form") and not option.parts
        for parameter in domain.parameters
        for option in domain.options(parameter.shape)
    )
    ran_out = any(each.status in (Status.TIMED_OUT, Status.EXHAUSTED) for each in baseline.refusals)
    return numbers_only and bool(baseline.survey.criteria.assume) and not ran_out


def passed_outside(original: Original, runners: Sequence[Runner]) -> Iterator[frozenset[int]]:
    """For each runner, its marks on inputs that --assume excludes, those of other types too."""
    survey = original.survey
    wider = [
        p
        if not p.is_one_argument or contains(p.shape, "ref")
        else replace(p, shape=union([p.shape, Shape("any")]))
        for p in survey.domain.parameters
    ]
    calls = []
    for domain in (survey.domain, replace(survey.domain, parameters=tuple(wider))):
        variation = replace(survey, domain=domain).variation(Random(survey.criteria.seed))
        calls += [variation.fresh() for _ in range(_OUTSIDE_TRIES)]
    inputs = sorted(map(survey.input, calls), key=lambda each: len(each.source))
    tried = original.runners.exact.observe(inputs, survey.limits, survey.criteria.assume).outcomes
    for runner in runners:
        pending = [i for i, o in zip(inputs, tried, strict=False) if o.status is Status.EXCLUDED]
        passed: set[int] = set()
        for _ in range(_OUTSIDE_JOBS):
            outcomes = runner.observe(pending, survey.limits).outcomes
            passed.update(mark for outcome in outcomes for mark in outcome.facts.marks)
            pending = pending[len(outcomes) :]
        yield frozenset(passed)
