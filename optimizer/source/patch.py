"""Makes a patch of a candidate, or says which rule the candidate breaks."""

import ast
import re
import warnings
from collections.abc import Sequence
from importlib.util import decode_source
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.source.candidate import dissect
from optimizer.source.fingerprint import fingerprint
from optimizer.source.formatting import style_of
from optimizer.source.layout import cut
from optimizer.source.names import Definition, Import, binds, declared_global, reads
from optimizer.source.rewrite import Refusal, Rewrite
from optimizer.source.rules import check_rules
from optimizer.source.splice import splice
from optimizer.source.syntax import bindings, find_definition, outline, parse, reachable
from optimizer.source.target import decode, parse_file, read_source
from optimizer.source.types import BrokenRule, Patch, Target


def make_patch(target: Target, candidate: str, *, lenient: bool = False) -> Patch | BrokenRule:
    """`lenient` mends the slips of a small model, where otherwise they would break a rule."""
    try:
        return _patch(target, candidate, lenient)
    except Refusal as refusal:
        return BrokenRule(str(refusal))
    except RecursionError:
        return BrokenRule("The code is nested too deeply. Break up its long expressions.")


def _patch(target: Target, candidate: str, lenient: bool) -> Patch:
    rewrite = dissect(target, candidate, lenient=lenient)
    check_rules(target, rewrite, lenient=lenient)
    spliced = splice(target, rewrite, style_of(target))
    parts = (spliced.imports, spliced.additions, spliced.function, spliced.members)
    code = "\n\n\n".join(filter(None, parts)) + "\n"
    _check_compiles(code)
    added = set().union(
        *map(binds, [*rewrite.imports, *rewrite.additions]), *map(declared_global, rewrite.code)
    )
    module = parse(target.text)
    added -= bindings(module).keys() | declared_global(find_definition(module, target.qualname))
    return Patch(
        target=target,
        source=spliced.source,
        text=decode_source(spliced.source),
        code=code,
        added_names=frozenset(added),
        added_code=spliced.additions and spliced.additions + "\n",
        fingerprint=fingerprint(code),
        unused=_left_unused(target, rewrite, code),
    )


def _check_compiles(code: str) -> None:
    """The parser lets through such faults as a stray `break`. Compiling runs nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "<candidate>", "exec", dont_inherit=True)
    except SyntaxError as error:
        raise Refusal(f"The code has a syntax error: {error.msg}. Write valid Python.") from error


def _left_unused(target: Target, rewrite: Rewrite, code: str) -> tuple[str, ...]:
    module = parse(target.text)
    original = find_definition(module, target.qualname)
    lines = target.text.split("\n")
    rest = "\n".join([*lines[: target.first_line - 1], *lines[target.last_line :]])
    new_reads = reads(*rewrite.code)
    unused = [
        name
        for statement in [*rewrite.imports, *rewrite.additions]
        if isinstance(statement, Import | Definition)
        for name in sorted(binds(statement) - new_reads)
    ]
    # A name is unused when its own definition, and other unused ones, hold its every mention.
    dropped: list[ast.stmt] = [original]
    for statement in dropped:
        attributes = {node.attr for node in ast.walk(statement) if isinstance(node, ast.Attribute)}
        for name in sorted((reads(statement) - new_reads) | attributes):
            if name in unused or not (binders := _removable(target, module, name)):
                continue
            if name in attributes and re.search(rf"\.{re.escape(name)}\b", code):
                continue
            gone = [each for each in [*dropped[1:], *binders] if not isinstance(each, Import)]
            mentions = sum(isinstance(each, Import) for each in binders)
            mentions += sum(_mentions(name, cut(lines, each)) for each in gone)
            mentions += sum(
                _mentions(name, ast.unparse(each)) - 1
                for each in binders
                if isinstance(each, Import)
            )
            if _mentions(name, rest) <= mentions:
                unused.append(name)
                dropped += [each for each in binders if not isinstance(each, Import)]
    return tuple(unused)


def _removable(target: Target, module: ast.Module, name: str) -> Sequence[ast.stmt]:
    """The statements behind a name that no other module should rely on."""
    private = name.startswith("_") and not name.endswith("__")
    method = outline(module).functions.get(f"{target.qualname.rpartition('.')[0]}.{name}")
    binders = [method] if method else bindings(module).get(name, ())
    if name == target.qualname.rpartition(".")[2]:
        return ()
    return binders if private or all(isinstance(each, Import) for each in binders) else ()


def _mentions(name: str, text: str) -> int:
    return sum(
        not (text[match.start() - 1 : match.start()].isalnum() or text[match.start() - 1] == "_")
        if match.start()
        else True
        for match in re.finditer(rf"{re.escape(name)}\b", text)
    )


def whole_file_patch(target: Target, source: bytes) -> Patch:
    """Another version of the target's file, taken as it is. No rule applies."""
    shown = target.label.rpartition("::")[0]
    text = decode(source, shown)
    before, after = parse(target.text), parse_file(text, shown)
    if not outline(after).resolve(target.qualname):
        raise BadInput(f"The new version of {shown} has no function {target.qualname}.")
    lines = text.split("\n")
    added = bindings(after).keys() - bindings(before).keys()
    new = [each for each in after.body if any(each in bindings(after)[name] for name in added)]
    function, *used = reachable(after, target.qualname)
    imports = [each for each in new if isinstance(each, Import)]
    additions = [each for each in new if not isinstance(each, Import)]
    shown_code = [*imports, *(each for each in additions if each in used), function]
    return Patch(
        target=target,
        source=source,
        text=text,
        code="\n\n\n".join(cut(lines, each) for each in shown_code) + "\n",
        added_names=frozenset(added),
        added_code="".join(f"{cut(lines, each)}\n" for each in additions),
        fingerprint=fingerprint(text),
    )


def read_candidate(path: Path) -> str:
    return decode(read_source(path), str(path))
