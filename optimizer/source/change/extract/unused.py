"""The imports and private helpers that a patch leaves without a use."""

import ast
import re
from collections.abc import Sequence

from optimizer.source.analysis.names import Definition, Import, binds, reads
from optimizer.source.analysis.syntax import (
    bindings,
    first_line,
    last_line,
    outline,
)
from optimizer.source.change.extract.rewrite import EditedFile, Rewrite
from optimizer.source.types import Target


def left_unused(target: Target, file: EditedFile, rewrite: Rewrite) -> tuple[str, ...]:
    module, lines = file.tree, file.lines
    in_use = _mentions(rewrite.code)
    unused = [
        name
        for statement in [*rewrite.imports, *rewrite.additions]
        if isinstance(statement, Import | Definition)
        for name in sorted(binds(statement) - in_use)
    ]
    dead: list[ast.stmt] = [s for s in rewrite.successors if not isinstance(s, ast.ClassDef)]
    dead += [each for each in rewrite.removed if not isinstance(each, Import)]
    removed = set().union(*rewrite.removed.values())
    for statement in dead:
        for name in sorted(_mentions([statement]) - in_use):
            binders = _removable(target, module, name)
            if binders and name not in unused and not _appears(name, lines, [*dead, *binders]):
                unused.append(name)
                dead += [each for each in binders if not isinstance(each, Import)]
    return tuple(name.lstrip(".") for name in unused if name.lstrip(".") not in removed)


def _mentions(code: Sequence[ast.stmt]) -> set[str]:
    nodes = (node for statement in code for node in ast.walk(statement))
    return reads(*code) | {f".{node.attr}" for node in nodes if isinstance(node, ast.Attribute)}


def _removable(target: Target, module: ast.Module, name: str) -> Sequence[ast.stmt]:
    """The statements behind a name, or a `.method`, that no other module should rely on."""
    private = name.lstrip(".").startswith("_") and not name.endswith("__")
    qualname = target.qualname.rpartition(".")[0] + name if name[0] == "." else name
    if qualname == target.qualname:
        return ()
    if name[0] == ".":
        method = outline(module).functions.get(qualname)
        return [method] if method and private else ()
    binders = bindings(module).get(name, ())
    return binders if private or all(isinstance(each, Import) for each in binders) else ()


def _appears(name: str, lines: Sequence[str], outside: Sequence[ast.stmt]) -> bool:
    """By text, so that `__all__`, a quoted annotation and a `getattr` all count as uses."""
    word = name.lstrip(".")
    pattern = re.compile(rf"\b{re.escape(word)}\b")
    return any(
        pattern.search(line)
        and not any(first_line(each) <= number <= last_line(each) for each in outside)
        for number, line in enumerate(lines, 1)
        if word in line
    )
