"""Makes a patch of a candidate, or says which rule the candidate breaks."""

import warnings
from importlib.util import decode_source
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.source.analysis.names import Import, binds, declared_global
from optimizer.source.analysis.syntax import bindings, find_definition, outline, parse, reachable
from optimizer.source.change.extract.candidate import dissect
from optimizer.source.change.extract.fingerprint import fingerprint
from optimizer.source.change.extract.rewrite import Refusal
from optimizer.source.change.extract.rules import check_rules
from optimizer.source.change.extract.unused import left_unused
from optimizer.source.change.splice.formatting import style_of
from optimizer.source.change.splice.insertion import splice
from optimizer.source.change.splice.layout import cut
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
        unused=left_unused(target, rewrite),
    )


def _check_compiles(code: str) -> None:
    """The parser lets through such faults as a stray `break`. Compiling runs nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "<candidate>", "exec", dont_inherit=True)
    except SyntaxError as error:
        raise Refusal(f"The code has a syntax error: {error.msg}. Write valid Python.") from error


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
        bound_by_rules=False,
    )


def read_candidate(path: Path) -> str:
    return decode(read_source(path), str(path))
