"""What a model needs to know about a target, and what a reviewer needs to know about a patch."""

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import decode_source

from optimizer.source.analysis.index import Index, Unit, index_of
from optimizer.source.analysis.names import (
    Definition,
    Function,
    Import,
    binds,
    dotted_name,
    parameters,
    reads,
)
from optimizer.source.analysis.syntax import is_string, outline, parse
from optimizer.source.change.splice.layout import cut, reindent
from optimizer.source.project.packages import oldest_python, used_packages
from optimizer.source.project.roots import module_of
from optimizer.source.types import Patch, Target

# More than fit in any prompt.
_MOST_UNITS = 300
_STATE_METHODS = frozenset({"__init__", "__post_init__", "__eq__", "__hash__", "__lt__"})
_BRIEF_CHARS = 200


@dataclass(frozen=True)
class Context:
    function: str  # at the left margin, and never cut
    uses: str  # the imports, helpers, types and constants that it uses
    oldest_python: str | None
    packages: tuple[str, ...]


@dataclass(frozen=True)
class _Piece:
    full: str
    brief: str  # the signature alone, for when there is no room
    heading: str = ""  # the class or the file that it stands in
    imports: bool = False


def prompt_context(target: Target, max_chars: int) -> Context:
    """`uses` has at most `max_chars` characters. Where room is short, signatures stand in."""
    index = index_of(target)
    function = index.function(target.file, target.qualname)
    return Context(
        function=cut(target.text.split("\n"), function.node),
        uses=_fitted(list(dict.fromkeys(_pieces(target, index, function))), max_chars),
        oldest_python=oldest_python(target.project.root),
        packages=tuple(sorted(used_packages(target.project, target))),
    )


def _pieces(target: Target, index: Index, function: Unit) -> Iterator[_Piece]:
    """All that it uses in its file, and of other files what that code names itself."""
    near = [u for u in index.reach(function, most=_MOST_UNITS) if u.path == function.path]
    far = [u for each in near for u in index.uses(each) if u.path != function.path]
    names = reads(*(unit.node for unit in near))
    for statement in sorted((u.node for u in near), key=lambda node: node.lineno):
        if isinstance(statement, Import):
            narrowed = copy.copy(statement)
            narrowed.names = [
                alias
                for alias in statement.names
                if (alias.asname or alias.name.partition(".")[0]) in {*names, "*"}
            ]
            if narrowed.names:
                yield _Piece(ast.unparse(narrowed), ast.unparse(narrowed), imports=True)
    shown = [
        *filter(_is_state, (member for unit in near for member in index.members(unit))),
        *near,
        *filter(_is_state, (member for unit in far for member in index.members(unit))),
        *far,
        *(member for unit in far for member in index.members(unit)),
    ]
    lines: dict[str, list[str]] = {}
    for unit in list(dict.fromkeys(shown))[:_MOST_UNITS]:
        # A header is shown above its members.
        is_header = getattr(unit.node, "body", None) == []
        is_noise = is_string(unit.node) or isinstance(unit.node, Import) or unit.only_in_a_script
        if unit is not function and not is_header and not is_noise:
            if unit.path not in lines:
                lines[unit.path] = decode_source(index.source(unit.path) or b"").split("\n")
            module = "" if unit.path == function.path else module_of(target.project, unit.path)
            yield _piece(lines[unit.path], unit, module and f"# From {module}, for reference:\n")


def _is_state(member: Unit) -> bool:
    """Whether it says what an instance holds."""
    is_field = isinstance(member.node, ast.Assign | ast.AnnAssign)
    return is_field or not member.names.isdisjoint(_STATE_METHODS)


def _piece(lines: Sequence[str], unit: Unit, note: str) -> _Piece:
    statement = unit.node
    full = cut(lines, statement)
    brief = _stub(statement) if isinstance(statement, Function) else full
    if len(brief) > _BRIEF_CHARS and not isinstance(statement, Function):
        brief = "\n".join(f"{name} = ..." for name in sorted(binds(statement)))
    if not (owner := unit.class_header) or not isinstance(owner.node, ast.ClassDef):
        return _Piece(note + full, note + brief)
    heading = note + _stub(owner.node).removesuffix("\n    ...")
    return _Piece(reindent(full, "    "), reindent(brief, "    "), heading)


def _stub(definition: Definition) -> str:
    stub = copy.copy(definition)
    stub.body = [ast.Expr(ast.Constant(...))]
    return ast.unparse(stub)


def _fitted(pieces: Sequence[_Piece], max_chars: int) -> str:
    chosen: dict[_Piece, str] = {}

    def offer(piece: _Piece, text: str, room: int) -> None:
        if len(_rendered({**chosen, piece: text})) <= room:
            chosen[piece] = text

    # Signatures come first, so that one long definition does not crowd out all the others.
    for piece in pieces:
        offer(piece, piece.brief, max_chars // 2)
    for piece in pieces:
        offer(piece, piece.brief, max_chars)
        offer(piece, piece.full, max_chars)
    return _rendered(chosen)


def _rendered(chosen: dict[_Piece, str]) -> str:
    blocks: dict[object, str] = {}
    for piece, text in chosen.items():
        key = piece.imports or piece.heading or piece
        start = blocks.get(key, piece.heading)
        blocks[key] = f"{start}\n{text}" if start else text
    return "\n\n".join(blocks.values())


def bypassed(patch: Patch) -> tuple[str, ...]:
    """A rewrite that hard-codes what a caller or a subclass can change may pass every check."""
    target = patch.target
    before, after = (
        [unit.node for unit in index.reach(index.function(target.file, target.qualname))]
        for index in (index_of(target), Index(target.project, patch.change))
    )
    kept = {
        node.attr for each in after for node in ast.walk(each) if isinstance(node, ast.Attribute)
    }
    found, function = outline(parse(target.text)), before[0]
    assert isinstance(function, Function)
    owner = target.qualname.rpartition(".")[0]
    receivers = {
        parameter.arg: next(iter(sorted(reads(parameter) & found.classes.keys())), "")
        for parameter in parameters(function)
    }
    if target.kind not in ("function", "staticmethod") and receivers:
        receivers[next(iter(receivers))] = owner
    sentences = []
    for statement in before:
        nodes = list(ast.walk(statement))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            if not isinstance(node, ast.Attribute) or not isinstance(node.ctx, ast.Load):
                continue
            receiver = dotted_name(node.value)
            if node.attr in kept or receiver not in receivers:
                continue
            if statement is not function and receiver not in ("self", "cls"):
                continue
            if node not in called:
                sentences.append(
                    f"The original read `{dotted_name(node)}` and the patch does not, "
                    "so setting it may no longer have an effect."
                )
            elif receivers[receiver] or not _is_builtin_method(node.attr):
                sentences.append(
                    f"The original called `{dotted_name(node)}()` and the patch does not, "
                    "so a subclass's override of it is bypassed."
                )
    return tuple(dict.fromkeys(sentences))


def _is_builtin_method(name: str) -> bool:
    return any(hasattr(kind, name) for kind in (str, bytes, list, dict, set, int, float))
