"""Resolves the target's annotations into shapes."""

from __future__ import annotations

import collections
import collections.abc as abc
import dataclasses
import enum
import inspect
import itertools
import os
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

from ..load.subject import Subject
from ..protocol.shapes import (
    ANY,
    BOOL,
    BYTES,
    FLOAT,
    HOLE,
    INT,
    NONE,
    READING,
    STR,
    UNKNOWN,
    Describe,
    Description,
    Parameter,
    Shape,
    contains,
    form,
    of,
    union,
)
from ..values.naming import name_of
from ..values.signatures import annotations_of, evaluated, signature_of
from .hints import classes_with, constants
from .library_shapes import library_shape

_SCALARS = (bool, int, float, complex, str, bytes)
# Past these, each class gets too few inputs to show anything.
_MOST_SUBCLASSES = 8
_MOST_CLASSES = 60
# Enough turns of the event loop for three awaitables to finish in any order.
_TURNS = Shape("int", low=0, high=3)


def describe(subject: Subject, order: Describe) -> Description:
    describer = Describer(subject, order.changing)
    function = inspect.getattr_static(subject.owner, subject.name)
    for wrapper in ("__func__", "fget", "func"):
        function = getattr(function, wrapper, function)
    parameters = describer.parameters(function)
    if subject.kind == "classmethod":
        parameters = parameters[1:] + describer.subclasses()
    elif subject.kind in ("method", "property"):
        itself = describer.instance(subject.owner, keeping=subject.name)
        parameters[0] = dataclasses.replace(parameters[0], shape=itself)
    parameters = [describer.completed(parameter, order) for parameter in parameters]
    parameters += describer.earlier_calls(order.mutators)
    hinted = [describer.shape(text, subject.namespace) if text else UNKNOWN for text in order.hints]
    return Description(parameters, describer.classes, *constants(subject, order.names), hinted)


class Describer:
    def __init__(self, subject: Subject, changing: list[str]) -> None:
        self._subject = subject
        self._changing = changing
        self.classes: dict[str, Shape] = {}
        self._resolving: set[str] = set()

    def _name(self, thing: Any) -> str:
        return name_of(thing, self._subject.namespace)

    def parameters(self, function: Any, scope: dict[str, Any] | None = None) -> list[Parameter]:
        inner = inspect.unwrap(function)
        scope = scope or getattr(inner, "__globals__", self._subject.namespace)
        where = getattr(inner, "__qualname__", "")
        described = []
        for parameter in signature_of(function).parameters.values():
            optional = parameter.default is not parameter.empty
            if parameter.annotation is parameter.empty:
                found = Shape("unknown", f"{where}:{parameter.name}")
                if type(parameter.default) in _SCALARS:
                    found = self.shape(type(parameter.default), scope)
                elif type(parameter.default) is dict:
                    found = of("dict", ANY, ANY)
            else:
                found = self.shape(parameter.annotation, scope)
            if parameter.default is None and found.kind != "unknown":
                found = union([found, NONE])
            source = "default" if parameter.annotation is parameter.empty else "annotation"
            described.append(
                Parameter(parameter.name, parameter.kind.name, optional, found, source)
            )
        return described

    def completed(self, parameter: Parameter, order: Describe) -> Parameter:
        """One of the target's own, with the project's classes that the body treats it as."""
        subject, name, found = self._subject, parameter.name, parameter.shape
        if found.kind == "unknown" and name in order.attributes:
            kinds = classes_with(subject, order.attributes[name])
            found = union(map(self.instance, kinds)) if kinds else found
        if found.kind in ("any", "unknown"):
            tested = order.tested.get(name, [])
            if subject.name.startswith("__") and name != "self":
                tested = [*tested, subject.qualname.rpartition(".")[0]]
            named = map(subject.namespace.get, tested)
            ours = [self.instance(k) for k in named if isinstance(k, type) and self._is_ours(k)]
            found = union([*ours, ANY]) if ours else found
        gathered = {"VAR_POSITIONAL": of("tuple", found), "VAR_KEYWORD": of("dict", STR, found)}
        is_class = parameter.source == "default" and contains(found, "ref")
        return dataclasses.replace(
            parameter,
            shape=gathered.get(parameter.kind, found),
            source="class" if is_class else parameter.source,
        )

    def subclasses(self) -> list[Parameter]:
        """A class method may be called on a subclass."""
        family = self._family(self._subject.owner, self._subject.name)
        options = [form(self._name(kind)) for kind in family if kind is not self._subject.owner]
        return self._setting("CLASS", "the class", union(options)) if options else []

    def earlier_calls(self, names: list[str]) -> list[Parameter]:
        """The module's functions that change what the target reads may be called before it."""
        functions = {name: self._subject.namespace.get(name) for name in names}
        calls = [
            call
            for name, function in functions.items()
            if type(function) is types.FunctionType
            for call in calls_of(name, self.parameters(function))
        ]
        return self.earlier(calls, f"calls of {', '.join(names)}")

    def earlier(self, steps: list[Shape], name: str) -> list[Parameter]:
        return self._setting("EARLIER", name, of("list", union(steps))) if steps else []

    def _setting(self, kind: str, name: str, options: Shape) -> list[Parameter]:
        """A part of the input that is no argument."""
        key = f"<{kind.lower()}>"
        self.classes[key] = options
        return [Parameter(name, kind, True, Shape("ref", key), "annotation")]

    def shape(self, hint: Any, scope: dict[str, Any]) -> Shape:
        if isinstance(hint, (str, typing.ForwardRef)):
            return self._resolve(hint if isinstance(hint, str) else hint.__forward_arg__, scope)
        if hint is None or hint is type(None):
            return NONE
        if hint is Any or hint is object:
            return ANY
        if any(hint is scalar for scalar in _SCALARS):
            return Shape(hint.__name__)
        if isinstance(hint, typing.TypeVar):
            options = hint.__constraints__ or (hint.__bound__ or Any,)
            return union(self.shape(option, scope) for option in options)
        if hasattr(hint, "__supertype__"):
            return self.shape(hint.__supertype__, scope)
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if type(origin).__name__ == "TypeAliasType":
            if origin.__name__ == "NDArray":
                return library_shape(sys.modules["numpy"].ndarray, arguments, self._name) or UNKNOWN
            return self._named(origin.__name__, lambda: self.shape(origin.__value__, scope))
        if origin is typing.Literal:
            return union(form(self._literal(value)) for value in arguments)
        if origin is typing.Union or origin is getattr(types, "UnionType", typing.Union):
            return union(self.shape(option, scope) for option in arguments)
        if origin is typing.Annotated or not isinstance(origin, type):
            return self.shape(arguments[0], scope) if arguments else Shape("unknown", str(hint))
        return (
            library_shape(origin, arguments, self._name)
            or self._container(origin, arguments, scope)
            or self.instance(origin)
        )

    def _resolve(self, text: str, scope: dict[str, Any]) -> Shape:
        try:
            hint = evaluated(text, scope)
        except Exception:
            return Shape("unknown", text)
        return self._named(text, lambda: self.shape(hint, scope))

    def _named(self, name: str, describe: Callable[[], Shape]) -> Shape:
        """An alias may mention itself."""
        key = f"type {name}"
        if key in self._resolving:
            self.classes[key] = NONE
            return Shape("ref", key)
        self._resolving.add(key)
        found = describe()
        self._resolving.remove(key)
        if key in self.classes:
            self.classes[key] = found
        return found

    def _literal(self, value: Any) -> str:
        if isinstance(value, enum.Enum):
            return f"{self._name(type(value))}.{value.name}"
        return repr(value)

    def _container(self, kind: type, hints: tuple[Any, ...], scope: dict[str, Any]) -> Shape | None:
        if kind is abc.Callable:  # type: ignore[comparison-overlap]
            return of("callback", self.shape(hints[-1] if hints else Any, scope))
        if kind in (abc.Awaitable, abc.Coroutine):
            return of("awaitable", _TURNS, self.shape(hints[-1] if hints else Any, scope))
        if kind is type:
            return form(self._name(hints[0] if hints and isinstance(hints[0], type) else int))
        if kind.__module__ not in ("builtins", "collections", "collections.abc"):
            return None
        parts = [self.shape(hint, scope) for hint in hints if hint is not ... and hint != ()]
        if kind is tuple and parts and hints[-1] is not ...:
            return Shape("tuple", "record", tuple(parts))
        first, second = [*parts, ANY, ANY][:2]
        items, mapping = of("list", first), of("dict", first, second)
        wrapped = f"{self._name(kind)}({HOLE})"
        if kind in (list, tuple, set, frozenset):
            return of(kind.__name__, first)
        if kind in (dict, abc.Mapping, abc.MutableMapping):
            return mapping
        if kind is collections.defaultdict:
            factory = (
                second.kind if second.kind in ("int", "float", "str", "list", "set") else "dict"
            )
            return form(f"{self._name(kind)}({factory}, {HOLE})", mapping)
        once, fixed = form(f"iter({HOLE})", items), of("tuple", first)
        options: dict[type, list[Shape]] = {
            bytearray: [form(wrapped, BYTES)],
            collections.deque: [form(wrapped, items)],
            collections.OrderedDict: [form(wrapped, mapping)],
            collections.Counter: [form(wrapped, of("dict", first, INT))],
            abc.MutableSequence: [items],
            abc.Sequence: [items, fixed],
            abc.Reversible: [items, fixed],
            abc.Collection: [items, fixed, of("set", first)],
            abc.Container: [items, of("set", first)],
            abc.Sized: [items],
            abc.Set: [of("set", first), of("frozenset", first)],
            abc.MutableSet: [of("set", first)],
            abc.Iterable: [items, once, fixed],
            abc.Iterator: [once],
            abc.Generator: [form(f"(item for item in {HOLE})", items)],
            abc.Hashable: [INT, STR, FLOAT, BOOL],
        }
        return union(options[kind]) if kind in options else None

    def instance(self, kind: type, keeping: str = "") -> Shape:
        """An instance of the class, or of one of the project's subclasses that keep a method."""
        if issubclass(kind, enum.Enum):
            names = [self._literal(member) for member in kind]
            if issubclass(kind, enum.Flag):
                mixed = [" | ".join(pair) for pair in itertools.combinations(names[:6], 2)]
                names += [*mixed, " | ".join(names), f"{self._name(kind)}(0)"]
            return union(form(f"({n})" if "|" in n else n) for n in names)
        usable = [
            member
            for member in self._family(kind, keeping)
            if not inspect.isabstract(member) and not getattr(member, "_is_protocol", False)
        ]
        if getattr(kind, "_is_protocol", False) and (fields := annotations_of(kind)):
            scope = vars(sys.modules[kind.__module__])
            text = (
                f"{self._name(types)}.SimpleNamespace({', '.join(f'{k}={HOLE}' for k in fields)})"
            )
            stand_in = form(text, *[self.shape(hint, scope) for hint in fields.values()])
            return union([*map(self._class, usable), stand_in])
        if not usable or len(self.classes) > _MOST_CLASSES:
            return Shape("unknown", kind.__name__)
        return union(map(self._class, usable[:_MOST_SUBCLASSES]))

    def _family(self, kind: type, keeping: str) -> list[type]:
        family = [kind]
        for member in family:
            family += filter(self._is_ours, type.__subclasses__(member))
        inherited = inspect.getattr_static(kind, keeping, None)
        return [
            member
            for member in dict.fromkeys(family)
            if inspect.getattr_static(member, keeping, None) is inherited
        ]

    def _is_ours(self, kind: type) -> bool:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None) or os.devnull
        return self._subject.owns(file) and "<" not in kind.__qualname__

    def _class(self, kind: type) -> Shape:
        name = self._name(kind)
        if name not in self.classes:
            self.classes[name] = NONE
            self.classes[name] = self._construction(kind, name)
        return Shape("ref", name)

    def _construction(self, kind: type, name: str) -> Shape:
        scope = {**vars(sys.modules[kind.__module__]), kind.__name__: kind}
        if hasattr(kind, "__required_keys__"):
            fields = annotations_of(kind)
            optional = [key for key in fields if key not in kind.__required_keys__]
            left_out = [set(), set(optional), *({key} for key in optional)]
            left_out += [set(optional) - {key} for key in optional]
            chosen = [{k: v for k, v in fields.items() if k not in out} for out in left_out]
            return union(self._keyed(each, scope) for each in chosen)
        try:
            parameters = self.parameters(kind, scope)
        except (TypeError, ValueError):  # an extension type with no signature
            return form(f"{name}()")
        made = union(calls_of(name, parameters))
        if dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen:  # type: ignore[attr-defined]
            return made
        steps = [step for method in self.mutators(kind) for step in self.steps(method)]
        if dataclasses.is_dataclass(kind) and not hasattr(kind, "__post_init__"):
            # Nothing derives such a field from the others, so it is there to be assigned.
            steps += [
                form(f".{field.name} = {HOLE}", self.shape(field.type, scope))
                for field in dataclasses.fields(kind)
                if not field.init and field.name[0] != "_"
            ]
        steps += self._reading(kind) if steps else []
        return of("steps", made, of("list", union(steps))) if steps else made

    def _keyed(self, fields: dict[str, Any], scope: dict[str, Any]) -> Shape:
        text = ", ".join(f"{key!r}: {HOLE}" for key in fields)
        return form(f"{{{text}}}", *[self.shape(hint, scope) for hint in fields.values()])

    def mutators(self, kind: type) -> list[types.FunctionType]:
        members = {k: v for base in reversed(kind.__mro__) for k, v in vars(base).items()}
        return [
            member
            for name, member in members.items()
            if type(member) is types.FunctionType
            and name == member.__name__
            and (name[0] != "_" or name == "__setitem__")
            and self._subject.owns(member.__code__.co_filename)
            and name in self._changing
        ]

    def _reading(self, kind: type) -> list[Shape]:
        """The target may come between changes too, and leave a cache for them to make stale."""
        subject = self._subject
        if subject.name[0] == "_" or subject.name in self._changing:
            return []
        if subject.owner not in kind.__mro__ or inspect.iscoroutinefunction(subject.function):
            return []
        calls = [form(f".{subject.name}")] if subject.kind == "property" else []
        if subject.kind == "method":
            calls = calls_of(f".{subject.name}", self.parameters(subject.function)[1:])
        return [call._replace(text=call.text + READING) for call in calls]

    def steps(self, method: types.FunctionType) -> list[Shape]:
        parameters = map(self._by_its_name, self.parameters(method)[1:])
        return calls_of(f".{method.__name__}", list(parameters))

    def _by_its_name(self, parameter: Parameter) -> Parameter:
        """A method that only stores its `order` gives no other sign that it takes an Order."""
        kind = self._subject.namespace.get(parameter.name.title().replace("_", ""))
        if parameter.shape.kind == "unknown" and isinstance(kind, type) and self._is_ours(kind):
            return dataclasses.replace(parameter, shape=self.instance(kind))
        return parameter


def calls_of(head: str, parameters: list[Parameter]) -> list[Shape]:
    """Calls with every parameter, with only those that have no default, and in between."""
    named = [parameter for parameter in parameters if "VAR" not in parameter.kind]
    required = [parameter for parameter in named if not parameter.optional]
    by_place = all(parameter.kind != "KEYWORD_ONLY" for parameter in named)
    some = [named[:count] for count in range(len(required) + 1, len(named)) if by_place]
    return [
        form(f"{head}({', '.join(map(_place, chosen))})", *[p.shape for p in chosen])
        for chosen in [named, required, *some]
    ]


def _place(parameter: Parameter) -> str:
    return f"{parameter.name}={HOLE}" if parameter.kind == "KEYWORD_ONLY" else HOLE
