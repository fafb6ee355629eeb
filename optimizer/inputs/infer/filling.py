"""Fills in what the annotations leave open, from examples and from the body."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import replace

from optimizer.inputs.domain import Domain, Parameter
from optimizer.inputs.infer.columns import table_guesses
from optimizer.inputs.infer.files import file_guesses, opened
from optimizer.inputs.infer.samples import passed_to
from optimizer.inputs.infer.usage import attributes_used, classes_tested, guesses, uses_a_matrix
from optimizer.inputs.recipes import OMITTED, Node, Recipe
from optimizer.inputs.shapes import (
    INT,
    NONE,
    STR,
    Shape,
    contains,
    deepened,
    kind_of,
    of,
    sampled,
    shape_of,
    union,
)
from optimizer.source.analysis.names import Function
from optimizer.source.analysis.syntax import Outline, find_definition, outline, parse
from optimizer.source.types import Target

# How far the original gets on inputs of a domain.
Score = Callable[[Domain], float]

_GUESSED = "guessed from the body"
_NUMBERS = {"int", "float"}
# Scores come from few inputs, so a guess that has this share of the best one does as well.
_AS_GOOD = 0.9
_OF_FRAMES = {"iterrows", "itertuples", "groupby", "merge", "loc", "iloc", "sort_values"}
_USUAL_ERRORS, _ALL_ERRORS = ("ValueError", "KeyError"), ("Exception", "BaseException")


def fill(
    target: Target, declared: Domain, examples: list[Node], score: Score, *, narrow: bool
) -> Domain:
    """The `examples` return normally. If `narrow`, they are the user's, and no guess joins them."""
    tree = parse(target.text)
    definition = find_definition(tree, target.qualname)
    declared = _with_samples(target, declared)
    classes = {
        name: _with_raising(
            _open_ones(_in_class(shape, outline(tree)), definition, "self")[0], definition
        )
        for name, shape in declared.classes.items()
    }
    choices = []
    for place, parameter in enumerate(declared.parameters):
        seen = [call.parts[place] for call in examples if call.parts[place] != OMITTED]
        options = _choices(definition, parameter, seen, narrow)
        choices.append([replace(o, shape=_with_raising(o.shape, definition)) for o in options])
    domain = replace(declared, parameters=tuple(each[0] for each in choices), classes=classes)
    domain = replace(domain, has_matrices=uses_a_matrix(definition))
    # Until the others are right, no guess for one parameter works. So go round twice.
    for _ in range(1 + (sum(len(each) > 1 for each in choices) > 1)):
        for place, options in enumerate(choices):
            if len(options) > 1:
                domain = _best(domain, place, options, score)
    return domain


def with_guesses(target: Target, classes: Mapping[str, Shape]) -> dict[str, Shape]:
    """With a guess for each parameter of the module's own that has no annotation."""
    module = outline(parse(target.text))
    return {name: _in_class(shape, module) for name, shape in classes.items()}


def _with_samples(target: Target, domain: Domain) -> Domain:
    """Gives each text that the target or a constructor takes what the project passes there."""
    own = target.qualname.rpartition(".")[2]
    names = {own, *(name.rpartition(".")[2] for name in domain.classes)}
    passed = passed_to(names, target.project.root, target.text)

    def given(shape: Shape, texts: list[str]) -> Shape:
        if not texts or not any(o.kind == "str" for o in domain.options(shape)):
            return shape
        return union([sampled(texts), *[shape] * (shape.kind not in ("str", "unknown"))])

    def constructed(shape: Shape) -> Shape:
        name = shape.text.partition("(")[0].rpartition(".")[2] if shape.kind == "form" else ""
        parts = (
            given(constructed(p), passed.get((name, n), [])) for n, p in enumerate(shape.parts)
        )
        return shape._replace(parts=tuple(parts))

    skipped = domain.target_kind in ("method", "property")
    parameters = (
        replace(
            p,
            shape=given(
                p.shape, passed.get((own, n - skipped), []) + passed.get((own, p.name), [])
            ),
        )
        if p.shape == STR
        else p
        for n, p in enumerate(domain.parameters)
    )
    classes = {name: constructed(shape) for name, shape in domain.classes.items()}
    return replace(domain, parameters=tuple(parameters), classes=classes)


def _with_raising(shape: Shape, definition: Function) -> Shape:
    """Beside each callback, one that may raise: what the body catches, or what lookups raise."""
    shape = shape._replace(parts=tuple(_with_raising(part, definition) for part in shape.parts))
    if shape.kind != "callback":
        return union(shape.parts) if shape.kind == "union" else shape
    caught = [n.type for n in ast.walk(definition) if isinstance(n, ast.ExceptHandler) and n.type]
    names = [ast.unparse(each) for kind in caught for each in getattr(kind, "elts", [kind])]
    raising = [Shape("raise", name) for name in (*names, *_USUAL_ERRORS) if name not in _ALL_ERRORS]
    [answer] = shape.parts
    if answer.kind == "awaitable":
        return union(
            [
                shape,
                of(
                    "callback", of("awaitable", answer.parts[0], union([answer.parts[1], *raising]))
                ),
            ]
        )
    return union([shape, of("callback", union([answer, *raising]))])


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
        return file_guesses(definition, file)
    if _OF_FRAMES.intersection(attributes_used(definition).get(name, ())):
        return table_guesses(definition, name, "DataFrame", "__import__('pandas')")
    return guesses(definition, name)


def _in_class(shape: Shape, module: Outline) -> Shape:
    if shape.kind != "unknown" or shape.parts:
        return shape._replace(parts=tuple(_in_class(part, module) for part in shape.parts))
    where, _, name = shape.text.partition(":")
    definition = module.classes.get(where) or module.functions.get(where)
    return guesses(definition, name)[0] if definition else shape


def _choices(
    definition: Function, parameter: Parameter, seen: list[Recipe], narrow: bool
) -> list[Parameter]:
    shape = parameter.shape
    if shape.kind == "str" and (file := opened(definition, parameter.name)):
        shape = union([file, shape])
    if "file" in map(kind_of, seen):
        return [replace(parameter, shape=shape_of(seen), source="examples")]
    if (found := _open_ones(shape, definition, parameter.name)) != [parameter.shape] and not (
        seen and contains(shape, "unknown")
    ):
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
            kinds = (kinds | _NUMBERS if kinds & _NUMBERS else kinds) - {"table"}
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
    # A table has one schema.
    return having(
        good[0] if contains(good[0].shape, "table") else replace(good[0], shape=union(alike))
    )


def _completed(shape: Shape, guessed: list[Shape]) -> Shape:
    """Where the examples hold only empty collections, the guesses say what goes in them."""
    if shape.kind == "unknown":
        return guessed[0] if guessed else INT
    if shape.kind == "union":
        return union(_completed(option, guessed) for option in shape.parts)
    alike = [g for g in guessed if g.kind == shape.kind and len(g.parts) == len(shape.parts)]
    parts = (_completed(part, [g.parts[i] for g in alike]) for i, part in enumerate(shape.parts))
    return shape._replace(parts=tuple(parts))
