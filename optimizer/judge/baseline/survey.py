"""Works out the domain from annotations, examples and what the body does with its parameters."""

import ast
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from optimizer.errors import BadInput, Unavailable
from optimizer.execution.outcome import Status
from optimizer.execution.runner import Input, Limits, Runner
from optimizer.inputs import recipes, shapes
from optimizer.inputs.domain import Domain, Parameter
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.infer import literals
from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.infer.usage import attributes_used, classes_tested, guesses
from optimizer.inputs.recipes import OMITTED, Node, Recipe
from optimizer.inputs.rendering import for_guest
from optimizer.inputs.shapes import STR, Shape, contains, of, shape_of, union
from optimizer.judge.search.coverage import Code
from optimizer.judge.types import Criteria
from optimizer.source.analysis.calls import known_calls
from optimizer.source.analysis.syntax import bindings, mutates, outline, parse
from optimizer.source.types import Target

# The slowest call that is still judged, with room for the tracer and a busy machine.
LONGEST_CALL = 15.0
_GUESSED = "guessed from the body"
_TRIES_PER_GUESS = 30
_NUMBERS = {"int", "float"}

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
    domain = _Filler(target, code, runner, criteria, found).fill(declared, working)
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


class _Filler:
    """Fills in what the annotations leave open."""

    def __init__(
        self, target: Target, code: Code, runner: Runner, criteria: Criteria, found: Literals
    ) -> None:
        self._outline = outline(parse(target.text))
        self._definition = code.definition
        self._runner = runner
        self._criteria = criteria
        self._literals = found

    def fill(self, declared: Domain, examples: list[Node]) -> Domain:
        classes = {name: self._in_class(shape) for name, shape in declared.classes.items()}
        choices = [
            self._choices(
                parameter, [c.parts[place] for c in examples if c.parts[place] != OMITTED]
            )
            for place, parameter in enumerate(declared.parameters)
        ]
        domain = replace(declared, parameters=tuple(each[0] for each in choices), classes=classes)
        # Until the others are right, no guess for one parameter works. So go round twice.
        for _ in range(1 + (sum(len(each) > 1 for each in choices) > 1)):
            for place, options in enumerate(choices):
                if len(options) > 1:
                    domain = self._best(domain, place, options)
        return domain

    def _in_class(self, shape: Shape) -> Shape:
        if shape.kind != "unknown":
            return shape._replace(parts=tuple(map(self._in_class, shape.parts)))
        where, _, name = shape.text.partition(":")
        definition = self._outline.classes.get(where) or self._outline.functions.get(where)
        return guesses(definition, name)[0] if definition else shape

    def _choices(self, parameter: Parameter, seen: list[Recipe]) -> list[Parameter]:
        shape = parameter.shape
        is_open = contains(shape, "unknown", "any")
        if not is_open and (parameter.source == "annotation" or not seen):
            return [parameter]
        written = {
            node.arg for node in ast.walk(self._definition.args) if isinstance(node, ast.arg)
        }
        if parameter.name not in written and parameter.optional and not seen:
            return [replace(parameter, shape=Shape("omitted"), source="added by a decorator")]
        guessed = guesses(self._definition, parameter.name)
        if "VAR" in parameter.kind:
            guessed = [
                shape._replace(
                    parts=(
                        *shape.parts[:-1],
                        guessed[0].parts[-1] if guessed[0].parts else shapes.INT,
                    )
                )
            ]
            if parameter.kind == "VAR_KEYWORD" and not any(
                getattr(node, "parts", ()) for node in seen
            ):
                return [replace(parameter, shape=Shape("dict", "record"), source="no keywords")]
        # What the annotation allows stays in the domain. Examples and guesses show the way in it.
        kept = [] if contains(shape, "unknown") else [shape]
        if seen:
            shown = shapes.deepened(_completed(shape_of(seen), guessed))
            tested = classes_tested(self._definition).get(parameter.name, [])
            kinds = {option.kind for option in union([shown, shapes.NONE]).parts}
            several = [k for k in tested if k in ("list", "tuple", "set") and k not in kinds]
            shown = union([shown, *(of(kind, shown) for kind in several)])
            source = f"{parameter.source} and examples" if kept else "examples"
            # Only the user's own examples may make the domain narrower than no calls would.
            if shape.kind == "unknown" and not self._criteria.examples:
                kinds |= _NUMBERS if kinds & _NUMBERS else set()
                kept = [guess for guess in guessed if guess.kind in kinds][:2]
            whole = union([shown, *kept])
            source += f", and {_GUESSED}" * (shape.kind == "unknown" and whole != shown)
            return [replace(parameter, shape=whole, source=source)]
        if shape.kind not in ("unknown", "any", "union"):
            guessed = [guess for guess in guessed if guess.kind == shape.kind]
        source = f"{parameter.source}, and {_GUESSED}" if kept else _GUESSED
        options = [replace(parameter, shape=union([g, *kept]), source=source) for g in guessed]
        return options or [parameter]

    def _best(self, domain: Domain, place: int, options: list[Parameter]) -> Domain:
        """The guess under which the original gets furthest, with like ones that do as well."""

        def having(parameter: Parameter) -> Domain:
            others = domain.parameters
            return replace(domain, parameters=(*others[:place], parameter, *others[place + 1 :]))

        scores = [self._score(having(option)) for option in options]
        good = [o for o, score in zip(options, scores, strict=True) if score >= 0.9 * max(scores)]
        kind = domain.options(good[0].shape)[0].kind
        alike = [o.shape for o in good if domain.options(o.shape)[0].kind == kind]
        return having(replace(good[0], shape=union(alike)))

    def _score(self, domain: Domain) -> float:
        variation = Variation(domain, self._literals, Random(self._criteria.seed))
        calls = [variation.fresh() for _ in range(_TRIES_PER_GUESS)]
        inputs = [Input(call, for_guest(domain, call)) for call in calls]
        inputs.sort(key=lambda each: len(each.source))
        outcomes = self._runner.observe(inputs, Limits(0.05), self._criteria.assume).outcomes
        fitting = [o for o in outcomes if o.status not in (Status.TRIPPED, Status.EXCLUDED)]
        returns = any(outcome.status is Status.RETURNED for outcome in outcomes)
        return (
            (1 + returns)
            * sum(len(o.arcs) for o in outcomes)
            * math.sqrt(len(fitting) / len(outcomes))
        )


def _completed(shape: Shape, guessed: list[Shape]) -> Shape:
    """Where the examples hold only empty collections, the guesses say what goes in them."""
    if shape.kind == "unknown":
        return guessed[0] if guessed else shapes.INT
    if shape.kind == "union":
        return union(_completed(option, guessed) for option in shape.parts)
    alike = [g for g in guessed if g.kind == shape.kind and len(g.parts) == len(shape.parts)]
    parts = (_completed(part, [g.parts[i] for g in alike]) for i, part in enumerate(shape.parts))
    return shape._replace(parts=tuple(parts))
