"""Histories made from plain data, for the parts of the loop that only read them."""

from pathlib import Path

from optimizer.judge.types import Assessment, Counterexample, Verdict
from optimizer.refine.history import History
from optimizer.refine.types import Attempt, Claim, Move
from optimizer.source.change.patch import make_patch
from optimizer.source.target import find_target
from optimizer.source.types import Patch
from optimizer.timing.figures import Speedup

SLOW = '''\
def shared(left: list[int], right: list[int]) -> list[int]:
    """What both hold."""
    return [item for item in left if item in right]
'''
RIGHT = """\
def shared(left: list[int], right: list[int]) -> list[int]:
    known = set(right)
    return [item for item in left if item in known]
"""
WRONG = """\
def shared(left: list[int], right: list[int]) -> list[int]:
    return list(set(left) & set(right))
"""
DIFFERENT = Assessment(
    Verdict.DIFFERENT, "the result differs", Counterexample("shared([0, 0], [0])", "[0, 0]", "[0]")
)
NO_CLAIM = Claim()


def new_history(folder: Path, source: str = SLOW) -> History:
    (folder / "m.py").write_text(source)
    return History(find_target(f"{folder / 'm.py'}::shared"))


def timing(estimate: float, spread: float = 1.02) -> Speedup:
    low, high = estimate / spread, estimate * spread
    return Speedup(estimate, low, high, "typical", 1000, "1,000 ints", 0.01, 0.01 / estimate)


def faster(estimate: float, spread: float = 1.02) -> Assessment:
    return Assessment(Verdict.FASTER, "faster", speedup=timing(estimate, spread))


def add(
    history: History,
    assessment: Assessment,
    move: Move = Move.FRESH,
    parent: int | None = None,
    code: str = RIGHT,
    claim: Claim = NO_CLAIM,
) -> Attempt:
    patch = make_patch(history.target, code, lenient=True)
    assert isinstance(patch, Patch)
    attempt = Attempt(history.next_round, move, code, claim, "", assessment, parent=parent)
    return history.add(attempt, patch)
