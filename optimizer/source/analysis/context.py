"""What a model needs to know about a target, and what a reviewer needs to know about a patch."""

import ast
import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from optimizer.errors import BadInput
from optimizer.source.analysis.names import (
    Function,
    Import,
    absolute_name,
    binds,
    dotted_name,
    imported,
    parameters,
    reads,
)
from optimizer.source.analysis.syntax import (
    find_definition,
    is_string,
    module_imports,
    outline,
    parse,
    reachable,
    statements,
)
from optimizer.source.change.splice.layout import cut, reindent
from optimizer.source.project.packages import oldest_python, used_packages
from optimizer.source.project.roots import module_file
from optimizer.source.target import decode, parse_file, read_source
from optimizer.source.types import Patch, Target

# How many re-exports to follow to a definition.
_MAX_HOPS = 3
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
    tree, lines = parse(target.text), target.text.split("\n")
    return Context(
        function=cut(lines, find_definition(tree, target.qualname)),
        uses=_fitted(list(dict.fromkeys(_pieces(target, tree, lines))), max_chars),
        oldest_python=oldest_python(target.project.root),
        packages=tuple(sorted(used_packages(target))),
    )


def _pieces(target: Target, tree: ast.Module, lines: Sequence[str]) -> Iterator[_Piece]:
    found = outline(tree)
    function, *used = reachable(tree, target.qualname)
    names = reads(function, *used)
    imports = module_imports(tree)
    for statement in imports:
        narrowed = copy.copy(statement)
        narrowed.names = [
            alias
            for alias in statement.names
            if (alias.asname or alias.name.partition(".")[0]) in {*names, "*"}
        ]
        if narrowed.names:
            yield _Piece(ast.unparse(narrowed), ast.unparse(narrowed), imports=True)

    own = found.lineage(target.qualname.rpartition(".")[0])
    classes = [found.classes[name] for name in [*own, *sorted(names & found.classes.keys())]]
    owners = {m: node for node in found.classes.values() for m in statements(node.body)}
    state = [member for node in classes for member in _state(node)]
    for node in [*state, *used]:
        if node is not function:
            yield _piece(lines, node, owners.get(node))
    for statement in imports:
        for name, origin in imported(statement).items():
            attributes = _attributes([function, *used], name) if name in names else None
            if attributes is not None:
                absolute = absolute_name(origin, target.module, target.path.name)
                for dotted in [absolute, *(f"{absolute}.{each}" for each in sorted(attributes))]:
                    yield from _from_project(target, dotted, _MAX_HOPS)


def _state(node: ast.ClassDef) -> list[ast.stmt]:
    """The members that say what an instance holds."""
    return [
        member
        for member in node.body
        if isinstance(member, ast.Assign | ast.AnnAssign)
        or binds(member) & {"__init__", "__post_init__", "__eq__", "__hash__", "__lt__"}
    ]


def _piece(lines: Sequence[str], statement: ast.stmt, owner: ast.ClassDef | None) -> _Piece:
    full = cut(lines, statement)
    brief = _stub(statement) if isinstance(statement, Function | ast.ClassDef) else full
    if len(brief) > _BRIEF_CHARS and not isinstance(statement, Function):
        brief = "\n".join(f"{name} = ..." for name in sorted(binds(statement)))
    if owner is None:
        return _Piece(full, brief)
    heading = _stub(owner).removesuffix("\n    ...")
    return _Piece(reindent(full, "    "), reindent(brief, "    "), heading)


def _stub(definition: Function | ast.ClassDef) -> str:
    stub = copy.copy(definition)
    stub.body = [ast.Expr(ast.Constant(...))]
    return ast.unparse(stub)


def _attributes(code: Iterable[ast.AST], owner: str) -> set[str]:
    names = (dotted_name(node) for each in code for node in ast.walk(each))
    return {name.removeprefix(f"{owner}.") for name in names if name.startswith(f"{owner}.")}


def _from_project(target: Target, dotted: str, hops: int) -> Iterator[_Piece]:
    module, _, name = dotted.rpartition(".")
    if not (hops and module and (path := module_file(target.project, module))):
        return
    try:
        text = decode(read_source(path), module)
        tree = parse_file(text, module)
    except BadInput:
        # Importing the target reports a broken neighbour better than a prompt could.
        return
    lines = text.split("\n")
    note = f"# From {module}, for reference:\n"
    for statement in statements(tree.body):
        if isinstance(statement, Import) and (origin := imported(statement).get(name)):
            yield from _from_project(target, absolute_name(origin, module, path.name), hops - 1)
        elif isinstance(statement, ast.ClassDef) and statement.name == name:
            for member in dict.fromkeys([*_state(statement), *statement.body]):
                if not is_string(member):
                    piece = _piece(lines, member, statement)
                    yield _Piece(piece.full, piece.brief, note + piece.heading)
        elif isinstance(statement, Function | ast.Assign | ast.AnnAssign) and (
            name in binds(statement)
        ):
            piece = _piece(lines, statement, None)
            yield _Piece(note + piece.full, note + piece.brief)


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
    tree = parse(target.text)
    before = reachable(tree, target.qualname)
    after = reachable(parse(patch.text), target.qualname)
    kept = {
        node.attr for each in after for node in ast.walk(each) if isinstance(node, ast.Attribute)
    }
    found = outline(tree)
    function = find_definition(tree, target.qualname)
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
