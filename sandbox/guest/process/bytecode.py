"""A cache of compiled modules, for source that has no `.pyc` and nowhere to write one.

Only the supervisor fills it, from files that it reads itself. A version merely names what it had
to compile, so it cannot plant code in a later one.
"""

from __future__ import annotations

import marshal
import os
import warnings
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from typing import Any

Cache = dict[str, tuple[bytes, bytes]]

# Larger files are generated tables, and would make every fork slower.
_LARGEST_SOURCE = 2 << 20


def fill(cache: Cache, paths: list[str]) -> None:
    for path in paths:
        with suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError):
            if path in cache or not os.path.isfile(path):
                continue
            with open(path, "rb") as file:
                source = file.read(_LARGEST_SOURCE)
            with warnings.catch_warnings(record=True) as raised:
                warnings.simplefilter("always")
                code = compile(source, path, "exec", dont_inherit=True)
            # A module that warns when compiled must do so in every version alike.
            if not raised and len(source) < _LARGEST_SOURCE:
                cache[path] = source, marshal.dumps(code)


def serve(cache: Cache) -> list[str]:
    """Make imports use the cache. The list returned grows by each path that it lacked."""
    missed: list[str] = []
    compile_source = SourceFileLoader.source_to_code

    def source_to_code(self: Any, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(path, str) and not kwargs:
            if path not in cache:
                missed.append(path)
            elif cache[path][0] == data:
                return marshal.loads(cache[path][1])
        return compile_source(self, data, path, *args, **kwargs)

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign]
    return missed
