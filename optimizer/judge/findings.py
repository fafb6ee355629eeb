"""What each way of reaching a change is given, and what it reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from optimizer.inputs.infer.literals import Literals
from optimizer.judge.types import Objection
from optimizer.source.change.hunks.faults import Mutant, Mutants
from optimizer.source.types import Change, Target
from sandbox.guest.protocol.calls import Addition


@dataclass(frozen=True)
class Marks:
    """Marks in the marked copy of each version. See `sandbox.guest.observe.marks`."""

    original: frozenset[int] = frozenset()
    candidate: frozenset[int] = frozenset()

    def __or__(self, other: "Marks") -> "Marks":
        return Marks(self.original | other.original, self.candidate | other.candidate)

    def __sub__(self, other: "Marks") -> "Marks":
        return Marks(self.original - other.original, self.candidate - other.candidate)

    def __bool__(self) -> bool:
        return bool(self.original or self.candidate)


@dataclass(frozen=True)
class TestsSeen:
    """What came of the project's tests while their calls were watched."""

    command: str
    # For each "file.py::name", the quickest of the tests that call it.
    calling: Mapping[str, Sequence[str]]
    passed: int  # on both sides
    suspect: frozenset[str]  # began on the candidate and did not pass, perhaps for being watched


@dataclass(frozen=True)
class Sides:
    """The two versions. Their marked copies keep every line's number, and only guide."""

    original: Change
    candidate: Change
    marked_original: Change = field(default_factory=Change)
    marked_candidate: Change = field(default_factory=Change)
    # A call that passes one of these has run changed code, or code that reads a changed value.
    touching: Marks = field(default_factory=Marks)
    # Those that some input has yet to pass, before the change counts as judged.
    wanted: Marks = field(default_factory=Marks)
    # Changed public functions, and the nearest public callers of private ones, in the original.
    entry_points: tuple[Target, ...] = ()
    # The attributes and globals that may differ, or be on one side only.
    private: frozenset[str] = frozenset()
    literals: Literals = field(default_factory=Literals)  # of the changed code, on both sides
    # The candidate is a mutant. Any difference will do, so none is confirmed or shrunk.
    mutant: bool = False
    # It is of a value that an import loads. That it breaks every call then shows no more than that.
    is_loaded: bool = False
    marked_files: frozenset[str] = frozenset()
    additions: tuple[Addition, ...] = ()
    mutants: Mutants | None = None  # of the candidate, where the verdict is to be final
    tests: TestsSeen | None = None  # from an earlier examiner
    is_brief: bool = False  # the whole search follows, if this one finds nothing


@dataclass(frozen=True)
class Findings:
    objection: Objection | None = None  # a confirmed difference
    # Only what was passed by calls and commands whose outcomes were compared.
    passed: Marks = field(default_factory=Marks)
    entry_points: tuple[str, ...] = ()  # those compared: "file.py::name", or a command
    inputs: int = 0
    doubts: tuple[str, ...] = ()  # each makes the verdict `unverified`
    notes: tuple[str, ...] = ()
    # Entry points that could not be judged, each with why. It matters only if a hunk is left.
    obstacles: tuple[tuple[str, str], ...] = ()
    passed_outside: Marks = field(default_factory=Marks)  # on inputs that --assume excludes
    near_miss: tuple[str, ...] = ()  # the kinds for --allow that would answer the objection
    broken_rule: str = ""
    largest_input: int = 0
    bit_identical: bool = True
    objected: str = ""  # the entry point of the objection, where it is not the last
    told_apart: frozenset[Mutant] = frozenset()
    mutants: frozenset[Mutant] = frozenset()  # all that were tried
    tests: TestsSeen | None = None

    @property
    def untold(self) -> list[Mutant]:
        """The mutants that no input tells from the change."""
        return sorted(self.mutants - self.told_apart, key=lambda each: each.number)

    def __or__(self, later: "Findings") -> "Findings":
        return Findings(
            self.objection or later.objection,
            self.passed | later.passed,
            tuple(dict.fromkeys(self.entry_points + later.entry_points)),
            self.inputs + later.inputs,
            self.doubts + later.doubts,
            tuple(dict.fromkeys(self.notes + later.notes)),
            self.obstacles + later.obstacles,
            self.passed_outside | later.passed_outside,
            self.near_miss if self.objection else later.near_miss,
            self.broken_rule or later.broken_rule,
            max(self.largest_input, later.largest_input),
            self.bit_identical and later.bit_identical,
            self.objected
            or later.objected
            or "".join(later.entry_points[-1:]) * bool(later.objection),
            self.told_apart | later.told_apart,
            self.mutants | later.mutants,
            self.tests or later.tests,
        )


class Examiner(Protocol):
    """One way of reaching a change. It keeps what it learns of the original between candidates."""

    def examine(self, sides: Sides, seconds: float, progress: Callable[[str], None]) -> Findings:
        """`seconds` bounds the search for new inputs, and not the replay of the given ones."""
