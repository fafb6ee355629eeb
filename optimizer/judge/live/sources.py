"""A live call's recipe is one form. Here it becomes a domain, and source text."""

import re
from collections.abc import Iterator
from itertools import groupby

from optimizer.inputs.domain import Domain, Parameter
from optimizer.inputs.recipes import Node, Recipe
from optimizer.inputs.rendering import for_user
from optimizer.inputs.shapes import Shape, shape_of, varies_whole
from sandbox.guest.protocol.live import AS_GIVEN, GIVEN

Path = tuple[int, ...]  # the way to a part of a recipe

_FROM_MODULE = re.compile(r"__import__\('([\w.]+)', fromlist='_'\)\.(\w+)")
_MODULE = re.compile(r"__import__\('(\w+)'\)")


def domain_of(shape: Shape) -> Domain:
    """Of a call whose only argument is the recipe."""
    return Domain("", "function", (Parameter("call", "POSITIONAL_ONLY", False, shape, ""),), {})


def own_domain(call: Node) -> tuple[Domain, Node]:
    """Each part keeps the type that it has, and an empty collection stays empty."""
    return domain_of(shape_of([call])), Node("call", "", (call,))


_ANY_CALL = domain_of(Shape("unknown"))


def source_of(call: Node | None) -> str:
    if call is None:
        return AS_GIVEN
    *setup, last = for_user(_ANY_CALL, Node("call", "", (call,))).split("\n")
    return "\n".join([*setup, last[1:-1]])


def shown(calls: list[Node]) -> str:
    """The same source, with its imports as a person writes them."""
    text = "\n".join(map(source_of, calls))
    named = dict.fromkeys(_FROM_MODULE.findall(text))
    if len({name for _, name in named}) < len(named):
        return text
    imports = [f"import {module}" for module in dict.fromkeys(_MODULE.findall(text))]
    for module, names in groupby(sorted(named), key=lambda pair: pair[0]):
        imports.append(f"from {module} import {', '.join(name for _, name in names)}")
    return "\n".join([*imports, _MODULE.sub(r"\1", _FROM_MODULE.sub(r"\2", text))])


def parts_of(recipe: Recipe, path: Path = ()) -> Iterator[tuple[Path, Recipe]]:
    yield path, recipe
    parts = recipe.parts if isinstance(recipe, Node) and not varies_whole(recipe) else ()
    for place, part in enumerate(parts):
        yield from parts_of(part, (*path, place))


def replaced(node: Node, path: Path, new: Recipe) -> Node:
    if not path:
        assert isinstance(new, Node)
        return new
    part = node.parts[path[0]]
    inner = replaced(part, path[1:], new) if path[1:] and isinstance(part, Node) else new
    return node.replacing(path[0], inner)


def needs_its_site(call: Node | None) -> bool:
    """Whether it uses objects that only the command can make."""
    return call is None or any(
        isinstance(part, Node) and part.text.startswith(f"{GIVEN}[") for _, part in parts_of(call)
    )


def head_of(call: Recipe) -> str:
    """What makes the call's first argument, such as the class of a method's object."""
    while isinstance(call, Node) and call.parts:
        call = call.parts[0]
        if isinstance(call, Node) and call.kind == "form":
            return call.text.rpartition("(")[0]
    return ""
