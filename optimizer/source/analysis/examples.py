"""A script of the examples in a project's docs, which stands in for the tests that it lacks."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import decode_source

from optimizer.source.analysis.calls import shown_code
from optimizer.source.project.ownership import is_test
from optimizer.source.project.roots import documents, module_of, sources
from optimizer.source.types import Change, Project

EXAMPLES_SCRIPT = "documented_examples.py"
_MOST_STATEMENTS = 1500
# An example that serves, waits or asks may never end.
_ENDLESS = re.compile(r"\bwhile\b|\b(run\w*|serve\w*|sleep|input|mainloop|breakpoint)\(")
_DRIVER = """\
import importlib, sys
for modules, statements in {!a}:
    names = {{}}
    for module in modules:
        try:
            names.update(vars(importlib.import_module(module)))
            names.setdefault(module, sys.modules[module])
        except Exception:
            pass
    for statement in statements:
        try:
            exec(statement, names)
        except (Exception, SystemExit):
            pass
"""


def examples_script(project: Project) -> Change:
    """It has no file where the docs have no example. One that fails does not stop the others."""
    groups, count = [], 0
    for modules, text in _texts(project):
        statements = [
            each for each in map(ast.unparse, shown_code(text)) if not _ENDLESS.search(each)
        ]
        if statements and count < _MOST_STATEMENTS:
            groups.append((modules, statements[:_MOST_STATEMENTS]))
            count += len(statements)
    has_a_call = any("(" in each for _, statements in groups for each in statements)
    return Change({EXAMPLES_SCRIPT: _DRIVER.format(groups).encode()} if has_a_call else {})


def _texts(project: Project) -> Iterator[tuple[list[str], str]]:
    """Each with the modules whose names it may take for granted."""
    files = {
        path.relative_to(project.root).as_posix(): text for path, text in sources(project.root)
    }
    modules = {path: module_of(project, path) for path in files if not is_test(path)}
    # Importing any other file may run a script.
    packages = sorted(name for path, name in modules.items() if path.endswith("__init__.py"))
    for page in documents(project.root):
        yield [name for name in packages if "." not in name], page.decode(errors="replace")
    for path, module in modules.items():
        if b">>>" in files[path]:
            with suppress(SyntaxError, UnicodeError):
                lines = decode_source(files[path]).replace('"""', "\n").split("\n")
                yield (
                    [module],
                    "\n".join(line for line in lines if re.match(r"\s*(>>>|\.\.\.)", line)),
                )
