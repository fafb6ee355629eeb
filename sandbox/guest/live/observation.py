"""One call's outcome, from its arguments beforehand to its last item."""

from __future__ import annotations

import hashlib
import os
import zlib
from collections.abc import Collection, Iterable
from typing import Any

from ..load.packages import STAGE
from ..load.subject import Arguments
from ..observe.calls import classify, message
from ..observe.effects import without_addresses
from ..protocol import codec
from ..protocol.live import LiveOutcome
from ..values.anatomy import type_name
from .entries import Entries
from .views import View

# Nodes. Arguments such as a parser or a request lead far, and what a call changes lies near.
_ARGUMENT_ROOM, _RESULT_ROOM = 1000, 50_000
MOST_ITEMS = 20_000
_LARGEST_OUTCOME = 8 << 20
_SHOWN_ITEMS = 5
# Folders whose names differ between two sandboxes.
_PLACES = (os.environ.get("TMPDIR", STAGE), STAGE)


class LiveObservation:
    def __init__(
        self, entries: Entries, private: Collection[str], arguments: Arguments, way: int
    ) -> None:
        """`way` stands for the calls that came before."""
        self._way = way
        self._entries = entries
        self._private = private
        self._arguments = arguments
        self._given = [*arguments[0], *arguments[1].values()]
        self._view = View(entries, private)
        self._before = ""
        self._status, self._error = "returned", ""
        self._aspects: dict[str, Any] = {}
        self._items: list[Any] | None = None

    def look_before(self) -> None:
        self._before = self.digest(self._arguments)

    def returned(self, result: Any) -> None:
        self._aspects["result"] = result

    def is_lazy(self) -> None:
        self._items = []

    def yielded(self, item: Any) -> None:
        if self._items is not None and len(self._items) < MOST_ITEMS:
            room = max(0, _RESULT_ROOM - len(self._view.nodes))
            self._items.append(self._view.look(item, room))
            self._view.forget()

    def raised(self, error: BaseException) -> None:
        self._error = self._aspects["exception"] = type_name(type(error))
        self._status = classify(error, self._entries.owns).value
        self._aspects["message"] = message(error)

    def finish(
        self, marks: Iterable[int], seconds: float, reached: str, effects: dict[str, Any] | None
    ) -> LiveOutcome:
        """With `effects` this is a fork, where properties may be read."""
        changed = self._before != self.digest(self._arguments)
        view, result = self._view, self._aspects.get("result")
        shown = [*self._given, result]
        shown += result[:_SHOWN_ITEMS] if isinstance(result, (list, tuple)) else ()
        ids = set(map(id, shown)) if effects is not None else set()
        roots = {
            "arguments": view.look_at_arguments(self._arguments, self._given, _ARGUMENT_ROOM, ids)
        }
        for name, value in {**self._aspects, **(effects or {})}.items():
            roots[name] = view.look(value, _RESULT_ROOM, ids)
        if self._items is not None:
            roots["items"] = view.join(self._items)
        text = _placeless(codec.encode([roots, view.nodes]))
        if len(text) > _LARGEST_OUTCOME:
            return LiveOutcome("", marks=sorted(marks), seconds=seconds)
        facts = (
            sorted(marks),
            seconds,
            self._before and f"{self._before} {self._way}",
            changed,
            reached,
        )
        return LiveOutcome(self._status, self._error, zlib.compress(text, 1), *facts)

    def digest(self, value: Any) -> str:
        view = View(self._entries, self._private)
        view.look_at_arguments(value, [value, *self._given], _ARGUMENT_ROOM)
        return hashlib.sha1(_placeless(codec.encode(view.nodes))).hexdigest()[:16]


def _placeless(data: bytes) -> bytes:
    text = without_addresses(data.decode())
    for place in _PLACES:
        text = text.replace(place, "~")
    return text.encode()
