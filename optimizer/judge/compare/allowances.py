"""The differences that the user accepts."""

from collections.abc import Iterable
from dataclasses import dataclass

from optimizer.errors import BadInput

KINDS = ("rounding", "non-finite", "order", "errors")
STATE = "state:"


@dataclass(frozen=True)
class Allowances:
    kinds: tuple[str, ...] = ()

    @classmethod
    def parse(cls, kinds: Iterable[str]) -> "Allowances":
        kinds = tuple(dict.fromkeys(kinds))
        for kind in kinds:
            if kind not in KINDS and not (
                kind.startswith(STATE) and kind[len(STATE) :].isidentifier()
            ):
                raise BadInput(
                    f"--allow does not know {kind!r}",
                    f"The kinds are {', '.join(KINDS)} and {STATE}NAME.",
                )
        return cls(kinds)

    def __contains__(self, kind: str) -> bool:
        return kind in self.kinds

    def and_also(self, kind: str) -> "Allowances":
        return Allowances((*self.kinds, kind))

    @property
    def ignored_state(self) -> frozenset[str]:
        return frozenset(kind[len(STATE) :] for kind in self.kinds if kind.startswith(STATE))
