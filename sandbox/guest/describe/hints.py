"""What the loaded project shows about likely inputs, and its text alone does not."""

from __future__ import annotations

import re
import sys
import types
from itertools import islice
from typing import Any

from ..load.subject import Subject
from ..values.signatures import annotations_of

# More namesakes than this are unlikely to be meant, and each takes a share of the inputs.
_MOST_CLASSES = 3
# A large table would crowd out the code's own constants.
_MOST_CONSTANTS = 300
_MOST_ITEMS = 30


def classes_with(subject: Subject, attributes: list[str]) -> list[type]:
    """The project's classes whose instances have these attributes, the nearest first."""
    modules = [subject.module] + [
        module
        for module in list(sys.modules.values())
        if subject.owns(getattr(module, "__dict__", {}).get("__file__") or "")
    ]
    ours = {module.__name__ for module in modules}
    # Not `isinstance`, which asks a lazy object for its class and so sets it up.
    kinds = [v for module in modules for v in vars(module).values() if issubclass(type(v), type)]
    fitting = [
        kind
        for kind in dict.fromkeys(kinds)
        if kind.__module__ in ours and _attributes(kind).issuperset(attributes)
    ]
    return [kind for kind in fitting if not set(kind.__mro__[1:]) & set(fitting)][:_MOST_CLASSES]


def _attributes(kind: type) -> set[str]:
    names = set(dir(kind))
    for base in kind.__mro__:
        names.update(annotations_of(base))
        if isinstance(constructor := vars(base).get("__init__"), types.FunctionType):
            names.update(constructor.__code__.co_names)
    return names


def constants(subject: Subject, names: list[str]) -> tuple[list[Any], list[str]]:
    """The scalars and patterns in the globals that the code mentions, imported ones too."""
    scopes = [subject.namespace, vars(subject.owner)]
    scopes += [
        vars(module)
        for module in map(subject.namespace.get, names)
        if subject.owns(getattr(module, "__dict__", {}).get("__file__") or "")
    ]
    pending = [scope[name] for scope in scopes for name in names if name in scope]
    scalars, patterns = [], []
    for value in islice(pending, _MOST_CONSTANTS):
        if type(value) in (float, str) or (type(value) is int and abs(value) < 1 << 256):
            scalars.append(value)
        elif type(value) is re.Pattern and isinstance(value.pattern, str):
            patterns.append(pattern_text(value))
        elif type(value) in (set, frozenset):
            pending += sorted(islice(value, _MOST_ITEMS), key=repr)
        elif type(value) in (list, tuple, dict):
            pending += islice(value, _MOST_ITEMS)
    return scalars, patterns


def pattern_text(pattern: re.Pattern[str]) -> str:
    return ("(?x)" if pattern.flags & re.VERBOSE else "") + pattern.pattern


def compiled_patterns() -> set[str]:
    """Those that `re` has compiled lately, which includes any that a call put together."""
    cache = vars(re)["_cache"]
    return {pattern_text(p) for p in cache.values() if isinstance(p.pattern, str)}
