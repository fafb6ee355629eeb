"""Makes a patch of a candidate, or says which rule the candidate breaks."""

import ast
from importlib.util import decode_source
from pathlib import Path

from optimizer.source.analysis.capabilities import aliases
from optimizer.source.analysis.names import binds, walk_scope
from optimizer.source.analysis.syntax import (
    bindings,
    decorator_names,
    module_imports,
    mutates,
)
from optimizer.source.change.extract.candidate import dissect
from optimizer.source.change.extract.fingerprint import fingerprint
from optimizer.source.change.extract.rewrite import EditedFile, Refusal, Rewrite
from optimizer.source.change.extract.unused import left_unused
from optimizer.source.change.rules import check_rules
from optimizer.source.change.splice.insertion import splice
from optimizer.source.target import decode, read_source
from optimizer.source.types import BrokenRule, Change, Patch, Target


def make_patch(target: Target, candidate: str, *, lenient: bool = False) -> Patch | BrokenRule:
    """`lenient` mends the slips of a small model, where otherwise they would break a rule."""
    try:
        return _patch(target, candidate, lenient)
    except Refusal as refusal:
        return BrokenRule(str(refusal))
    except RecursionError:
        return BrokenRule("The code is nested too deeply. Break up its long expressions.")


def _patch(target: Target, candidate: str, lenient: bool) -> Patch:
    file = EditedFile(target.project, target.file, target.source)
    rewrite = dissect(file, candidate, target, lenient=lenient)
    spliced = splice(file, rewrite)
    base, edits = Change({file.path: file.source}), Change({file.path: spliced.source})
    check_rules(target.project, base, edits, target, lenient=lenient)
    _check_only_the_target_changes(target, file, rewrite)
    return Patch(
        target=target,
        source=spliced.source,
        text=decode_source(spliced.source),
        code=spliced.code,
        fingerprint=fingerprint(spliced.code),
        unused=left_unused(target, file, rewrite),
    )


def _check_only_the_target_changes(target: Target, file: EditedFile, rewrite: Rewrite) -> None:
    """A patch is judged through its target alone."""
    others = [*list(rewrite.bodies)[1:], *rewrite.replaced, *rewrite.removed]
    others += (m for added in rewrite.members.values() for m in added if _is_state(m))
    changed = mutates(node for each in rewrite.additions for node in walk_scope(each))
    changed &= bindings(file.tree).keys() - aliases(module_imports(file.tree)).keys()
    if others or changed:
        name = min(changed.union(*map(binds, others)), default="__main__")
        raise Refusal(
            f"The code changes `{name}`. Change only the body of `{target.qualname}`, keep state "
            "inside the call, and put new logic in helpers under new names."
        )


def _is_state(member: ast.stmt) -> bool:
    match member:
        case ast.Assign(value=ast.Dict(keys=[]) | ast.List(elts=[]) | ast.Call(args=[])):
            return True
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return member.name.endswith("__") or "cache" in " ".join(decorator_names(member))
    return not isinstance(member, ast.Assign)


def read_candidate(path: Path) -> str:
    return decode(read_source(path), str(path))
