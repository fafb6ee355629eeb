"""The hunks in how a file declares things: a class's header and fields, and what comes first."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from optimizer.source.analysis.names import Definition, Function, Import, binds
from optimizer.source.analysis.syntax import is_string, mutates, parse
from optimizer.source.change.hunks.bodies import entry_hunk, quoted
from optimizer.source.change.hunks.hunk import Hunk
from optimizer.source.change.hunks.pairing import CodeScope, Pair, ParsedFile
from optimizer.source.change.hunks.statements import nodes_in, spelling
from optimizer.source.change.hunks.surface import Surface, base_names, is_private
from optimizer.source.change.hunks.values import is_registered
from optimizer.source.types import Location

# What a call at import may change, whatever it names.
_WORLD = "<world>"
_NO_FIELD = re.compile(r"\b(ClassVar|InitVar)\b")


def class_hunks(
    before: CodeScope, after: CodeScope, pair: Pair | None, surface: Surface
) -> Iterator[Hunk]:
    """Where only the project uses a class, each use of it has to run. No call can stand for what
    others do with its bases, its decorators and its fields."""
    old, new = before.statements[0].node, after.statements[0].node
    assert isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef)
    is_reshaped = _header(old) != _header(new) or not _keeps_its_fields(old, new)
    has_slots = _header(old, ignored="") != _header(new, ignored="")
    # The same header means something else once a name in it does.
    is_shifted = pair and after.statements[0] in pair.added and spelling(old) == spelling(new)
    if not (is_reshaped or has_slots or is_shifted):
        return
    is_inner = surface.is_application or is_private(f"{after.file.path}.{after.qualname}")
    uses = [*_uses(after, surface)] if is_inner or not is_reshaped else []
    yield from uses
    if not uses:
        lack = f"no call shows all that changes for the class in {quoted(after, 'candidate', new)}"
        yield Hunk("candidate", Location(after.file.path, new.lineno), lack)


def _header(node: ast.ClassDef, ignored: str = "slots") -> str:
    """Slots change only how an object holds its attributes."""
    decorators = [
        [each.func, *each.args, *(word for word in each.keywords if word.arg != ignored)]
        if isinstance(each, ast.Call)
        else [each]
        for each in node.decorator_list
    ]
    bases = [base for base in node.bases if spelling(base) != "object"]
    return spelling([bases, node.keywords, decorators])


def _keeps_its_fields(old: ast.ClassDef, new: ast.ClassDef) -> bool:
    """A library may number them, or take them by place."""
    is_positional = bool(new.decorator_list) or "NamedTuple" in base_names(new)
    was, now = _fields(old, is_positional), _fields(new, is_positional)
    if is_positional:
        return now[: len(was)] == was
    return not base_names(new) or [n for n in was if n in now] == [n for n in now if n in was]


def _fields(node: ast.ClassDef, is_positional: bool) -> list[str]:
    found: list[str] = []
    for each in node.body:
        if isinstance(each, ast.AnnAssign) and not _NO_FIELD.search(ast.unparse(each.annotation)):
            found += binds(each)
        elif isinstance(each, ast.Assign) and not is_positional:
            found += sorted(name for name in binds(each) if not name.startswith("_"))
    return found


def _uses(scope: CodeScope, surface: Surface) -> Iterator[Hunk]:
    """A call of each function that names the class, or else of each of its methods."""
    index = surface.after
    users = [
        user
        for header in surface.units(index, scope, scope.statements[:1])
        for user in index.users(header)
        if isinstance(user.node, Function) and header in index.uses(user)
    ]
    for user in [each for each in users if each.owner != scope.qualname] or users:
        function = ParsedFile(user.path, "", index.source(user.path) or b"").scopes.get(
            user.qualname
        )
        if function and (hunk := entry_hunk(function, "candidate", user.node)).marks:
            yield hunk


def discovered_classes(pair: Pair, surface: Surface) -> Iterator[Hunk]:
    """A class that comes or goes is seen by a base that keeps track of its subclasses."""
    (side, scope, _), *other = pair.sides
    if other or not scope.name.endswith(".") or surface.is_out_of_reach(scope, side):
        return
    index, node = surface.index(side), scope.statements[0].node
    headers = surface.units(index, scope, scope.statements[:1])
    bases = {base for header in headers for base in index.lineage(header)[1:]}
    members = {name for base in bases for each in index.members(base) for name in each.names}
    listers = index.mentions("__subclasses__") if bases else ()
    if "__init_subclass__" in members or any(bases & {*index.uses(each)} for each in listers):
        lack = f"a base keeps track of the class in {quoted(scope, side, node)}"
        yield Hunk(side, Location(scope.file.path, node.lineno), lack)


def reorderings(before: ParsedFile, after: ParsedFile) -> Iterator[Hunk]:
    """Statements of the module that have changed places, where one may depend on the other."""
    olds, news = (
        [s for s in parse(file.text).body if not isinstance(s, Import) and not is_string(s)]
        for file in (before, after)
    )
    was, now = _numbered(olds), _numbered(news)
    shared = was.keys() & now.keys()
    earlier = _sources({key: node for key, node in was.items() if key in shared})
    for key, sources in _sources({key: n for key, n in now.items() if key in shared}).items():
        if sources != earlier[key]:
            lack = f"{quoted(after.scopes[''], 'candidate', now[key])} runs in another order"
            yield Hunk("candidate", Location(after.path, now[key].lineno), lack)


def _numbered(statements: Sequence[ast.stmt]) -> dict[str, ast.stmt]:
    """By spelling, with a number for those that are spelt alike."""
    seen: Counter[str] = Counter()
    found = {}
    for node in statements:
        seen[spelt := spelling(node)] += 1
        found[f"{spelt}{seen[spelt]}"] = node
    return found


def _sources(statements: dict[str, ast.stmt]) -> dict[str, dict[str, str]]:
    """For each, the statement that last set each name which it reads or sets."""
    latest: dict[str, str] = {}
    found = {}
    for key, node in statements.items():
        nodes = nodes_in(node) if isinstance(node, Definition) else [*ast.walk(node)]
        acts = is_registered(node) if isinstance(node, Definition) else isinstance(node, ast.Expr)
        written = binds(node) | mutates(nodes) | ({_WORLD} if acts else set())
        read = {each.id for each in nodes if isinstance(each, ast.Name)}
        found[key] = {name: latest[name] for name in (read | written) & latest.keys()}
        latest |= dict.fromkeys(written, key)
    return found
