"""Module-level state: what a call changed, what the patch keeps, and putting it back."""

from __future__ import annotations

import inspect
import marshal
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from ..load.subject import Subject
from ..load.version import Added
from ..values.snapshot import Snapshot, digest

# A global with a longer digest is too slow to look at after every call of a corpus. Sequences,
# which are few, look at it too if the code mentions it.
_QUICK_DIGEST = 4000
_DEFINITIONS = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)


def _is_data(name: str, value: Any) -> bool:
    # Not `isinstance`, which asks a lazy object for its class and so sets it up.
    kind = type(value)
    return not (
        name.startswith(("__", "_abc_"))
        or issubclass(kind, _DEFINITIONS)
        or hasattr(kind, "__get__")
        or kind.__module__ in ("typing", "__future__", "logging")
    )


def _variables(module: types.ModuleType, subject: Subject) -> dict[str, Callable[[], Any]]:
    """A reader for each global, class attribute and set of default values of the module."""
    readers: dict[str, Callable[[], Any]] = {}
    skipped = subject.version.added[module].names if module in subject.version.added else ()
    for name, value in vars(module).items():
        if name in skipped:
            continue
        if _is_data(name, value):
            readers[name] = partial(vars(module).get, name)
        elif issubclass(type(value), type) and value.__module__ == module.__name__:
            for attribute, member in vars(value).items():
                if _is_data(attribute, member) and not attribute.endswith("_"):
                    readers[f"{name}.{attribute}"] = partial(vars(value).get, attribute)
        elif type(value) is types.FunctionType and any(
            isinstance(default, (list, dict, set)) for default in value.__defaults__ or ()
        ):
            readers[f"{name}.__defaults__"] = partial(getattr, value, "__defaults__")
    return readers


def _fingerprint(value: Any) -> bytes | str:
    try:
        return marshal.dumps(value, 2)  # the later formats vary with reference counts
    except ValueError:
        return digest(value)


class Globals:
    """Watches the variables that the code mentions and, if `thorough`, the project's others."""

    def __init__(self, subject: Subject, names: Iterable[str], thorough: bool) -> None:
        self._readers = _variables(subject.module, subject)
        for module in _other_modules(subject) if thorough else ():
            for name, read in _variables(module, subject).items():
                self._readers[f"{module.__name__}.{name}"] = read
        self._digests = {}
        mentioned = set(names)
        for name, read in self._readers.items():
            wanted = not mentioned.isdisjoint(name.removesuffix(".__defaults__").split(".")[-1:])
            if wanted or thorough:
                now = _fingerprint(read())
                if len(now) < _QUICK_DIGEST or (wanted and thorough):
                    self._digests[name] = now
        self._objects = [name for name, now in self._digests.items() if isinstance(now, str)]
        self._together = self._digest_together()

    def _digest_together(self) -> str:
        """Many constants may be parts of one structure, which is then walked once."""
        return digest([self._readers[name]() for name in self._objects]) if self._objects else ""

    def changes(self, keep: bool = True) -> dict[str, Any]:
        """The variables that have changed since the last time that changes were kept."""
        changed = {}
        together = self._digest_together()
        still = set(self._objects) if together == self._together else ()
        if keep:
            self._together = together
        for name, before in list(self._digests.items()):
            if name in still:
                continue
            value = self._readers[name]()
            if (now := _fingerprint(value)) != before:
                changed[name] = value
                if keep:
                    self._digests[name] = now
        return changed


def _other_modules(subject: Subject) -> Iterator[types.ModuleType]:
    """The project's modules from which the target's module takes something."""
    names = {
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        for value in vars(subject.module).values()
        if issubclass(type(value), _DEFINITIONS)
    }
    for name in sorted(filter(None, names)):
        module = sys.modules.get(name)
        file = getattr(module, "__file__", None) or ""
        if module and module is not subject.module and subject.owns(file):
            yield module


class Additions:
    """The state that the change defines, and the caches that any version could fill."""

    def __init__(self, subject: Subject) -> None:
        self._modules = [_ModuleState(added) for added in subject.version.added.values()]
        self._attributes = getattr(subject.function, "__dict__", {})
        self._first_attributes = dict(self._attributes)

    def sizes(self) -> dict[str, int]:
        """How many items each variable of the change's holds."""
        sizes = {}
        for values in (self._attributes, *(module.variables() for module in self._modules)):
            for name, value in values.items():
                if isinstance(value, (dict, list, set, tuple)):
                    # Only its own length: one that holds just the last input is no leak.
                    sizes[name] = len(value)
                elif _is_data(name, value):
                    snapshot = Snapshot()
                    snapshot.add(value)
                    sizes[name] = sum(len(node[3]) for node in snapshot.nodes)
        return sizes

    def reset(self) -> None:
        if self._attributes:
            self._attributes.clear()
            self._attributes.update(self._first_attributes)
        for module in self._modules:
            module.reset()


class _ModuleState:
    def __init__(self, added: Added) -> None:
        self._added = added
        self._namespace = vars(added.module)
        self._names = set(self._namespace)
        self._classes = {
            value: dict(vars(value))
            for value in self._namespace.values()
            if issubclass(type(value), type) and value.__module__ == added.module.__name__
        }
        members = [
            m for scope in (self._namespace, *self._classes.values()) for m in scope.values()
        ]
        members = [getattr(m, "__func__", m) if hasattr(type(m), "__get__") else m for m in members]
        self._defaults = [
            default
            for member in members
            if type(member) is types.FunctionType
            for default in (*(member.__defaults__ or ()), *(member.__kwdefaults__ or {}).values())
            if type(default) in (list, dict, set) and not default
        ]
        self._caches = [member for member in members if hasattr(type(member), "cache_clear")]

    def variables(self) -> dict[str, Any]:
        names = self._added.names | (set(self._namespace) - self._names)
        values = {name: self._namespace.get(name) for name in names}
        for kind, first in self._classes.items():
            values.update((name, value) for name, value in vars(kind).items() if name not in first)
        return values

    def reset(self) -> None:
        if len(self._namespace) != len(self._names):
            for name in set(self._namespace) - self._names:
                del self._namespace[name]
        for kind, first in self._classes.items():
            if vars(kind).keys() != first.keys():
                for name in vars(kind).keys() - first.keys():
                    delattr(kind, name)
        for default in self._defaults:
            default.clear()
        for cache in self._caches:
            cache.cache_clear()
        exec(self._added.code, self._namespace)
