"""Writes the exported test. Nothing here runs it."""

import ast
import hashlib
import json
import os
import re
import tokenize
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path

import optimizer
from optimizer.events import Optimization, Verification
from optimizer.privacy.mask import Mask
from optimizer.record.details import Details
from optimizer.record.layout import (
    INPUTS,
    MANIFEST,
    ORIGINAL,
    PATCHED,
    PRIVATE,
    PYTEST_FILE,
    WORKLOAD,
)

_INSTALLED = Path(optimizer.__file__).parent.parent
_TEMPLATE = "optimizer.report.exported.template"
_OWN_IMPORT = re.compile(r"^( *from )(?=(?:optimizer|sandbox)[. ])", re.MULTILINE)
_CONSTANT = re.compile(r"^([A-Z_]+): .* = .*", re.MULTILINE)


def exported_test(
    folder: Path, result: Optimization | Verification, details: Details, mask: Mask
) -> Iterator[tuple[str, Iterator[str]]]:
    """The test, and a second file where it needs values that must not be shared."""
    manifest = json.loads((folder / MANIFEST).read_bytes())
    judged = (*result.candidates, *details.confirmations.values())
    examples = dict.fromkeys(each.counterexample for each in judged)
    # A call that is only a comment names a command.
    found = [example for example in examples if example and not example.call.startswith("#")]
    place = {
        "PATH": manifest["path"],
        "MODULE": manifest["module"],
        "FUNCTION": manifest["qualname"],
        "ROOT_FROM_HERE": manifest["root"],
        "RUN_FROM_ROOT": os.path.relpath(folder.resolve(), folder.resolve() / manifest["root"]),
        "IMPORT_ROOTS": manifest["import_roots"],
    }
    inputs = {
        "CALLS": json.loads((folder / INPUTS).read_bytes()),
        "TIMED": _source(folder / WORKLOAD) if (folder / WORKLOAD).is_file() else "",
    }
    free = result.best.evidence.private if result.best else ()
    values = inputs | {
        "ASSUME": list(result.criteria.assume),
        "ALLOW": [*result.criteria.allow, *(f"state:{name}" for name in free)],
        "FLOAT_TOLERANCE": result.criteria.float_tolerance,
        "ORIGINAL": _source(folder / ORIGINAL),
        "REWRITE": _source(folder / (PATCHED if result.best else ORIGINAL)),
        "COUNTEREXAMPLES": [example.call for example in found],
    }
    shareable = mask.shown({k: v for k, v in values.items() if not (mask.recorded and k in inputs)})
    shareable["COUNTEREXAMPLES"] = [example.call for example in mask.shareable(found)]
    private = {name: value for name, value in values.items() if shareable.get(name) != value}
    if private:
        yield PRIVATE, iter([json.dumps(private)])
    literals = {
        name: f"private({name!r})" if name in private else _literal(value)
        for name, value in (place | values).items()
    }
    yield PYTEST_FILE, iter([_filled(literals)])


def _filled(literals: dict[str, str]) -> str:
    modules = _with_imports(_TEMPLATE)
    # A name that neither the project nor the file of another version can have.
    package = f"carried_{hashlib.sha256(ascii(modules).encode()).hexdigest()[:8]}"
    modules = {name: _OWN_IMPORT.sub(rf"\1{package}.", text) for name, text in modules.items()}
    template = modules.pop(_TEMPLATE)
    entries = (f"'{package}.{name}': {_literal(text)},\n" for name, text in modules.items())
    literals = literals | {"CARRIED": f"{{\n{''.join(entries)}}}"}
    return _CONSTANT.sub(lambda match: f"{match[1]} = {literals[match[1]]}", template)


def _with_imports(first: str) -> dict[str, str]:
    """The source of this module of ours, and of all the others that it needs."""
    sources: dict[str, str] = {}
    queue = [first]
    for name in queue:
        file = _INSTALLED.joinpath(*name.split(".")).with_suffix(".py")
        if name in sources or not name.startswith(("optimizer.", "sandbox.")) or not file.is_file():
            continue
        sources[name] = _source(file)
        for node in ast.walk(ast.parse(sources[name])):
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                queue += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return sources


def _source(path: Path) -> str:
    with tokenize.open(path) as file:
        return file.read()


def _literal(value: object) -> str:
    """A text keeps its lines, and no content can end it early."""
    if isinstance(value, list) and value:
        return "[\n{}]".format("".join(f"    {item!r},\n" for item in value))
    if not isinstance(value, str) or "\n" not in value:
        return repr(value)
    escaped = re.sub(r"[^\n -~]|\\", lambda match: repr(match[0])[1:-1], value)
    return "'''\\\n{}'''".format(re.sub("'(?='|$)", r"\\'", escaped))
