"""The project's test files that are likely to call a target, found by their text."""

import re
from fnmatch import fnmatch
from pathlib import Path

from optimizer.source.analysis.names import top_level
from optimizer.source.project.roots import imports_in, sources
from optimizer.source.types import Target

_TEST_FILES = ("test_*.py", "*_test.py", "tests.py")
_MOST_FILES = 12


def likely_tests(target: Target) -> list[Path]:
    """Those that import the target's package or lie in it, the likeliest first."""
    package, root = top_level(target.module), target.project.root
    # From the function's own name outwards, to its class and then its module's parts.
    own = [name for name in reversed(target.qualname.split(".")) if not name.endswith("__")]
    names = [*own, *reversed(target.module.split(".")[1:])]
    words = [re.compile(rb"\b%s\b" % name.encode()) for name in names]
    ranks = {}
    for path, source in sources(root):
        if not any(fnmatch(path.name, pattern) for pattern in _TEST_FILES):
            continue
        imported = {top_level(name) for name in imports_in(source)}
        if package in imported or package in path.relative_to(root).parts[:-1]:
            mentions = [len(word.findall(source)) for word in words]
            beside = path.stem.replace("test", "").strip("_") == target.path.stem.strip("_")
            ranks[path] = (beside and any(mentions), mentions, beside, len(source))
    ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
    if not target.qualname.endswith("__") and any(ranks[path][1][0] for path in ranked):
        # Some call it by name. Tests of its class or module may reach it too, and others seldom do.
        ranked = [path for path in ranked if any(ranks[path][1][: len(own) + 1])]
    return ranked[:_MOST_FILES]
