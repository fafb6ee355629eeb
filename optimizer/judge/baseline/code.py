"""What the syntax says of an entry point: the code that it uses, and the marks in that."""

import ast
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from optimizer.inputs.infer import literals
from optimizer.source.analysis.index import Index, Unit
from optimizer.source.analysis.names import Function, declared_global
from optimizer.source.change.hunks.analysis import statements_in
from optimizer.source.change.hunks.statements import Statement
from optimizer.source.types import Change, Project

# What is further from the function than this many definitions says little of its inputs.
_NEAREST = 60


@dataclass(frozen=True)
class Code:
    project: Project
    index: Index
    units: tuple[Unit, ...]  # the function itself, and then what it uses

    @classmethod
    def of(cls, project: Project, change: Change, path: str, qualname: str) -> "Code":
        """Raises KeyError where the file does not define it."""
        index = Index(project, change)
        certain = index.reach(index.function(path, qualname), most=_NEAREST)
        # An object of unknown type is likely of one of the file's own classes.
        words = {n.attr for u in certain for n in ast.walk(u.node) if isinstance(n, ast.Attribute)}
        likely = [unit for unit in index.units(path) if unit.owner and unit.names & words]
        return cls(project, index, tuple(index.reach(*certain, *likely, most=_NEAREST)))

    def in_version(self, change: Change) -> "Code":
        """The same function in another version, or itself where that has moved it away."""
        with suppress(KeyError):
            return Code.of(self.project, change, self.units[0].path, self.units[0].qualname)
        return self

    @property
    def definition(self) -> Function:
        node = self.units[0].node
        assert isinstance(node, Function)
        return node

    @property
    def is_async(self) -> bool:
        return isinstance(self.definition, ast.AsyncFunctionDef)

    @cached_property
    def attributes(self) -> frozenset[str]:
        """All that its files name."""
        paths = dict.fromkeys(unit.path for unit in self.units)
        return frozenset(
            w for path in paths for u in self.index.units(path) for w in u.references.words
        )

    @cached_property
    def changing(self) -> frozenset[str]:
        """The names of the methods in its files that change their object."""
        paths = dict.fromkeys(unit.path for unit in self.units)
        methods = (unit for path in paths for unit in self.index.units(path) if unit.receiver)
        return frozenset(n for unit in methods if self.index.changes_self(unit) for n in unit.names)

    @cached_property
    def files(self) -> frozenset[str]:
        """Those that get marks: its own, and those of the functions that it calls itself."""
        called = (u for u in self.index.uses(self.units[0]) if isinstance(u.node, Function))
        return frozenset(unit.path for unit in (self.units[0], *called))

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for unit in self.units for node in ast.walk(unit.node)]

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(getattr(n, "id", None) or getattr(n, "attr", "") for n in self.nodes) - {
            ""
        }

    @cached_property
    def watched(self) -> frozenset[str]:
        """The globals that it may change, also through code that the syntax does not lead to."""
        units = self.index.units(self.units[0].path)
        return self.names.union(*(declared_global(unit.node) for unit in units))

    @cached_property
    def literals(self) -> literals.Literals:
        return literals.from_code(unit.node for unit in self.units)

    @cached_property
    def own(self) -> list[Statement]:
        """The statements of the function itself that have a mark."""
        return [each for _, each in statements_in(self.index, self.units[:1]) if each.mark]

    def statements(self, files: frozenset[str]) -> list[tuple[str, Statement]]:
        """Those of the functions that it uses, in the files that have marks."""
        units = [u for u in self.units if u.path in files and isinstance(u.node, Function)]
        return [(path, each) for path, each in statements_in(self.index, units) if each.mark]

    def comparisons(self, files: frozenset[str]) -> frozenset[int]:
        """The marks of the ties in those statements."""
        points = (point for _, each in self.statements(files) for point in each.points)
        return frozenset(point.mark for point in points if point.kind == "gap")

    def line(self, path: str, number: int) -> str:
        lines = (self.index.source(path) or b"").splitlines()
        return lines[number - 1].decode(errors="replace").strip() if number <= len(lines) else ""
