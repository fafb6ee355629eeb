"""The order to watch a command's calls into the project, and what comes back of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Optional

from .codec import message
from .shapes import rebuilt_recipe

# ruff: noqa: UP045  (annotations here are evaluated, and must work on Python 3.9)

# In a call's source: the arguments that the command gave it, by place and by keyword.
GIVEN = "given"
# The source that stands for the call just as the command made it.
AS_GIVEN = ""
# The site of batches that need no command, and the Python that makes them.
NO_SITE, WITHOUT_COMMAND = "", "__batches__()"
# The type of the node that stands for what a snapshot had no room for.
CUT = "..."


@message
@dataclass(frozen=True)
class ForkedCalls:
    """Calls to make one after another in one fork, just before the call at `site`."""

    site: str
    sources: list[str]
    seconds: float  # of processor time, for each
    setup: str = ""  # Python to run first, which may fail


@message
@dataclass(frozen=True)
class WatchCalls:
    """The order for "live.probe"."""

    test_files: list[str]  # from the project's root. They make calls, and are never called.
    inner: list[str]  # "file.py::Class.method": watched even where the project calls them
    private: list[str]  # attributes that are left out
    # A call reaches the change if it passes one of these marks, or is given one of these classes.
    touching: list[int]
    classes: list[str]
    changed: list[str]  # the files whose public globals are compared
    record: bool = False  # whether to report the calls that reach the change
    watched: list[str] = field(default_factory=list)  # names whose calls are taken to reach it
    sites: Optional[list[str]] = None  # the only calls to report
    first: list[str] = field(default_factory=list)  # files whose tests run first, in this order
    files: Optional[list[str]] = None  # those whose tests are to run
    done: list[str] = field(default_factory=list)  # files whose tests are left out
    only: Optional[list[str]] = None  # the tests to run
    idle: list[str] = field(default_factory=list)  # the tests to leave out
    batches: list[ForkedCalls] = field(default_factory=list)
    seconds: float = 0.0  # no batch is begun once the earlier ones have taken so long
    chance: int = 0  # seeds the random generators
    compiled: list[bytes] = field(default_factory=list)  # from Compiled messages
    compiles: bool = False  # whether to send one


@message
@dataclass(frozen=True)
class LiveOutcome:
    status: str  # empty where the outcome was not looked at
    error: str = ""
    table: bytes = b""  # of all that it did, compressed
    marks: list[int] = field(default_factory=list)
    seconds: float = 0.0
    before: str = ""  # a digest of the arguments, and of the calls that came before
    changed: bool = True  # whether the call changed them
    reached: str = ""  # the address that it tried to connect to


@message
@dataclass(frozen=True)
class Seen:
    """A call that the command made. Its site is the same text in both versions."""

    site: str
    outer: str  # the site of the outermost call, which may be this one
    way: int  # stands for the names of the calls up to this one's end
    test: str  # empty outside any test
    name: str  # the last part of the entry point's
    entry_point: str  # "file.py::Class.method"
    count: int  # this is the nth such call
    caller: str  # "file.py:line", where a test made it
    classes: list[str]  # the changed ones among its arguments'
    call: Any  # its recipe, if it has one
    prelude: list[Any]  # those of earlier calls that may have set something up
    observed: LiveOutcome

    def __post_init__(self) -> None:
        object.__setattr__(self, "call", rebuilt_recipe(self.call))
        object.__setattr__(self, "prelude", list(map(rebuilt_recipe, self.prelude)))


@message
@dataclass(frozen=True)
class Tried:
    batch: int
    observed: list[LiveOutcome]
    seconds: float
    replaced: str  # a name that the changed code may use, and that the test has mocked


@message
@dataclass(frozen=True)
class Defaults:
    """The plain default values of what a form calls. `head` is its text up to the bracket."""

    head: str
    parameters: list[tuple[str, int, Any]]  # each name, with its place among the form's parts


@message
@dataclass(frozen=True)
class RanTest:
    name: str  # empty for the rest of a process
    seconds: float
    reached: str = ""  # an address that it tried to connect to


@message
@dataclass(frozen=True)
class Compiled:
    """Modules that had no bytecode, so that the next runs need not compile them again."""

    modules: bytes


@message
@dataclass(frozen=True)
class LeftOut:
    """There were tests in other files than those asked for."""


@message
@dataclass(frozen=True)
class Imported:
    marks: list[int]  # passed while the project's modules were imported
