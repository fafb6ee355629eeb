"""A snapshot of values that are part of a running program, which it must not wander through."""

from __future__ import annotations

import functools
import sys
from collections.abc import Collection, Iterable
from types import FunctionType
from typing import Any

from ..protocol.live import CUT
from ..values.anatomy import dissect, is_plain, type_name
from ..values.snapshot import Snapshot
from . import clients
from .entries import TABLES, Entries

# Their objects are the command's surroundings, and lead to all else in the process.
_SURROUNDINGS = frozenset(
    {"_pytest", "pytest", "unittest", "mock", "threading", "asyncio", "logging", "concurrent"}
    | {"socket", "_io", "sqlite3", "tempfile", "random", "_thread"}
)
_STREAMS = ("StringIO", "BytesIO")
_FROZEN, _SCALARS = (tuple, str, frozenset), (bool, int, float, str, type(None))
_RANKING_ROOM, _RANKING_DEPTH = 30, 2

_answer_attributes = functools.cache(clients.answer_attributes)


class View(Snapshot):
    """The project's own private attributes are named "<_name>", so the host can tell them."""

    def __init__(self, entries: Entries, private: Collection[str], set_depth: int = 0) -> None:
        super().__init__(set_depth=set_depth)
        self._entries = entries
        self._private = private
        self._room, self._has_cut = 0, False
        self._shown: Collection[int] = ()
        self._libraries = True
        self._given: Collection[int] = ()

    def look(self, value: Any, room: int, shown: Collection[int] = ()) -> Any:
        """Up to `room` more nodes. Of the objects `shown`, also what their properties give."""
        self._room, self._shown = len(self.nodes) + room, shown
        reference = self.add(value)
        if self._has_cut:
            self._has_cut = False
            self.forget()
        return reference

    def look_at_arguments(
        self, value: Any, given: Iterable[Any], room: int, shown: Collection[int] = ()
    ) -> Any:
        """Without what libraries keep private, such as their caches, and without the tables of
        modules and classes, but for those that were themselves `given`."""
        self._libraries, self._given = False, set(map(id, given))
        reference = self.look(value, room, shown)
        self._libraries = True
        return reference

    def node(self, value: Any) -> list[Any]:
        is_table = (
            not self._libraries and type(value) in TABLES and id(value) in self._entries.constants
        )
        if len(self.nodes) >= self._room or (is_table and id(value) not in self._given):
            self._has_cut = True
            return ["leaf", CUT, 0, [CUT], {}]
        if type(value) is FunctionType:
            value = self._entries.originals.get(id(value), value)
        kind: type = type(value)
        if _is_surrounding(kind) and kind.__module__ not in self._entries.modules:
            return ["leaf", type_name(kind), 0, [f"<{kind.__name__}>"], {}]
        if names := _answer_attributes(kind):
            answer = clients.answer(value, names)
            return ["object", type_name(kind), 0, [], {k: self.refer(answer[k]) for k in answer}]
        if issubclass(kind, _FROZEN) and kind.__dictoffset__:
            # Such as the kinds of tokens, whose attributes lead to all the others.
            parts = dissect(value)
            plain = {k: v for k, v in sorted(parts.attributes.items()) if type(v) in _SCALARS}
            plain = {k: self.refer(v) for k, v in plain.items() if k not in self._private}
            return [parts.kind, parts.name, 0, self.refer_all(parts.items), plain]
        if not is_plain(kind) or (parts := dissect(value)).kind != "object":
            return super().node(value)
        attributes = self._visible(kind, parts.attributes)
        if id(value) in self._shown and any(name[:1] == "_" for name in parts.attributes):
            attributes.update(self._public_side(kind, value))
        references = {name: self.refer(part) for name, part in sorted(attributes.items())}
        return ["object", parts.name, int(parts.mutable), [], references]

    def rank(self, member: Any) -> tuple[str, Any]:
        """A set's members are put in order by what lies near them."""
        if type(member) in (int, str, float):
            return super().rank(member)
        view = View(self._entries, self._private, self.set_depth + 1)
        view.look(member, _RANKING_ROOM if self.set_depth < _RANKING_DEPTH else 0)
        return "~", repr(view.nodes or member)

    def _visible(self, kind: type, state: dict[str, Any]) -> dict[str, Any]:
        is_own = kind.__module__ in self._entries.modules
        of_library = _library_names(kind, self._entries) if is_own else ()
        found = {}
        for name, part in state.items():
            if name in self._private or name in of_library:
                continue
            if name[:1] != "_" or (not is_own and self._libraries):
                found[name] = part
            elif is_own:
                found[f"<{name}>"] = part
        return found

    def _public_side(self, kind: type, value: Any) -> dict[str, Any]:
        found = {}
        for name, read in _readers(kind).items():
            if name not in self._private:
                try:
                    found[name] = read(value)
                except Exception as error:
                    found[name] = type(error)
        return found


@functools.cache
def _is_surrounding(kind: type) -> bool:
    if issubclass(kind, BaseException) or kind.__name__ in _STREAMS:
        return False
    return clients.is_client(kind) or any(
        str(base.__module__).partition(".")[0] in _SURROUNDINGS for base in kind.__mro__
    )


class _Unmentioned(frozenset):  # type: ignore[type-arg]
    """The private names that are not among these."""

    def __contains__(self, name: Any) -> bool:
        return name[:1] == "_" and not super().__contains__(name)


@functools.cache
def _library_names(kind: type, entries: Entries) -> Collection[str]:
    """A class of the project's that extends a library's, as a model does, holds its state too."""
    files = [getattr(sys.modules.get(base.__module__), "__file__", "") for base in kind.__mro__]
    if not any("-packages" in (file or "") for file in files):
        return ()
    own = [base for base in kind.__mro__ if base.__module__ in entries.modules]
    members = [getattr(m, "fget", m) for base in own for m in vars(base).values()]
    functions = [entries.originals.get(id(member), member) for member in members]
    codes = [function.__code__ for function in functions if type(function) is FunctionType]
    return _Unmentioned(name for code in codes for name in code.co_names)


@functools.cache
def _readers(kind: type) -> dict[str, Any]:
    members = {name: v for base in reversed(kind.__mro__[:-1]) for name, v in vars(base).items()}
    readers: dict[str, Any] = {
        name: member.__get__
        for name, member in members.items()
        if type(member) is property and name[:1] != "_"
    }
    operators = {"__repr__": repr, "__str__": str, "__len__": len}
    return readers | {f"{name}()": read for name, read in operators.items() if name in members}
