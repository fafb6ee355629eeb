"""Works out the domain from annotations, examples and what the body does with its parameters."""

import ast
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from optimizer.errors import BadInput, Unavailable
from optimizer.execution.outcome import Outcome, Status
from optimizer.execution.runner import LONGEST_CALL, Input, Limits, Runner
from optimizer.inputs import recipes
from optimizer.inputs.domain import Domain
from optimizer.inputs.generate.strategies import matching
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.infer import closures, literals
from optimizer.inputs.infer.filling import fill
from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.infer.usage import attributes_used, classes_tested
from optimizer.inputs.recipes import Node
from optimizer.inputs.rendering import for_user
from optimizer.inputs.shapes import contains, shape_of
from optimizer.inputs.shrinking import complexity
from optimizer.judge.baseline.code import Code
from optimizer.judge.types import Criteria
from optimizer.source.analysis.calls import MAX_CALLS, known_calls
from optimizer.source.analysis.names import reads
from optimizer.source.types import Target
from sandbox.guest.protocol.calls import FindMissing
from sandbox.guest.protocol.shapes import Capture, Captured, Describe, Description

# A small input that takes longer than this is taken as out of the domain.
_SMALL_CALL = 0.04
# Enough inputs to tell which guess runs furthest, and which patterns a call puts together.
_TRIES_PER_GUESS, _TRIES_FOR_PATTERNS = 30, 60
# The time limit is set by a few of the simplest third of this many inputs.
_DRAWN_FOR_TIMES, _TIMED = 120, 5
# Hypothesis takes some 50 ms to draw the matches of one pattern.
_MOST_PATTERNS, _MOST_MATCHES = 8, 80
_LIGHT_CALLS = 8


@dataclass(frozen=True)
class Survey:
    target: Target
    criteria: Criteria
    code: Code
    domain: Domain
    examples: tuple[Node, ...]
    literals: Literals
    limits: Limits = Limits(_SMALL_CALL)  # noqa: RUF009
    # Of a simple call: its own time, and that with the time to observe it.
    usual_seconds: float = 1e-6
    usual_cost: float = 1e-6
    too_much: str = ""  # the limit on size that even the simplest calls pass

    def input(self, call: Node) -> Input:
        return Input.of(self.domain, call)

    def show(self, each: Input) -> str:
        return for_user(self.domain, each.call)

    def variation(self, random: Random) -> Variation:
        return Variation(self.domain, self.literals, random)


def declared(
    target: Target, code: Code, runner: Runner, criteria: Criteria, *, light: bool = False
) -> Survey:
    """What the signature, the examples and the project's literal calls say. A `light` survey is
    for timing alone, which needs few calls and none of the steps that may come before one."""
    index, function = code.index, code.units[0]
    mutators = {
        m.qualname
        for unit in code.units
        if unit.path == function.path and not light
        for m in index.mutators(unit)
        if m not in code.units
    }
    order = Describe(
        sorted(code.names),
        attributes_used(code.definition),
        classes_tested(code.definition),
        sorted(name for name in mutators if "." not in name and name != "main"),
        sorted(code.changing),
        closures.annotations(code.definition),
    )
    answer = next(iter(runner.ask(order, Description)), None)
    if answer is None:
        raise Unavailable(f"the signature of {target.qualname} could not be read in the sandbox")
    parameters = *answer.parameters, *closures.later_calls(code.definition, answer.hinted)
    domain = Domain(target.qualname, target.kind, parameters, answer.classes)
    conditions = [_condition(text, domain, runner) for text in criteria.assume]
    helpers = [u.node for u in index.units(target.file) if u.qualname in reads(*conditions)]
    found = code.literals | literals.from_code([*conditions, *helpers])
    found |= literals.from_values(answer.constants) | Literals(patterns=tuple(answer.patterns))
    known = known_calls(target, _LIGHT_CALLS if light else MAX_CALLS)
    examples = _examples(target, domain, runner, criteria.examples, known)
    return Survey(target, criteria, code, domain, tuple(examples), found)


def typed(survey: Survey, runner: Runner, recorded: Sequence[Node] = ()) -> Survey:
    """With these further examples, and a shape for each parameter."""
    examples = (*survey.examples, *recorded)
    # A call that raises may be a test of bad input, and says nothing of the usual types.
    outcomes = runner.observe([*map(survey.input, examples)], Limits(LONGEST_CALL)).outcomes
    working = [c for c, o in zip(examples, outcomes, strict=False) if o.status is Status.RETURNED]
    values = (value for call in working for value in recipes.scalars(call))
    survey = replace(
        survey, examples=examples, literals=survey.literals | literals.from_values(values)
    )
    score = partial(_score, survey, runner)
    narrow = bool(survey.criteria.examples)
    return replace(survey, domain=fill(survey.target, survey.domain, working, score, narrow=narrow))


def completed(survey: Survey, runner: Runner) -> Survey:
    """A typed one, with the texts that it asks for and limits that suit its speed."""
    return _with_limits(_with_texts(survey, runner), runner)


def with_matches(found: Literals) -> Literals:
    """Add texts that the code's regular expressions match."""
    patterns = found.patterns[:_MOST_PATTERNS]
    texts = tuple(text for pattern in patterns for text in matching(pattern) if text)
    return Literals(texts=texts[:: len(texts) // _MOST_MATCHES + 1]) | found


def _condition(text: str, domain: Domain, runner: Runner) -> ast.expr:
    """A misspelt name would otherwise exclude every input."""
    try:
        condition = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise BadInput(f"--assume {text!r} is not a Python expression: {error}") from None
    parameters = [parameter.name for parameter in domain.parameters]
    assigned = {n.target.id for n in ast.walk(condition) if isinstance(n, ast.NamedExpr)}
    free = sorted(reads(condition) - assigned - set(parameters))
    for missing in filter(None, runner.ask(FindMissing(free), list[str])):
        raise BadInput(
            f"--assume {text!r} uses {' '.join(missing)!r}, which {domain.qualname} cannot see",
            f"Its parameters are: {', '.join(parameters) or 'none'}.",
        )
    return condition


def _examples(
    target: Target, domain: Domain, runner: Runner, given: Sequence[str], known: Sequence[str]
) -> list[Node]:
    texts = [*given, *known]
    answers = runner.ask(Capture(texts), Captured) if texts else []
    unfinished = [Captured({}, "it did not finish")]
    for text, answer in zip(given, answers + unfinished, strict=False):
        if answer.error:
            raise BadInput(
                f"--example {text!r} cannot be used: {answer.error}",
                f"Give one call of {target.qualname}, as it would be written inside its module.",
            )
    calls = [domain.call_of(answer.arguments) for answer in answers if not answer.error]
    if any(contains(shape_of([part]), "file") for call in calls for part in call.parts):
        exact = runner.ask(Capture(texts, exact=True), Captured)
        calls += (domain.call_of(answer.arguments) for answer in exact if not answer.error)
    # By their text, since 1, 1.0 and True are equal and yet other examples.
    return list({repr(call): call for call in calls}.values())


def _drawn(survey: Survey, count: int) -> list[Node]:
    variation = survey.variation(Random(survey.criteria.seed))
    return [variation.fresh() for _ in range(count)]


def _score(survey: Survey, runner: Runner, domain: Domain) -> float:
    survey = replace(survey, domain=domain)
    inputs = sorted(
        map(survey.input, _drawn(survey, _TRIES_PER_GUESS)), key=lambda i: len(i.source)
    )
    outcomes = runner.observe(inputs, survey.limits, survey.criteria.assume).outcomes
    fitting = [o for o in outcomes if o.status not in (Status.TRIPPED, Status.EXCLUDED)]
    returns = any(outcome.status is Status.RETURNED for outcome in outcomes)
    marks = {mark for outcome in outcomes for mark in outcome.facts.marks}
    return (1 + returns) * len(marks) * math.sqrt(len(fitting) / len(outcomes))


def _with_texts(survey: Survey, runner: Runner) -> Survey:
    """Some show only once the original has run: a pattern that it puts together, and what its
    exceptions ask for."""
    found, domain = survey.literals, survey.domain
    takes_texts = any(contains(shape, "str") for shape in (domain.shape, *domain.classes.values()))
    has_patterns = not {"re", "match", "search", "compile"}.isdisjoint(survey.code.names)
    if has_patterns or (takes_texts and not survey.examples):
        calls = [*survey.examples[:_TIMED], *_drawn(survey, _TRIES_FOR_PATTERNS)]
        seen = runner.observe([*map(survey.input, calls)], survey.limits)
        found |= Literals(patterns=tuple(seen.end.patterns))
        messages = [*filter(None, (outcome.message for outcome in seen.outcomes))]
        if 2 * len(messages) > len(calls):
            found |= literals.from_errors(messages)
    return replace(survey, literals=with_matches(found))


def _with_limits(survey: Survey, runner: Runner) -> Survey:
    """Set the time limit by what the simplest inputs take."""
    drawn = sorted(dict.fromkeys(_drawn(survey, _DRAWN_FOR_TIMES)), key=complexity)
    simple = drawn[: len(drawn) // 3 + 1 : len(drawn) // (3 * _TIMED) + 1][:_TIMED]
    inputs = [*map(survey.input, [*survey.examples[:2], *simple])]
    for seconds in (_SMALL_CALL, 1.0, LONGEST_CALL):
        tried = inputs if seconds < LONGEST_CALL else inputs[:1]
        outcomes: list[Outcome] = []
        for each in tried:
            outcomes += runner.observe([each], Limits(seconds), survey.criteria.assume).outcomes
            if len(outcomes) == min(2, len(tried)) and all(o.facts.too_much for o in outcomes):
                return replace(survey, too_much=outcomes[0].facts.too_much)
        returned = [outcome.facts for outcome in outcomes if outcome.status is Status.RETURNED]
        late = sum(outcome.status is Status.TIMED_OUT for outcome in outcomes)
        if returned and (len(returned) > late or seconds > _SMALL_CALL):
            times = [facts.seconds for facts in returned]
            limits = Limits(max(_SMALL_CALL, min(LONGEST_CALL, 4 * statistics.median_high(times))))
            # The first call in a process may import or compile what later ones find ready.
            again = runner.observe(inputs[:1] * 2, limits).outcomes[-1].facts
            usual = min(statistics.median(times), again.seconds)
            cost = min(statistics.median(facts.cost for facts in returned), again.cost)
            cost = max(usual, cost, survey.usual_cost)
            return replace(survey, limits=limits, usual_seconds=usual, usual_cost=cost)
        if not late:
            break
    return survey
