"""Works out the domain from annotations, examples and what the body does with its parameters."""

import ast
import math
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

from optimizer.errors import BadInput, Unavailable
from optimizer.execution.outcome import Status
from optimizer.execution.runner import Input, Limits, Runner
from optimizer.inputs import recipes, shapes
from optimizer.inputs.domain import Domain, Parameter
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.infer import literals
from optimizer.inputs.infer.filling import fill
from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.infer.usage import attributes_used, classes_tested
from optimizer.inputs.recipes import Node
from optimizer.inputs.rendering import for_guest
from optimizer.inputs.shapes import STR, contains, of
from optimizer.judge.search.coverage import Code
from optimizer.judge.types import Criteria
from optimizer.source.analysis.calls import known_calls
from optimizer.source.analysis.syntax import bindings, mutates, outline, parse
from optimizer.source.types import Target

# The slowest call that is still judged, with room for the tracer and a busy machine.
LONGEST_CALL = 15.0
_TRIES_PER_GUESS = 30

# Gives the calls that a command really made, once the parameters are known.
Recorded = Callable[[Domain, Runner], list[Node]]


class Survey(NamedTuple):
    domain: Domain
    examples: list[Node]
    literals: Literals


def survey(
    target: Target, code: Code, runner: Runner, criteria: Criteria, recorded: Recorded
) -> Survey:
    conditions = [_condition(text) for text in criteria.assume]
    answers = runner.ask(
        "describe",
        Limits(LONGEST_CALL),
        names=code.names,
        attributes=attributes_used(code.definition),
        tested=classes_tested(code.definition),
        mutators=_mutators(target, code),
    )
    if not answers:
        raise Unavailable(f"the signature of {target.qualname} could not be read in the sandbox")
    declared = _declared(target, answers[0])
    _check_names(target, declared, criteria.assume, runner)
    examples = _examples(target, declared, runner, criteria.examples)
    examples += recorded(declared, runner)
    working = _returning(declared, examples, runner)
    found = literals.from_code([*code.used, *conditions, *_functions_in(conditions, target)])
    found |= literals.from_values(value for call in working for value in recipes.scalars(call))
    found |= literals.from_values(answers[0]["constants"])
    found |= Literals(patterns=tuple(answers[0]["patterns"]))
    score = partial(_score, runner, criteria, found)
    domain = fill(target, declared, working, score, narrow=bool(criteria.examples))
    return Survey(domain, examples, found)


def _mutators(target: Target, code: Code) -> list[str]:
    """The module's other functions that change a global which the target reads."""
    tree = parse(target.text)
    read = bindings(tree).keys() & set(code.names)
    found = []
    for name, function in outline(tree).functions.items():
        if "." not in name and function not in code.used:
            nodes = list(ast.walk(function))
            local = {
                n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
            }
            local |= {node.arg for node in nodes if isinstance(node, ast.arg)}
            rebound = {each for n in nodes if isinstance(n, ast.Global) for each in n.names}
            if read & (rebound | (mutates(nodes) - local)) and name != "main":
                found.append(name)
    return found


def _condition(text: str) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise BadInput(f"--assume {text!r} is not a Python expression: {error}") from None


def _functions_in(conditions: list[ast.expr], target: Target) -> list[ast.AST]:
    functions = outline(parse(target.text)).functions
    names = [node.id for c in conditions for node in ast.walk(c) if isinstance(node, ast.Name)]
    return [functions[name] for name in names if name in functions]


def _check_names(target: Target, domain: Domain, assume: Sequence[str], runner: Runner) -> None:
    """A misspelt name would otherwise exclude every input."""
    parameters = [parameter.name for parameter in domain.parameters]
    for text in assume:
        names = [
            node for node in ast.walk(_condition(text)) if isinstance(node, ast.Name | ast.arg)
        ]
        bound = {
            n.arg if isinstance(n, ast.arg) else n.id
            for n in names
            if not isinstance(getattr(n, "ctx", None), ast.Load)
        }
        free = {n.id for n in names if isinstance(n, ast.Name)} - bound - set(parameters)
        code = f"' '.join(sorted({free!r} - set(globals()) - set(dir(__import__('builtins')))))"
        for missing in runner.ask("evaluate", Limits(LONGEST_CALL), code=code):
            if missing != "''":
                raise BadInput(
                    f"--assume {text!r} uses {missing}, which {target.qualname} cannot see",
                    f"Its parameters are: {', '.join(parameters) or 'none'}.",
                )


def _declared(target: Target, answer: dict[str, Any]) -> Domain:
    parameters = []
    for entry in answer["parameters"]:
        shape, kind = shapes.from_guest(entry["shape"]), entry["kind"]
        if kind == "VAR_POSITIONAL":
            shape = of("tuple", shape)
        elif kind == "VAR_KEYWORD":
            shape = of("dict", STR, shape)
        source = (
            "annotation" if entry["annotated"] else "class" if contains(shape, "ref") else "default"
        )
        parameters.append(Parameter(entry["name"], kind, entry["optional"], shape, source))
    classes = {name: shapes.from_guest(shape) for name, shape in answer["classes"].items()}
    return Domain(target.qualname, target.kind, tuple(parameters), classes)


def _examples(target: Target, domain: Domain, runner: Runner, given: Sequence[str]) -> list[Node]:
    texts = [*given, *known_calls(target)]
    answers = runner.ask("capture", Limits(LONGEST_CALL), calls=texts) if texts else []
    calls = []
    for place, text in enumerate(texts):
        answer: dict[str, Any] = (
            answers[place] if place < len(answers) else {"error": "it did not finish"}
        )
        if "arguments" in answer:
            values = {k: recipes.from_guest(v) for k, v in answer["arguments"].items()}
            calls.append(domain.call_of(values))
        elif place < len(given):
            raise BadInput(
                f"--example {text!r} cannot be used: {answer['error']}",
                f"Give one call of {target.qualname}, as it would be written inside its module.",
            )
    return calls


def _returning(domain: Domain, calls: list[Node], runner: Runner) -> list[Node]:
    """A call that raises may be a test of bad input, and says nothing of the usual types."""
    if not calls:
        return []
    inputs = [Input(call, for_guest(domain, call)) for call in calls]
    outcomes = runner.observe(inputs, Limits(LONGEST_CALL, trace=0)).outcomes
    return [c for c, o in zip(calls, outcomes, strict=False) if o.status is Status.RETURNED]


def _score(runner: Runner, criteria: Criteria, found: Literals, domain: Domain) -> float:
    variation = Variation(domain, found, Random(criteria.seed))
    calls = [variation.fresh() for _ in range(_TRIES_PER_GUESS)]
    inputs = [Input(call, for_guest(domain, call)) for call in calls]
    inputs.sort(key=lambda each: len(each.source))
    outcomes = runner.observe(inputs, Limits(0.05), criteria.assume).outcomes
    fitting = [o for o in outcomes if o.status not in (Status.TRIPPED, Status.EXCLUDED)]
    returns = any(outcome.status is Status.RETURNED for outcome in outcomes)
    return (
        (1 + returns) * sum(len(o.arcs) for o in outcomes) * math.sqrt(len(fitting) / len(outcomes))
    )
