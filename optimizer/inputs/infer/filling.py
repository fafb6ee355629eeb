"""Fills in what the annotations leave open, from examples and from the body."""

import ast
from collections.abc import Callable
from dataclasses import replace

from optimizer.inputs.domain import Domain, Parameter
from optimizer.inputs.infer.usage import classes_tested, guesses, uses_a_matrix
from optimizer.inputs.recipes import OMITTED, Node, Recipe
from optimizer.inputs.shapes import INT, NONE, Shape, contains, deepened, of, shape_of, union
from optimizer.source.analysis.names import Function
from optimizer.source.analysis.syntax import Outline, find_definition, outline, parse
from optimizer.source.types import Target

# How far the original gets on inputs of a domain.
Score = Callable[[Domain], float]

_GUESSED = "guessed from the body"
_NUMBERS = {"int", "float"}
# Scores come from few inputs, so a guess that has this share of the best one does as well.
_AS_GOOD = 0.9


def fill(
    target: Target, declared: Domain, examples: list[Node], score: Score, *, narrow: bool
) -> Domain:
    """The `examples` return normally. If `narrow`, they are the user's, and no guess joins them."""
    tree = parse(target.text)
    definition = find_definition(tree, target.qualname)
    classes = {name: _in_class(shape, outline(tree)) for name, shape in declared.classes.items()}
    choices = []
    for place, parameter in enumerate(declared.parameters):
        seen = [call.parts[place] for call in examples if call.parts[place] != OMITTED]
        choices.append(_choices(definition, parameter, seen, narrow))
    domain = replace(declared, parameters=tuple(each[0] for each in choices), classes=classes)
    domain = replace(domain, has_matrices=uses_a_matrix(definition))
    # Until the others are right, no guess for one parameter works. So go round twice.
    for _ in range(1 + (sum(len(each) > 1 for each in choices) > 1)):
        for place, options in enumerate(choices):
            if len(options) > 1:
                domain = _best(domain, place, options, score)
    return domain


def _in_class(shape: Shape, module: Outline) -> Shape:
    if shape.kind != "unknown":
        return shape._replace(parts=tuple(_in_class(part, module) for part in shape.parts))
    where, _, name = shape.text.partition(":")
    definition = module.classes.get(where) or module.functions.get(where)
    return guesses(definition, name)[0] if definition else shape


def _choices(
    definition: Function, parameter: Parameter, seen: list[Recipe], narrow: bool
) -> list[Parameter]:
    shape = parameter.shape
    if not contains(shape, "unknown", "any") and (parameter.source == "annotation" or not seen):
        return [parameter]
    written = {node.arg for node in ast.walk(definition.args) if isinstance(node, ast.arg)}
    if parameter.name not in written and parameter.optional and not seen:
        return [replace(parameter, shape=Shape("omitted"), source="added by a decorator")]
    guessed = guesses(definition, parameter.name)
    if "VAR" in parameter.kind:
        if parameter.kind == "VAR_KEYWORD" and not any(getattr(n, "parts", ()) for n in seen):
            return [replace(parameter, shape=Shape("dict", "record"), source="no keywords")]
        item = guessed[0].parts[-1] if guessed[0].parts else INT
        guessed = [shape._replace(parts=(*shape.parts[:-1], item))]
    # What the annotation allows stays in the domain. Examples and guesses show the way in it.
    kept = [] if contains(shape, "unknown") else [shape]
    if seen:
        shown = deepened(_completed(shape_of(seen), guessed))
        tested = classes_tested(definition).get(parameter.name, [])
        kinds = {option.kind for option in union([shown, NONE]).parts}
        several = [k for k in tested if k in ("list", "tuple", "set") and k not in kinds]
        shown = union([shown, *(of(kind, shown) for kind in several)])
        source = f"{parameter.source} and examples" if kept else "examples"
        if shape.kind == "unknown" and not narrow:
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


def _best(domain: Domain, place: int, options: list[Parameter], score: Score) -> Domain:
    """The guess under which the original gets furthest, with like ones that do as well."""

    def having(parameter: Parameter) -> Domain:
        others = domain.parameters
        return replace(domain, parameters=(*others[:place], parameter, *others[place + 1 :]))

    scores = [score(having(option)) for option in options]
    good = [o for o, each in zip(options, scores, strict=True) if each >= _AS_GOOD * max(scores)]
    kind = domain.options(good[0].shape)[0].kind
    alike = [o.shape for o in good if domain.options(o.shape)[0].kind == kind]
    return having(replace(good[0], shape=union(alike)))


def _completed(shape: Shape, guessed: list[Shape]) -> Shape:
    """Where the examples hold only empty collections, the guesses say what goes in them."""
    if shape.kind == "unknown":
        return guessed[0] if guessed else INT
    if shape.kind == "union":
        return union(_completed(option, guessed) for option in shape.parts)
    alike = [g for g in guessed if g.kind == shape.kind and len(g.parts) == len(shape.parts)]
    parts = (_completed(part, [g.parts[i] for g in alike]) for i, part in enumerate(shape.parts))
    return shape._replace(parts=tuple(parts))
