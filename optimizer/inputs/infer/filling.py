"""Fills in what the annotations leave open, from examples and from the body."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import replace

from optimizer.inputs.domain import Domain, Parameter
from optimizer.inputs.infer.callbacks import with_raising
from optimizer.inputs.infer.columns import table_guesses
from optimizer.inputs.infer.files import file_guesses, opened
from optimizer.inputs.infer.samples import with_samples
from optimizer.inputs.infer.usage import attributes_used, classes_tested, guesses, uses_a_matrix
from optimizer.inputs.recipes import OMITTED, Node, Recipe
from optimizer.inputs.shapes import (
    INT,
    NONE,
    Shape,
    contains,
    deepened,
    kind_of,
    of,
    shape_of,
    union,
)
from optimizer.source.analysis.names import Function
from optimizer.source.analysis.syntax import Outline, find_definition, outline, parse
from optimizer.source.types import Target

# How far the original gets on inputs of a domain.
Score = Callable[[Domain], float]

_GUESSED = "guessed from the body"
# The guesses that may join examples of a kind, where those are not of just that kind.
_ALIKE = {"int": ["int", "float"], "float": ["int", "float"], "str": ["str", "file"], "table": []}
# Scores come from few inputs, so a guess that has this share of the best one does as well.
_AS_GOOD = 0.9
_OF_FRAMES = {"iterrows", "itertuples", "groupby", "merge", "loc", "iloc", "sort_values"}


def fill(
    target: Target, declared: Domain, examples: list[Node], score: Score, *, narrow: bool
) -> Domain:
    """The `examples` return normally. If `narrow`, they are the user's, and no guess joins them."""
    definition = find_definition(parse(target.text), target.qualname)
    classes = {}
    for name, shape in with_guesses(target, with_samples(target, declared)).items():
        classes[name] = with_raising(_open_ones(shape, definition, "self")[0], definition)
    choices = []
    for place, parameter in enumerate(declared.parameters):
        seen = [call.parts[place] for call in examples if call.parts[place] != OMITTED]
        options = _choices(definition, parameter, seen, narrow)
        choices.append([replace(o, shape=with_raising(o.shape, definition)) for o in options])
    domain = replace(declared, parameters=tuple(each[0] for each in choices), classes=classes)
    domain = replace(domain, has_matrices=uses_a_matrix(definition))
    # Until the others are right, no guess for one parameter works. So go round twice.
    for _ in range(1 + (sum(len(each) > 1 for each in choices) > 1)):
        for place, options in enumerate(choices):
            if len(options) > 1:
                domain = _best(domain, place, options, score)
    if not examples and _has_guesses(declared.classes) and not score(domain):
        # What a constructor only stores gives no sign of its type, and is most often a text.
        texts = {name: _as_texts(shape) for name, shape in declared.classes.items()}
        domain = max(domain, replace(domain, classes=texts), key=score)
    return domain


def _has_guesses(classes: Mapping[str, Shape]) -> bool:
    return any(contains(shape, "unknown") for shape in classes.values())


def _as_texts(shape: Shape) -> Shape:
    if shape.kind == "unknown":
        return Shape("str")
    return shape._replace(parts=tuple(map(_as_texts, shape.parts)))


def with_guesses(target: Target, classes: Mapping[str, Shape]) -> dict[str, Shape]:
    """With a guess for each parameter of the module's own that has no annotation."""
    module = outline(parse(target.text))
    return {name: _in_class(shape, module, texts=True) for name, shape in classes.items()}


def _open_ones(shape: Shape, definition: Function, name: str) -> list[Shape]:
    """The shape, with each guess at the schema of its tables and the content of its files."""
    if shape.kind == "file":
        return file_guesses(definition, shape)
    if shape.kind == "unknown" and shape.parts:
        return table_guesses(definition, name, shape.text, shape.parts[0].text)
    parts = [_open_ones(part, definition, name) for part in shape.parts]
    return [
        shape._replace(parts=tuple(each[turn % len(each)] for each in parts))
        for turn in range(max(map(len, parts), default=1))
    ]


def _guesses(definition: Function, name: str) -> list[Shape]:
    if file := opened(definition, name):
        return file_guesses(definition, file)  # and no number, which would be a descriptor
    if _OF_FRAMES.intersection(attributes_used(definition).get(name, ())):
        return table_guesses(definition, name, "DataFrame", "__import__('pandas')")
    return guesses(definition, name)


def _in_class(shape: Shape, module: Outline, texts: bool = False) -> Shape:
    """With `texts`, it may also be one wherever the body allows that."""
    if shape.kind != "unknown" or shape.parts:
        return shape._replace(parts=tuple(_in_class(part, module, texts) for part in shape.parts))
    where, _, name = shape.text.partition(":")
    definition = module.classes.get(where) or module.functions.get(where)
    first, *others = guesses(definition, name) if definition else [shape]
    return union([first, *(each for each in others if texts and each.kind == "str")])


def _choices(
    definition: Function, parameter: Parameter, seen: list[Recipe], narrow: bool
) -> list[Parameter]:
    shape = parameter.shape
    if shape.kind == "str" and (file := opened(definition, parameter.name)):
        shape = union([file, shape])
    if "file" in map(kind_of, seen):
        return [replace(parameter, shape=shape_of(seen), source="examples")]
    found = _open_ones(shape, definition, parameter.name)
    if found != [parameter.shape] and not (seen and contains(shape, "unknown")):
        source = f"{parameter.source}, and {_GUESSED}"
        return [replace(parameter, shape=each, source=source) for each in found]
    if not contains(shape, "unknown", "any") and (parameter.source == "annotation" or not seen):
        return [parameter]
    written = {node.arg for node in ast.walk(definition.args) if isinstance(node, ast.arg)}
    if parameter.name not in written and parameter.optional and not seen:
        return [replace(parameter, shape=Shape("omitted"), source="added by a decorator")]
    guessed = _guesses(definition, parameter.name)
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
            kinds = {like for kind in kinds for like in _ALIKE.get(kind, [kind])}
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
    has_schema = contains(good[0].shape, "table")  # and then only one
    kind = domain.options(good[0].shape)[0].kind
    alike = [o.shape for o in good if domain.options(o.shape)[0].kind == kind]
    return having(replace(good[0], shape=union(alike[:1] if has_schema else alike)))


def _completed(shape: Shape, guessed: list[Shape]) -> Shape:
    """Where the examples hold only empty collections, the guesses say what goes in them."""
    if shape.kind == "unknown":
        return guessed[0] if guessed else INT
    if shape.kind == "union":
        return union(_completed(option, guessed) for option in shape.parts)
    alike = [g for g in guessed if g.kind == shape.kind and len(g.parts) == len(shape.parts)]
    parts = (_completed(part, [g.parts[i] for g in alike]) for i, part in enumerate(shape.parts))
    return shape._replace(parts=tuple(parts))
