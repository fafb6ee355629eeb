"""Takes a candidate apart: the new body, and what is new beside it."""

import ast
import copy
import re
from collections.abc import Sequence

from optimizer.source.analysis.names import (
    Function,
    Import,
    binds,
    dotted_name,
    header,
    imported,
    parameters,
    reads,
    top_level,
)
from optimizer.source.analysis.syntax import (
    bindings,
    find_definition,
    is_main_guard,
    outline,
    parse,
    statements,
)
from optimizer.source.analysis.versions import OWN_PYTHON, newer_python_for
from optimizer.source.change.extract.comparison import Comparison
from optimizer.source.change.extract.demonstration import without_demonstration
from optimizer.source.change.extract.rewrite import Refusal, Rewrite
from optimizer.source.change.extract.signature import decorators, signature
from optimizer.source.change.extract.stdlib import exports, forgotten_imports, from_import
from optimizer.source.change.splice.layout import split_function
from optimizer.source.types import Target

# Python parses an integer of this length, but refuses to print it.
_HUGE_LITERAL = re.compile(r"0[xob][\da-f_]{3500}", re.IGNORECASE)
_INSIDE = "To memoise, put the cache on a helper defined inside the call."


def dissect(target: Target, candidate: str, *, lenient: bool) -> Rewrite:
    """Raises Refusal."""
    text, tree = _parse(candidate)
    module = parse(target.text)
    original = find_definition(module, target.qualname)
    found, written = _find(tree, target, original, lenient)
    if written.name != original.name:
        text = _renamed(text, written, original.name)
        return dissect(target, text, lenient=lenient)
    _check_header(original, written, lenient)

    lines = text.split("\n")
    function = copy.copy(original)
    function.body = written.body
    body = split_function(lines, written)[1]
    if not body.strip():
        raise Refusal(f"`{original.name}` has no body. Write the whole function.")

    comparison = Comparison(target, module, target.text.split("\n"), lines, written)
    extras, members = comparison.new_code(tree, bare="." not in found)
    if lenient:
        members = _called_members(members, function)
    needed = reads(function, *members)
    extras = [part for each in extras for part in _one_name_each(each, needed | reads(*extras))]
    new_imports = set().union(*(binds(each) for each in extras if isinstance(each, Import)))
    extras = without_demonstration(
        extras,
        needed,
        entry=top_level(target.qualname),
        existing=bindings(module).keys() | new_imports,
        shown=reads(*header(written)),
        lenient=lenient,
    )
    imports = [each for each in extras if isinstance(each, Import)]
    additions = [each for each in extras if not isinstance(each, Import)]
    if lenient and "*" not in bindings(module):
        code = [*additions, *members, function]
        unbound = reads(*code).difference(bindings(module), *map(binds, extras))
        imports += forgotten_imports(unbound - reads(original), code)
    return Rewrite(lines, function, body, _missing(imports, module), additions, members)


def _parse(candidate: str) -> tuple[str, ast.Module]:
    text = candidate.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if _HUGE_LITERAL.search(text):
        raise Refusal("An integer literal has thousands of digits. Compute it instead.")
    try:
        return text, parse(text)
    except SyntaxError as error:
        lines, at = text.split("\n"), (error.lineno or 1) - 1
        if error.msg == "unexpected indent" and lines[at].lstrip().startswith(
            ("def ", "async def ", "@", "import ", "from ", "class ")
        ):
            # A method may come indented. A block around it leaves its strings as they are.
            return _parse("\n".join([*lines[:at], "if True:", *lines[at:]]))
        where = f" on line {error.lineno}" if error.lineno else ""
        if needed := newer_python_for(text):
            raise Refusal(
                f"The code uses syntax of Python {needed}{where}, and optimize runs on "
                f"{OWN_PYTHON}. Do without it, or install optimize on Python {needed}."
            ) from error
        quoted = f" (`{error.text.strip()[:120]}`)" if error.text else ""
        raise Refusal(
            f"The code has a syntax error{where}{quoted}: {error.msg}. Write valid Python."
        ) from error


def _find(
    tree: ast.Module, target: Target, original: Function, lenient: bool
) -> tuple[str, Function]:
    functions = outline(tree).functions
    if target.qualname in functions:
        return target.qualname, functions[target.qualname]
    known = outline(parse(target.text))
    new = {name: node for name, node in functions.items() if name not in known.functions}
    matches = []
    if "." in target.qualname:
        matches = [name for name, node in new.items() if node.name == original.name]
        matches = matches or [name for name in functions if name == original.name]
    if lenient and not matches:
        alike = [name for name, node in new.items() if _names(node) == _names(original)]
        called = {used for name in alike for used in reads(new[name]) if used != name}
        matches = [name for name in alike if name not in called]
    if len(matches) != 1:
        raise Refusal(
            f"The code does not define `{target.qualname}`. "
            f"Write it as `def {original.name}({signature(original)}):`."
        )
    return matches[0], functions[matches[0]]


def _names(function: Function) -> list[str]:
    return [parameter.arg for parameter in parameters(function)]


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


def _check_header(original: Function, written: Function, lenient: bool) -> None:
    name = original.name
    if type(original) is not type(written):
        keyword = "async def" if isinstance(original, ast.AsyncFunctionDef) else "def"
        raise Refusal(f"Whether `{name}` is async changed. Define it with `{keyword}`.")
    if signature(original) != signature(written) and not (
        lenient and _names(original) == _names(written) and not _adds_defaults(original, written)
    ):
        raise Refusal(
            f"The parameters of `{name}` changed. Keep exactly `{name}({signature(original)})`, "
            "and give a helper any further parameters."
        )
    before, after = decorators(original), decorators(written)
    if before != after and not (lenient and set(after) <= set(before)):
        advice = f"Keep exactly `{' '.join(before)}`." if before else "It must have none."
        caches = any("cache" in each for each in set(after) - set(before))
        raise Refusal(f"The decorators of `{name}` changed. {advice}" + f" {_INSIDE}" * caches)


def _adds_defaults(original: Function, written: Function) -> bool:
    return not _defaults(written).items() <= _defaults(original).items()


def _defaults(function: Function) -> dict[str, str]:
    args = function.args
    positional = zip(reversed(args.posonlyargs + args.args), reversed(args.defaults), strict=False)
    pairs = [*positional, *zip(args.kwonlyargs, args.kw_defaults, strict=True)]
    return {parameter.arg: ast.dump(default) for parameter, default in pairs if default}


def _called_members(members: list[ast.stmt], function: Function) -> list[ast.stmt]:
    used: list[ast.stmt] = [function]
    for user in used:
        nodes = ast.walk(user)
        names = {node.attr for node in nodes if isinstance(node, ast.Attribute)} | reads(user)
        used += [each for each in members if each not in used and binds(each) & names]
    return [each for each in members if each in used]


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


def _missing(imports: list[Import], module: ast.Module) -> list[Import]:
    present = {
        ast.unparse(part)
        for top in module.body
        if not is_main_guard(top) and not _for_type_checkers(top)
        for statement in statements([top])
        if isinstance(statement, Import)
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
