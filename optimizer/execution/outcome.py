"""An outcome: all that one call did, as the guest reported it."""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from sandbox.guest.protocol.codec import Garbled as Garbled


class Status(StrEnum):
    RETURNED = "returned"
    RAISED = "raised"
    MEANT = "meant"  # raised by a `raise` or an `assert` in the project
    TRIPPED = "tripped"  # a TypeError, AttributeError or NameError that nobody meant
    EXHAUSTED = "exhausted"  # out of stack or memory
    TIMED_OUT = "timed_out"
    CRASHED = "crashed"
    EXCLUDED = "excluded"  # by --assume
    UNBUILT = "unbuilt"  # a constructor refused the recipe
    OVERRAN = "overran"  # not a call: the job has had all its time
    FINISHED = "finished"  # not a call: the job's last word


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
    status: Status
    facts: dict[str, Any]
    body: bytes = b"[{},[]]"

    @classmethod
    def parse(cls, item: bytes) -> "Outcome":
        head, _, body = item.partition(b"\n")
        try:
            facts = json.loads(head)
            facts["seconds"] = float(facts.get("seconds", 0.0))
            facts["cost"] = float(facts.get("cost", 0.0))
            facts["arcs"] = [(int(a), int(b)) for a, b in facts.get("arcs", ())]
            return cls(Status(facts["status"]), facts, body)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise Garbled from error

    @property
    def in_domain(self) -> bool:
        return self.status in (Status.RETURNED, Status.RAISED, Status.MEANT)

    @property
    def is_usable(self) -> bool:
        """Whether the original's call can be expected of a candidate. Too large an outcome is
        one more way of running out of memory."""
        return self.in_domain and "too_much" not in self.facts

    @property
    def seconds(self) -> float:
        seconds: float = self.facts.get("seconds", 0.0)
        return seconds

    @property
    def cost(self) -> float:
        """The seconds that it took to build the arguments, make the call and look at it."""
        cost: float = self.facts.get("cost", 0.0)
        return cost

    @property
    def arcs(self) -> list[tuple[int, int]]:
        """Those that no earlier call of the same job took."""
        arcs: list[tuple[int, int]] = self.facts.get("arcs", [])
        return arcs

    @property
    def has_opaque_part(self) -> bool:
        return b'["opaque",' in self.body

    @property
    def is_lazy(self) -> bool:
        return b'"items":' in self.body or b'["iterator",' in self.body

    def tree(self) -> Tree:
        try:
            aspects, nodes = json.loads(self.body)
            return Tree(dict(aspects), [Part(*node) for node in nodes])
        except (ValueError, TypeError, RecursionError) as error:
            raise Garbled from error
