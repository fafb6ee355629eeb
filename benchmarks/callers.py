"""Which of a package's tests call which of its functions."""

import json
from pathlib import Path

from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.source.types import Change, Project
from sandbox import Options
from sandbox.guest.protocol.commands import OUTPUT, Written

_PLUGIN = b"""
import collections, json, os, sys, pytest
callers = collections.defaultdict(list)

@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    called = set()
    sys.settrace(lambda f, *_: called.add((f.f_code.co_filename, f.f_code.co_firstlineno)))
    try:
        result = yield
    finally:
        sys.settrace(None)
    for file, line in called:
        callers[f"{os.path.relpath(file)}:{line}"].append(item.nodeid)
    return result

def pytest_unconfigure():
    print("\\n" + json.dumps({k: v for k, v in callers.items() if not k.startswith("..")}))
"""


def callers_in(root: Path, tests: str, options: Options) -> dict[str, list[str]]:
    """The passing tests, by "file:first line". The answer is kept beside the package."""
    saved = root.with_name(f"tests-of-{root.name}.json")
    if not saved.exists():
        with Pool(root, options, 1) as pool:
            command = Command(Project(root, (".", "src")), f"pytest -q -p callers {tests}", root)
            ran = command.execute(pool, Change({"callers.py": _PLUGIN}), keep=True)
        printed = next(each.data or b"" for each in ran.found(Written) if each.path == OUTPUT)
        saved.write_bytes(printed.splitlines()[-1])
    return dict(json.loads(saved.read_bytes()))
