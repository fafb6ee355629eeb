"""Takes a candidate for one file apart: what it replaces, and what is new beside that."""

import ast
import re
from collections.abc import Sequence, Set

from optimizer.source.analysis.names import (
    Definition,
    Function,
    Import,
    binds,
    dotted_name,
    header,
    imported,
    reads,
    top_level,
)
from optimizer.source.analysis.syntax import (
    bindings,
    changed_objects,
    find_definition,
    is_main_guard,
    is_string,
    last_line,
    module_imports,
    outline,
    statements,
)
from optimizer.source.change.extract.counterparts import Counterparts, is_stub, unplaced
from optimizer.source.change.extract.demonstration import without_demonstration
from optimizer.source.change.extract.parsing import parse_candidate
from optimizer.source.change.extract.rewrite import EditedFile, Refusal, Rewrite
from optimizer.source.change.extract.signature import check_header, parameter_names, signature
from optimizer.source.change.extract.stdlib import exports, forgotten_imports, from_import
from optimizer.source.types import Target

_PLAIN = Definition | Import | ast.Assign | ast.AnnAssign


def dissect(
    file: EditedFile, text: str, target: Target | None, *, lenient: bool, others: str | None = None
) -> Rewrite:
    """`others` is the code for other files. With None, the target must be here. Raises Refusal."""
    text, tree, owners = parse_candidate(text)
    rewrite, home = Rewrite(text.split("\n")), ""
    shown: set[str] = set()
    if target:
        original, home = find_definition(file.tree, target.qualname), _owner(target.qualname)
        written = _find(tree, owners, file, target, lenient=lenient, required=others is None)
        if written and written.name != original.name:
            text = _renamed(text, written, original.name)
            return dissect(file, text, target, lenient=lenient)
        if written and not (others is not None and is_stub(written)):
            check_header(original, written, lenient=lenient)
            rewrite.bodies[original], owners[written.lineno] = written, home
            shown = reads(*header(written))

    counterparts = Counterparts(file, rewrite, owners)
    rest = counterparts.definitions(tree, home)
    elsewhere = set(re.findall(r"\w+", others or ""))
    if not target:
        rest = counterparts.others("", rest)
    elif lenient:
        _drop_unused_members(rewrite, elsewhere)
    rest = _needed(rest, file, rewrite, target, elsewhere, shown, lenient)
    rest = counterparts.others("", rest)
    rewrite.additions = [each for each in rest if not isinstance(each, Import)]
    imports = [each for each in rest if isinstance(each, Import)]
    if lenient and "*" not in bindings(file.tree):
        unbound = reads(*rewrite.code).difference(bindings(file.tree), *map(binds, rest))
        imports += forgotten_imports(unbound - reads(*rewrite.successors), rewrite.code)
    rewrite.imports = _missing(imports, file.tree, rewrite)
    _check_nothing_is_rebound(file, rewrite)
    return rewrite


def _needed(
    rest: Sequence[ast.stmt],
    file: EditedFile,
    rewrite: Rewrite,
    target: Target | None,
    elsewhere: Set[str],
    shown: Set[str],
    lenient: bool,
) -> list[ast.stmt]:
    """The statements less those that only show the code off, and with each import alone."""
    needed = reads(*rewrite.code).union(elsewhere, *rewrite.removed.values())
    rest = [part for each in rest for part in _one_name_each(each, needed | reads(*rest))]
    imported_names = set().union(*(binds(each) for each in rest if isinstance(each, Import)))
    changed = (
        each
        for each in file.tree.body
        if any(each.lineno <= old.lineno <= last_line(each) for old in rewrite.bodies)
    )
    kept = without_demonstration(
        rest,
        needed,
        entries={top_level(target.qualname)} if target else set().union(*map(binds, changed)),
        existing=bindings(file.tree).keys() | imported_names,
        shown=shown,
        lenient=lenient and target is not None,
    )
    # In a script, a loop or a call may be meant to replace one of its own.
    if not target and any(map(_is_action, file.tree.body)):
        for statement in filter(_is_action, rest):
            if statement not in kept or binds(statement) & bindings(file.tree).keys():
                raise unplaced(statement, file)
    return kept


def _is_action(statement: ast.stmt) -> bool:
    return not (isinstance(statement, _PLAIN) or is_string(statement) or is_main_guard(statement))


def _owner(qualname: str) -> str:
    return qualname.rpartition(".")[0]


def _find(
    tree: ast.Module,
    owners: dict[int, str],
    file: EditedFile,
    target: Target,
    *,
    lenient: bool,
    required: bool,
) -> Function | None:
    """The candidate's version of the target."""
    known = outline(file.tree).functions
    original = known[target.qualname]
    qualified = [n for n in statements(tree.body) if isinstance(n, Function) and n.lineno in owners]
    functions = {name: n for name, n in outline(tree).functions.items() if n not in qualified}
    functions |= {f"{owners[node.lineno]}.{node.name}": node for node in qualified}
    if target.qualname in functions:
        return functions[target.qualname]
    new = {name: node for name, node in functions.items() if name not in known}
    matches = []
    if "." in target.qualname:
        alike = [name for name, node in new.items() if node.name == original.name]
        matches = [name for name in alike if required or "." not in name]
        matches = matches or [name for name in functions if required and name == original.name]
    if lenient and required and not matches:
        alike = [n for n, node in new.items() if parameter_names(node) == parameter_names(original)]
        called = {used for name in alike for used in reads(new[name]) if used != name}
        matches = [name for name in alike if name not in called]
    if len(matches) != 1 and required:
        raise Refusal(
            f"The code does not define `{target.qualname}`. "
            f"Write it as `def {original.name}({signature(original)}):`."
        )
    return functions[matches[0]] if matches else None


def _renamed(text: str, function: Function, name: str) -> str:
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, Function) and node.name == function.name:
            node.name = name
        elif isinstance(node, ast.Name) and node.id == function.name:
            node.id = name
        elif isinstance(node, ast.Attribute) and dotted_name(node) in (
            f"self.{function.name}",
            f"cls.{function.name}",
        ):
            node.attr = name
    return ast.unparse(tree)


def _drop_unused_members(rewrite: Rewrite, elsewhere: Set[str]) -> None:
    members = [member for added in rewrite.members.values() for member in added]
    used = list(rewrite.successors.values())
    used += [each for each in members if binds(each) & elsewhere]
    for user in used:
        names = _attributes([user]) | reads(user)
        used += [each for each in members if each not in used and _supplies(each) & names]
    kept = {owner: [m for m in added if m in used] for owner, added in rewrite.members.items()}
    rewrite.members = {owner: added for owner, added in kept.items() if added}


def _supplies(member: ast.stmt) -> set[str]:
    """Its name and, if it is a constructor, the private state that it sets up."""
    is_constructor = not binds(member).isdisjoint({"__init__", "__post_init__"})
    state = _attributes(list(changed_objects(ast.walk(member)))) if is_constructor else set()
    return binds(member) | {name for name in state if name.startswith("_")}


def _attributes(code: Sequence[ast.AST]) -> set[str]:
    return {n.attr for each in code for n in ast.walk(each) if isinstance(n, ast.Attribute)}


def _check_nothing_is_rebound(file: EditedFile, rewrite: Rewrite) -> None:
    bound = bindings(file.tree).keys() - set().union(*rewrite.removed.values())
    existing = {pair for each in module_imports(file.tree) for pair in imported(each).items()}
    for statement in [*rewrite.imports, *rewrite.additions]:
        inner = [each for each in statements([statement]) if isinstance(each, Import)]
        origins = {name: origin for each in inner for name, origin in imported(each).items()}
        for name in sorted(binds(statement) & bound):
            if name not in origins:
                raise Refusal(
                    f"The code changes `{name}` after the module has defined it. Write its "
                    "definition as it should be, and give helpers and constants new names."
                )
            if (name, origins[name]) not in existing:
                raise Refusal(
                    f"`{name}` already means something else in the module. "
                    f"Import it under another name, with `as _{name}`."
                )


def _one_name_each(statement: ast.stmt, used: set[str]) -> Sequence[ast.stmt]:
    if isinstance(statement, ast.Import):
        return [ast.Import([alias]) for alias in statement.names]
    if not isinstance(statement, ast.ImportFrom):
        return [statement]
    module = "." * statement.level + (statement.module or "")
    if module == "__future__":
        # It would change how the rest of the module is compiled.
        return []
    if statement.names[0].name == "*" and (names := exports(module)):
        return [from_import(module, name) for name in sorted(names & used)]
    return [ast.ImportFrom(statement.module, [each], statement.level) for each in statement.names]


def _missing(imports: list[Import], module: ast.Module, rewrite: Rewrite) -> list[Import]:
    present = {
        ast.unparse(part)
        for top in module.body
        if not is_main_guard(top) and not _for_type_checkers(top)
        for statement in statements([top])
        if isinstance(statement, Import) and statement not in rewrite.removed
        for part in [statement, *_one_name_each(statement, set())]
    }
    stars = [each.removesuffix("*") for each in present if each.endswith("*")]
    unique = {ast.unparse(each): each for each in imports}
    return [
        each
        for text, each in unique.items()
        if text not in present
        and not any(
            text == star + name and name not in bindings(module)
            for star in stars
            for name in imported(each)
            if name in (exports(star.split()[1]) or ())
        )
    ]


def _for_type_checkers(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and dotted_name(statement.test).endswith("TYPE_CHECKING")
