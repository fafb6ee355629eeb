"""Writes a recipe as Python. The guest runs the same text that a user is shown, but for hooks."""

import json
import math
import re
from collections.abc import Callable, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import HOLE, INNER, OMITTED, Node, Recipe, Scalar
from optimizer.inputs.tables import as_csv, as_pandas
from sandbox.guest.protocol.calls import attribute_name
from sandbox.guest.protocol.shapes import RECEIVER
from sandbox.guest.protocol.tables import schema_of

_MUTABLE = ("list", "dict", "set")
# From this length, a list is sent as JSON where it can be, and a run is shown as a product.
_LONG = 48
_MOST_RUNS = 6  # more products than this are no easier to read than the items
# Python's parser refuses 200 levels of brackets.
_DEEPEST = 40
_JSON_SECONDS, _PYTHON_SECONDS = 4e-8, 3e-7  # to read one character of each
_JSON_TYPES = frozenset({bool, int, float, str, type(None)})
_WAITER = """async def {}(turns, finish):
    for _ in range(turns): await __import__('asyncio').sleep(0)
    return finish()"""


class Statements(NamedTuple):
    setup: list[str]
    positional: list[str]
    named: dict[str, str]
    owner: str = ""  # the subclass that a class method is called on
    later: str = ""  # the arguments for each call of the function that it returns


def for_guest(domain: Domain, call: Node) -> str:
    setup, positional, named, owner, later = _Writer(hooks=True).arguments(domain, call)
    setup += [f"__owner__ = {owner}"] if owner else []
    setup += [f"__later__ = {later}"] if later else []
    args = "".join(f"{text}, " for text in positional)
    kwargs = ", ".join(f"{name!r}: {text}" for name, text in named.items())
    return "\n".join([*setup, f"__arguments__ = ({args}), {{{kwargs}}}"])


def for_user(domain: Domain, call: Node) -> str:
    """One call to paste into the module's namespace, after any statements that it needs."""
    setup, positional, named, owner, later = _Writer(hooks=False).arguments(domain, call)
    return "\n".join([*setup, _then(_invocation(domain, positional, named, owner), later)])


def with_variables(
    domain: Domain, call: Node, prefix: str, edits: Sequence[str] = ()
) -> tuple[list[str], str]:
    """Statements that put the arguments in `<prefix>0`, `<prefix>1`..., and the call on those.

    The `edits` come between the making of a function and its use.
    """
    setup, positional, named, owner, later = _Writer(hooks=False, prefix=f"{prefix}_").arguments(
        domain, call
    )
    texts = [*positional, *named.values()]
    names = [f"{prefix}{place}" for place in range(len(texts))]
    setup += [f"{name} = {text}" for name, text in zip(names, texts, strict=True)]
    keywords = dict(zip(named, names[len(positional) :], strict=True))
    made = _invocation(domain, names[: len(positional)], keywords, owner)
    if edits:
        return [*setup, f"made = {made}", *edits], _then("made", later)
    return setup, _then(made, later)


def _then(call: str, later: str) -> str:
    return f"list(__import__('itertools').starmap({call}, {later}))" if later else call


def _invocation(domain: Domain, positional: list[str], named: dict[str, str], owner: str) -> str:
    head = f"{owner}.{attribute_name(domain.qualname)}" if owner else domain.qualname
    if domain.target_kind in ("method", "property"):
        head = f"{positional[0]}.{attribute_name(domain.qualname)}"
        positional = positional[1:]
    if domain.target_kind == "property":
        return head
    keywords = [f"{k}={v}" if k.isidentifier() else f"**{{{k!r}: {v}}}" for k, v in named.items()]
    return f"{head}({', '.join(positional + keywords)})"


def scalar(value: Scalar) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, complex):
        return f"complex({scalar(value.real)}, {scalar(value.imag)})"
    # Python refuses to write or read very long decimal numbers.
    if isinstance(value, int) and value.bit_length() > 4000:
        return hex(value)
    return repr(value)


class _Writer:
    def __init__(self, hooks: bool, prefix: str = "") -> None:
        self._hooks = hooks
        self._prefix = prefix
        self._setup: list[str] = []
        self._shared: dict[str, str] = {}
        self._variables: list[str] = []
        self._waiter = ""
        self._in_callback = False

    def arguments(self, domain: Domain, call: Node) -> Statements:
        positional: list[str] = []
        named: dict[str, str] = {}
        by_name, owner, later = False, "", ""
        for parameter, recipe in zip(domain.parameters, call.parts, strict=True):
            parts = recipe.parts if isinstance(recipe, Node) else ()
            if recipe == OMITTED:
                by_name = True
            elif parameter.kind == "CLASS":
                owner = self.write(recipe)
            elif parameter.kind == "LATER":
                later = self.write(recipe)
            elif parameter.kind == "EARLIER":
                calls = [self.write(part) for part in parts]
                if any(INNER in text or RECEIVER in text for text in calls):
                    positional = [*map(self._kept, positional)]
                    named = {name: self._kept(text) for name, text in named.items()}
                own, receiver = _invocation(domain, positional, named, owner), positional[:1]
                for text in calls:
                    self._setup.append(
                        text.replace(RECEIVER, "".join(receiver)).replace(INNER, own)
                    )
            elif parameter.kind == "VAR_POSITIONAL":
                positional += [] if by_name else [self.write(part) for part in parts]
            elif parameter.kind == "VAR_KEYWORD":
                pairs = [part.parts for part in parts if isinstance(part, Node)]
                named |= {str(name): self.write(value) for name, value in pairs}
            elif parameter.kind == "KEYWORD_ONLY" or by_name:
                if parameter.kind != "POSITIONAL_ONLY":
                    named[parameter.name] = self.write(recipe)
            else:
                positional.append(self.write(recipe))
        return Statements(self._setup, positional, named, owner, later)

    def write(self, recipe: Recipe, depth: int = 0) -> str:
        if not isinstance(recipe, Node):
            return scalar(recipe) if self._hooks else _short_scalar(recipe)
        if depth > _DEEPEST and recipe.kind != "pair" and not recipe.text.startswith("."):
            return self._variable(self.write(recipe))
        if recipe.kind == "list" and len(recipe.parts) >= _LONG:
            long = _as_json(recipe) if self._hooks else self._as_runs(recipe)
            if long:
                return long
        if recipe.kind in _OWN_WRITERS:
            return _OWN_WRITERS[recipe.kind](self, recipe, depth)
        if recipe.kind == "shared":
            key = repr(recipe)
            if key not in self._shared:
                self._shared[key] = self._variable(self.write(recipe.parts[0]))
            return self._shared[key]
        parts = [self.write(part, depth + 1) for part in recipe.parts]
        return self._form(recipe, parts) if recipe.text else self._display(recipe, parts)

    def _display(self, node: Node, parts: list[str]) -> str:
        joined = ", ".join(parts)
        match node.kind:
            case "list":
                return f"[{joined}]"
            case "tuple":
                return f"({joined}{',' * (len(parts) == 1)})"
            case "pair":
                return ": ".join(parts)
            case "set" if not parts:
                return "set()"
            case "frozenset":
                return f"frozenset([{joined}])"
        return f"{{{joined}}}"

    def _form(self, node: Node, parts: list[str]) -> str:
        if node.kind == "function":
            return self._hook("callback", node.text)
        first, *rest = node.text.split(HOLE)
        # What a caller hands to a constructor, the caller may still hold.
        texts = [
            self._hook("held", text) if isinstance(part, Node) and part.kind in _MUTABLE else text
            for part, text in zip(node.parts, parts, strict=True)
        ]
        return first + "".join(text + after for text, after in zip(texts, rest, strict=True))

    def _steps(self, node: Node, depth: int) -> str:
        made, steps = node.parts
        text = self.write(made, depth + 1)
        if not isinstance(steps, Node) or not steps.parts:
            return text
        name = self._variable(text)
        for step in steps.parts:
            line = name + self.write(step, depth + 1)
            self._setup.append(line)
        return name

    def _chain(self, node: Node, depth: int) -> str:
        end, links = node.parts
        name = self._variable(self.write(end, depth + 1))
        link = node.text.replace(INNER, name)
        for place in range(link.count(HOLE)):
            link = link.replace(HOLE, f"link[{place}]", 1)
        self._setup.append(f"for link in {self.write(links, depth + 1)}: {name} = {link}")
        return name

    def _callback(self, node: Node, depth: int) -> str:
        outer, self._in_callback = self._in_callback, True
        answers = [self.write(part, depth + 1) for part in node.parts]
        self._in_callback = outer
        # The answer depends on the arguments alone. Only addresses hold " at 0x".
        choice = f"[sum(ascii((a, k)).split(' at 0x')[0].encode()) % {len(answers)}]"
        if len(answers) == 1:
            body = answers[0]
        elif any(isinstance(part, Node) for part in node.parts):
            body = f"[{', '.join(f'lambda: {answer}' for answer in answers)}]{choice}()"
        else:
            body = f"[{', '.join(answers)}]{choice}"
        return self._hook("callback", f"lambda *a, {self._bound(body)}**k: {body}")

    def _bound(self, body: str) -> str:
        """The setup's variables are no globals, so a lambda has to take those that it uses."""
        return "".join(f"{name}={name}, " for name in self._variables if name in body)

    def _awaitable(self, node: Node, depth: int) -> str:
        if not self._waiter:
            self._waiter = self._new_name()
            self._setup.append(_WAITER.format(self._waiter))
        turns, result = (self.write(part, depth + 1) for part in node.parts)
        finish = f"lambda {self._bound(result)}: {result}".replace(" :", ":", 1)
        # What a callback does when it finishes is among its effects, so their order is noted.
        noted = self._hook("callback", finish) if self._in_callback else finish
        return f"{self._waiter}({turns}, {noted})"

    def _file(self, node: Node, depth: int) -> str:
        [content] = node.parts
        name = self._variable(node.text.replace(INNER, f"input{len(self._variables) + 1}"))
        path = f"__import__('pathlib').Path({name})" if node.text[0] == "'" else name
        if not isinstance(content, Node) or content.kind != "dict":
            self._setup.append(f"{path}.write_bytes({self._encoded(content, depth)})")
            return name
        pairs = (pair.parts for pair in content.parts if isinstance(pair, Node))
        files = {_file_name(str(key)): held for key, held in pairs}
        for folder in dict.fromkeys(["", *(file.rpartition("/")[0] for file in files)]):
            self._setup.append(f"{path}.joinpath({folder!r}).mkdir(exist_ok=True)")
        for file, held in files.items():
            self._setup.append(
                f"{path}.joinpath({file!r}).write_bytes({self._encoded(held, depth)})"
            )
        return name

    def _encoded(self, content: Recipe, depth: int) -> str:
        text = self.write(content, depth + 1)
        if isinstance(content, bytes):
            return text
        return f"({text}).encode()" if " * " in text or " + " in text else f"{text}.encode()"

    def _table(self, node: Node, depth: int) -> str:
        is_csv = schema_of(node.text).kind == "csv"
        return repr(as_csv(node)) if is_csv else as_pandas(node, self.write)

    def _as_runs(self, node: Node) -> str:
        if not _JSON_TYPES.issuperset(map(type, node.parts)):
            return ""
        runs = [(text, len(list(run))) for text, run in groupby(map(self.write, node.parts))]
        if len(runs) > _MOST_RUNS or any("nan" in text for text, _ in runs):
            return ""
        return " + ".join(f"[{text}]" + f" * {count}" * (count > 1) for text, count in runs)

    def _hook(self, name: str, text: str) -> str:
        return f"__{name}__({text})" if self._hooks else text

    def _variable(self, text: str) -> str:
        name = self._new_name()
        self._setup.append(f"{name} = {text}")
        return name

    def _kept(self, text: str) -> str:
        """One object for every call that takes it."""
        return self._variable(text) if text[-1] in ")]}" else text

    def _new_name(self) -> str:
        self._variables.append(f"{self._prefix}part{len(self._variables) + 1}")
        return self._variables[-1]


_OWN_WRITERS: dict[str, Callable[[_Writer, Node, int], str]] = {
    "steps": _Writer._steps,
    "chain": _Writer._chain,
    "callback": _Writer._callback,
    "awaitable": _Writer._awaitable,
    "file": _Writer._file,
    "table": _Writer._table,
    "raise": lambda writer, node, depth: f"exec('raise {node.text}')",
}


def _file_name(text: str) -> str:
    """One that stays inside its folder, at most one level down."""
    names = [re.sub(r"[^\w.-]|^\.*$", "_", name[:_LONG]) for name in text.split("/")[-2:]]
    return "/".join([*(f"{name}.d" for name in names[:-1]), names[-1]])


def _as_json(node: Node) -> str:
    def plain(recipe: Recipe) -> object:
        if not isinstance(recipe, Node):
            return recipe
        if recipe.kind != "list":
            raise TypeError
        return list(map(plain, recipe.parts)) if Node in map(type, recipe.parts) else recipe.parts

    try:
        return f"__items__({json.dumps(plain(node), separators=(',', ':'))!r})"
    except (TypeError, ValueError):  # JSON has no such value
        return ""


def build_seconds(source: str) -> float:
    """About what the guest takes to build an input from this text."""
    return len(source) * (_JSON_SECONDS if "__items__" in source else _PYTHON_SECONDS)


def _short_scalar(value: Scalar) -> str:
    if isinstance(value, str | bytes) and len(value) >= _LONG:
        changes = groupby(value[i : i + 1] for i in range(len(value)))
        runs = [(unit, len(list(run))) for unit, run in islice(changes, _MOST_RUNS + 1)]
        if len(runs) <= _MOST_RUNS:
            return " + ".join(repr(unit) + f" * {count}" * (count > 1) for unit, count in runs)
    return scalar(value)
