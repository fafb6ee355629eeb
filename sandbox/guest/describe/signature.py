"""Resolves the target's annotations into shapes.

A shape is `[kind, text, parts]`, and for numbers also `low, high`. A "form" is an expression with
a hole for each part. A "ref" names an entry in the table of classes, so that shapes can recurse.
"""

from __future__ import annotations

import collections
import collections.abc as abc
import dataclasses
import enum
import importlib
import inspect
import itertools
import json
import os
import re
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

from ..load.subject import Subject
from ..values.naming import HOLE, name_of
from .hints import classes_with, constants
from .library_shapes import Shape, form, library_shape, shape

_SCALARS = (bool, int, float, complex, str, bytes)
_MOST_SUBCLASSES = 8
_MOST_CLASSES = 60
# A method that assigns to `self`, or calls what looks like a mutator on a part of it.
_MUTATES = re.compile(
    r"self\.\w+(\[.*\])* *([-+*|&]?=[^=]|(\.\w+\(.*\))?\.(append|add|insert|extend|update|setdef))"
    r"|(heap\w+|insort)\(self\.|self\._?(add|insert|push|put|set|pop|remove)\w*\(|del self"
    r"|self\.\w+(\[.*\])*\.(pop|remove|discard|clear|sort|reverse|move_to_end)"
)


def run(subject: Subject, job: dict[str, Any], emit: Callable[[bytes], None]) -> None:
    describer = _Describer(subject)
    function = inspect.getattr_static(subject.owner, subject.name)
    for wrapper in ("__func__", "fget", "func"):
        function = getattr(function, wrapper, function)
    parameters = describer.parameters(function)
    if subject.kind == "classmethod":
        del parameters[0]
        parameters += describer.subclasses()
    elif subject.kind in ("method", "property"):
        parameters[0]["shape"] = describer.instance(subject.owner, keeping=subject.name)
    for parameter in parameters:
        wanted = job["attributes"].get(parameter["name"])
        if wanted and parameter["shape"][0] == "unknown":
            found = [describer.instance(kind) for kind in classes_with(subject, wanted)]
            parameter["shape"] = shape("union", "", *found) if found else parameter["shape"]
        if parameter["shape"][0] in ("any", "unknown"):
            tested = job["tested"].get(parameter["name"], [])
            if subject.name.startswith("__") and parameter["name"] != "self":
                tested = [*tested, subject.qualname.rpartition(".")[0]]
            parameter["shape"] = describer.widened(parameter["shape"], tested)
    parameters += describer.earlier_calls(job["mutators"])
    answer = {"parameters": parameters, "classes": describer.classes}
    emit(json.dumps(answer | constants(subject, job["names"])).encode())


class _Describer:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.classes: dict[str, Shape] = {}
        self._resolving: set[str] = set()

    def _name(self, thing: Any) -> str:
        return name_of(thing, self._subject.namespace)

    def parameters(self, function: Any, scope: dict[str, Any] | None = None) -> list[Any]:
        inner = inspect.unwrap(function)
        scope = scope or getattr(inner, "__globals__", self._subject.namespace)
        where = getattr(inner, "__qualname__", "")
        described = []
        for parameter in inspect.signature(function).parameters.values():
            optional = parameter.default is not parameter.empty
            if parameter.annotation is parameter.empty:
                found = shape("unknown", f"{where}:{parameter.name}")
                if type(parameter.default) in _SCALARS:
                    found = self.shape(type(parameter.default), scope)
                elif type(parameter.default) is dict:
                    found = shape("dict", "", shape("any"), shape("any"))
            else:
                found = self.shape(parameter.annotation, scope)
            if parameter.default is None and found[0] != "unknown":
                found = shape("union", "", found, shape("none"))
            described.append(
                {
                    "name": parameter.name,
                    "kind": parameter.kind.name,
                    "optional": optional,
                    "annotated": parameter.annotation is not parameter.empty,
                    "shape": found,
                }
            )
        return described

    def widened(self, found: Shape, tested: list[str]) -> Shape:
        """Add the project's classes that the body asks about to a parameter that takes anything."""
        kinds = [self._subject.namespace.get(name) for name in tested]
        ours = [self.instance(k) for k in kinds if isinstance(k, type) and self._is_ours(k)]
        return shape("union", "", *ours, shape("any")) if ours else found

    def subclasses(self) -> list[Any]:
        """A class method may be called on a subclass."""
        family = self._family(self._subject.owner, self._subject.name)
        options = [form(self._name(kind)) for kind in family if kind is not self._subject.owner]
        return self._setting("CLASS", "the class", shape("union", "", *options)) if options else []

    def earlier_calls(self, names: list[str]) -> list[Any]:
        """The module's functions that change what the target reads may be called before it."""
        functions = {name: self._subject.namespace.get(name) for name in names}
        calls = [
            call
            for name, function in functions.items()
            if type(function) is types.FunctionType
            for call in _calls(name, self.parameters(function))
        ]
        some = shape("list", "", shape("union", "", *calls))
        return self._setting("EARLIER", f"calls of {', '.join(names)}", some) if calls else []

    def _setting(self, kind: str, name: str, options: Shape) -> list[Any]:
        """A part of the input that is no argument."""
        key = f"<{kind.lower()}>"
        self.classes[key] = options
        entry = {"name": name, "kind": kind, "optional": True, "annotated": True}
        return [entry | {"shape": shape("ref", key)}]

    def shape(self, hint: Any, scope: dict[str, Any]) -> Shape:
        if isinstance(hint, (str, typing.ForwardRef)):
            return self._resolve(hint if isinstance(hint, str) else hint.__forward_arg__, scope)
        if hint is None or hint is type(None):
            return shape("none")
        if hint is Any or hint is object:
            return shape("any")
        if any(hint is scalar for scalar in _SCALARS):
            return shape(hint.__name__)
        if isinstance(hint, typing.TypeVar):
            options = hint.__constraints__ or (hint.__bound__ or Any,)
            return shape("union", "", *[self.shape(option, scope) for option in options])
        if hasattr(hint, "__supertype__"):
            return self.shape(hint.__supertype__, scope)
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if type(origin).__name__ == "TypeAliasType":
            if origin.__name__ == "NDArray":
                return library_shape(sys.modules["numpy"].ndarray, arguments, self._name) or []
            return self._named(origin.__name__, lambda: self.shape(origin.__value__, scope))
        if origin is typing.Literal:
            return shape("union", "", *[form(self._literal(value)) for value in arguments])
        if origin is typing.Union or origin is getattr(types, "UnionType", typing.Union):
            return shape("union", "", *[self.shape(option, scope) for option in arguments])
        if origin is typing.Annotated or not isinstance(origin, type):
            return self.shape(arguments[0], scope) if arguments else shape("unknown", str(hint))
        return (
            library_shape(origin, arguments, self._name)
            or self._container(origin, arguments, scope)
            or self.instance(origin)
        )

    def _resolve(self, text: str, scope: dict[str, Any]) -> Shape:
        try:
            # Names imported only for type checkers are most often these.
            hint = eval(text, {**vars(typing), **scope})
        except Exception:
            return shape("unknown", text)
        return self._named(text, lambda: self.shape(hint, scope))

    def _named(self, name: str, describe: Callable[[], Shape]) -> Shape:
        """An alias may mention itself."""
        key = f"type {name}"
        if key in self._resolving:
            self.classes[key] = shape("none")
            return shape("ref", key)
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
            return shape("callback", "", self.shape(hints[-1] if hints else Any, scope))
        if kind in (abc.Awaitable, abc.Coroutine):
            sleep = f"{self._name(importlib.import_module('asyncio'))}.sleep(0, {HOLE})"
            return form(sleep, self.shape(hints[-1] if hints else Any, scope))
        if kind is type:
            return form(self._name(hints[0] if hints and isinstance(hints[0], type) else int))
        if kind.__module__ not in ("builtins", "collections", "collections.abc"):
            return None
        parts = [self.shape(hint, scope) for hint in hints if hint is not ... and hint != ()]
        if kind is tuple and parts and hints[-1] is not ...:
            return shape("tuple", "record", *parts)
        first, second = [*parts, shape("any"), shape("any")][:2]
        items, mapping = shape("list", "", first), shape("dict", "", first, second)
        wrapped = f"{self._name(kind)}({HOLE})"
        if kind in (list, tuple, set, frozenset):
            return shape(kind.__name__, "", first)
        if kind in (dict, abc.Mapping, abc.MutableMapping):
            return mapping
        if kind is collections.defaultdict:
            factory = second[0] if second[0] in ("int", "float", "str", "list", "set") else "dict"
            return form(f"{self._name(kind)}({factory}, {HOLE})", mapping)
        once, fixed = form(f"iter({HOLE})", items), shape("tuple", "", first)
        options: dict[type, list[Shape]] = {
            bytearray: [form(wrapped, shape("bytes"))],
            collections.deque: [form(wrapped, items)],
            collections.OrderedDict: [form(wrapped, mapping)],
            collections.Counter: [form(wrapped, shape("dict", "", first, shape("int")))],
            abc.MutableSequence: [items],
            abc.Sequence: [items, fixed],
            abc.Reversible: [items, fixed],
            abc.Collection: [items, fixed, shape("set", "", first)],
            abc.Container: [items, shape("set", "", first)],
            abc.Sized: [items],
            abc.Set: [shape("set", "", first), shape("frozenset", "", first)],
            abc.MutableSet: [shape("set", "", first)],
            abc.Iterable: [items, once, fixed],
            abc.Iterator: [once],
            abc.Generator: [form(f"(item for item in {HOLE})", items)],
            abc.Hashable: [shape("int"), shape("str"), shape("float"), shape("bool")],
        }
        return shape("union", "", *options[kind]) if kind in options else None

    def instance(self, kind: type, keeping: str = "") -> Shape:
        """An instance of the class, or of one of the project's subclasses that keep a method."""
        if issubclass(kind, enum.Enum):
            names = [self._literal(member) for member in kind]
            if issubclass(kind, enum.Flag):
                mixed = [" | ".join(pair) for pair in itertools.combinations(names[:6], 2)]
                names += [*mixed, " | ".join(names), f"{self._name(kind)}(0)"]
            return shape("union", "", *[form(f"({n})" if "|" in n else n) for n in names])
        usable = [
            member
            for member in self._family(kind, keeping)
            if not inspect.isabstract(member) and not getattr(member, "_is_protocol", False)
        ]
        if getattr(kind, "_is_protocol", False) and (fields := kind.__annotations__):
            scope = vars(sys.modules[kind.__module__])
            text = (
                f"{self._name(types)}.SimpleNamespace({', '.join(f'{k}={HOLE}' for k in fields)})"
            )
            stand_in = form(text, *[self.shape(hint, scope) for hint in fields.values()])
            return shape("union", "", *map(self._class, usable), stand_in)
        if not usable or len(self.classes) > _MOST_CLASSES:
            return shape("unknown", kind.__name__)
        return shape("union", "", *map(self._class, usable[:_MOST_SUBCLASSES]))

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
            self.classes[name] = shape("none")
            self.classes[name] = self._construction(kind, name)
        return shape("ref", name)

    def _construction(self, kind: type, name: str) -> Shape:
        scope = {**vars(sys.modules[kind.__module__]), kind.__name__: kind}
        if hasattr(kind, "__required_keys__"):
            fields = kind.__annotations__
            optional = [key for key in fields if key not in kind.__required_keys__]
            left_out = [set(), set(optional), *({key} for key in optional)]
            left_out += [set(optional) - {key} for key in optional]
            chosen = [{k: v for k, v in fields.items() if k not in out} for out in left_out]
            return shape("union", "", *[self._keyed(each, scope) for each in chosen])
        try:
            parameters = self.parameters(kind, scope)
        except (TypeError, ValueError):  # an extension type with no signature
            return form(f"{name}()")
        made = shape("union", "", *_calls(name, parameters))
        if dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen:  # type: ignore[attr-defined]
            return made
        steps = [step for method in self._mutators(kind) for step in self._steps(method)]
        if dataclasses.is_dataclass(kind) and not hasattr(kind, "__post_init__"):
            # Nothing derives such a field from the others, so it is there to be assigned.
            steps += [
                form(f".{field.name} = {HOLE}", self.shape(field.type, scope))
                for field in dataclasses.fields(kind)
                if not field.init and field.name[0] != "_"
            ]
        return (
            shape("steps", "", made, shape("list", "", shape("union", "", *steps)))
            if steps
            else made
        )

    def _keyed(self, fields: dict[str, Any], scope: dict[str, Any]) -> Shape:
        text = ", ".join(f"{key!r}: {HOLE}" for key in fields)
        return form(f"{{{text}}}", *[self.shape(hint, scope) for hint in fields.values()])

    def _mutators(self, kind: type) -> list[types.FunctionType]:
        members = {k: v for base in reversed(kind.__mro__) for k, v in vars(base).items()}
        return [
            member
            for name, member in members.items()
            if type(member) is types.FunctionType
            and name == member.__name__
            and (name[0] != "_" or name == "__setitem__")
            and self._subject.owns(member.__code__.co_filename)
            and _MUTATES.search(inspect.getsource(member))
        ]

    def _steps(self, method: types.FunctionType) -> list[Shape]:
        return _calls(f".{method.__name__}", self.parameters(method)[1:])


def _calls(head: str, parameters: list[Any]) -> list[Shape]:
    """Calls with every parameter, with only those that have no default, and in between."""
    named = [parameter for parameter in parameters if "VAR" not in parameter["kind"]]
    required = [parameter for parameter in named if not parameter["optional"]]
    by_place = all(parameter["kind"] != "KEYWORD_ONLY" for parameter in named)
    some = [named[:count] for count in range(len(required) + 1, len(named)) if by_place]
    return [
        form(f"{head}({', '.join(map(_place, chosen))})", *[p["shape"] for p in chosen])
        for chosen in [named, required, *some]
    ]


def _place(parameter: dict[str, Any]) -> str:
    return f"{parameter['name']}={HOLE}" if parameter["kind"] == "KEYWORD_ONLY" else HOLE
