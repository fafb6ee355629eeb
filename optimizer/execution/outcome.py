"""An outcome: all that one call did, as the guest reported it."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from sandbox.guest.protocol.calls import Facts
from sandbox.guest.protocol.calls import Status as Status
from sandbox.guest.protocol.codec import Garbled as Garbled
from sandbox.guest.protocol.codec import decode


class Part(NamedTuple):
    """A node of a snapshot. Its items and attributes are scalars, or `[node number]`."""

    kind: str
    type: str
    mutable: bool
    items: list[Any]
    attributes: dict[str, Any]


class Tree(NamedTuple):
    aspects: dict[str, Any]
    parts: list[Part]


@dataclass(frozen=True, slots=True)
class Outcome:
    facts: Facts
    body: bytes = b"[{},[]]"

    @classmethod
    def parse(cls, item: bytes) -> "Outcome":
        head, _, body = item.partition(b"\n")
        return cls(decode(head, Facts), body)

    @property
    def status(self) -> Status:
        return self.facts.status

    @property
    def seconds(self) -> float:
        return self.facts.seconds

    @property
    def in_domain(self) -> bool:
        return self.facts.status in (Status.RETURNED, Status.RAISED, Status.MEANT)

    @property
    def is_usable(self) -> bool:
        """Whether the original's call can be expected of a candidate. Too large an outcome is
        one more way of running out of memory."""
        return self.in_domain and not self.facts.too_much and not self.facts.attempts

    @property
    def message(self) -> str:
        """That of its exception, if it has one."""
        if not self.facts.error:
            return ""
        match (tree := self.tree()).aspects.get("message"):
            case [int(place)] if 0 <= place < len(tree.parts):
                return str(next(iter(tree.parts[place].items), ""))
        return ""

    def tree(self) -> Tree:
        try:
            aspects, nodes = json.loads(self.body)
            return Tree(dict(aspects), [Part(*node) for node in nodes])
        except (ValueError, TypeError, RecursionError) as error:
            raise Garbled from error
