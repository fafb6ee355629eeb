"""What the project can change, between two calls, of the state that some code reads."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from optimizer.source.analysis.index import Index, Unit
from optimizer.source.analysis.names import Function, Import
from optimizer.source.analysis.syntax import decorator_names
from optimizer.source.analysis.units import CALL, CLASS, SELF
from optimizer.source.project.files import walk
from optimizer.source.project.roots import MAX_FILES
from optimizer.source.types import Project

# A function that uses one of these may change what a constant only names, such as a file.
_WRITING = frozenset(
    {"open", "write", "write_text", "write_bytes", "unlink", "remove", "touch", "execute", "set"}
)
_FILE_NAME = re.compile(r"[\w./-]+\.[a-z]\w{1,6}")
# So many of a private function's callers are looked through for a public one.
_MOST_CALLERS = 30
# Each finds an owner and its attribute: assigned, changed in place, or patched by a test.
_ASSIGNMENTS = (
    re.compile(rb"\b(\w+)\.(\w+)(?:\[.*\])* *(?:[-+|]?=[^=]|\.(?:update|append|add|extend)\()"),
    re.compile(rb"(?:setattr|setitem|patch|patch\.\w+)\(\s*[\"']?(?:\w+\.)*(\w+)\.(\w+)"),
    re.compile(rb"(?:setattr|patch\.object)\(\s*(?:\w+\.)*(\w+),\s*[\"'](\w+)"),
    re.compile(rb"(settings)\(\s*([A-Z]\w+)="),
)


def changers(index: Index, units: Sequence[Unit]) -> list[Unit]:
    """The public functions, but for the first of these units, that may change what they read."""
    data = [u for u in units if not u.qualname and not isinstance(u.node, Import)]
    names = {name for unit in data for name in unit.names}
    files = set().union(*map(_file_names, units))
    found = [each for unit in units for each in index.mutators(unit)]
    for path in dict.fromkeys(unit.path for unit in units):
        for each in (u for u in index.units(path) if isinstance(u.node, Function)):
            words = each.references.words
            may_write = words & _WRITING and each not in units
            if each.writes & names or (may_write and (words & names or _file_names(each) & files)):
                found.append(each)
    found = list(dict.fromkeys(found))
    for each in islice(found, _MOST_CALLERS):
        if _is_private(each.qualname):
            found += [user for user in index.users(each) if user not in found]
    return [each for each in found if each is not units[0] and _is_called_by_name(each)]


def names_read(units: Sequence[Unit]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each public global that they read, and each attribute of one, with the file that does."""
    for unit in (each for each in units if isinstance(each.node, Function)):
        for head, *rest in unit.references.chains:
            chain = [unit.owner if head in (SELF, CLASS) else head, *rest, CALL]
            for length, name in enumerate(chain, 1):
                if not name.isidentifier():
                    break
                yield unit.path, tuple(chain[:length])


def assigned(project: Project) -> set[tuple[str, str]]:
    """The settings: each owner and attribute that the project or its tests assign or mutate."""
    files = islice(walk(project.root), MAX_FILES)
    return set().union(*(_assigned_in(file.read_bytes()) for file in files))


@lru_cache(maxsize=MAX_FILES)
def _assigned_in(source: bytes) -> frozenset[tuple[str, str]]:
    # What stands at the margin runs at import.
    indented = b"\n".join(re.findall(rb"^[ \t@].*[=(,].*", source, re.MULTILINE))
    found = (pair for pattern in _ASSIGNMENTS for pair in pattern.findall(indented))
    return frozenset((owner.decode(), name.decode()) for owner, name in found)


def _file_names(unit: Unit) -> set[str]:
    texts = (node.value for node in ast.walk(unit.node) if isinstance(node, ast.Constant))
    return {text for text in texts if isinstance(text, str) and _FILE_NAME.fullmatch(text)}


def _is_private(qualname: str) -> bool:
    return any(part.startswith("_") for part in qualname.split("."))


def _is_called_by_name(unit: Unit) -> bool:
    if not isinstance(unit.node, ast.FunctionDef) or _is_private(unit.qualname):
        return False
    needs_no_object = not unit.receiver or "classmethod" in decorator_names(unit.node)
    return needs_no_object and unit.qualname != "main"
