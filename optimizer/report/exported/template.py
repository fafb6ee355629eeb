"""Checks that a rewritten function still behaves like its original, and times the two.

    pip install pytest hypothesis pytest-benchmark
    pytest test_equivalence.py

It tests the function that the project holds. While that file is still the original, it tests
REWRITE instead. It runs the project's code, the rewrite included, with no sandbox.
It needs Python 3.11 or later.
"""

import functools
import importlib.abc
import json
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from hypothesis import HealthCheck, Phase, event, given, settings
from hypothesis import strategies as st

PATH: str = ""
MODULE: str = ""
FUNCTION: str = ""
ROOT_FROM_HERE: str = ""
RUN_FROM_ROOT: str = ""
IMPORT_ROOTS: list[str] = []

HERE = Path(__file__).resolve()
PLACES = [HERE.parent / ROOT_FROM_HERE, *HERE.parents, Path.cwd(), *Path.cwd().parents]
if not (FOUND := [place for place in PLACES if (place / PATH).is_file()]):
    raise FileNotFoundError(f"Cannot find {PATH}. Run this file from inside its project.")
ROOT = FOUND[0].resolve()


def private(name: str) -> Any:
    """What holds a credential or recorded data is kept out of this file."""
    for folder in (HERE.parent, ROOT / RUN_FROM_ROOT):
        if (folder / "private.json").is_file():
            return json.loads((folder / "private.json").read_bytes())[name]
    raise FileNotFoundError(f"{name} is in the run's private.json. Put that beside this file.")


ASSUME: list[str] = []
ALLOW: list[str] = []
FLOAT_TOLERANCE: float = 0.0

ORIGINAL: str = ""
REWRITE: str = ""

# Each is Python in the module's namespace, and its last statement is what is compared.
COUNTEREXAMPLES: list[str] = []

# Of processor time. A generated input on which the original takes longer is dropped.
QUICK_SECONDS = 0.1


@functools.cache
def comparison() -> Any:
    sys.meta_path.append(Carried())
    from optimizer.report.exported.comparison import Comparison
    from optimizer.report.exported.versions import BothVersions

    versions = BothVersions(ROOT, IMPORT_ROOTS, PATH, MODULE, ORIGINAL, REWRITE)
    return Comparison(versions, CALLS, ASSUME, ALLOW, FLOAT_TOLERANCE, HERE)


def test_the_inputs_of_the_run() -> None:
    compared = [call for call in CALLS if comparison().check(call)]
    assert compared, "No call could be compared: the original fails, or differs between two runs."


if COUNTEREXAMPLES:

    @pytest.mark.parametrize("number", range(len(COUNTEREXAMPLES)))
    def test_a_counterexample_to_a_rejected_rewrite(number: int) -> None:
        # The run has already found these to be in the domain, and some are several calls.
        if not comparison().check(COUNTEREXAMPLES[number], assumed=True):
            pytest.skip("the original does not give one outcome on it here")


@settings(
    max_examples=300,
    deadline=None,
    database=None,
    # Explaining a failure traces every line, which can take minutes.
    phases=[Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
)
@given(call=st.deferred(lambda: comparison().new_calls()))
def test_equivalence(call: str) -> None:
    event("compared" if comparison().check(call, QUICK_SECONDS) else "outside the domain")


@pytest.mark.parametrize("name", ["original", "rewrite"])
def test_speed(request: pytest.FixtureRequest, name: str) -> None:
    if not request.config.pluginmanager.hasplugin("benchmark"):
        pytest.skip("needs pytest-benchmark")
    benchmark = request.getfixturevalue("benchmark")
    benchmark.group = FUNCTION
    call = TIMED or comparison().slowest_call
    comparison().time(name, call, benchmark)
    comparison().check(call)


@pytest.fixture(autouse=True, scope="module")
def scratch_folder(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """What a call writes to a relative path lands here."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("calls"))
        yield


class Carried(importlib.abc.Loader):
    """Imports the modules at the end of this file."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if any(f"{each}.".startswith(f"{name}.") for each in CARRIED):
            return ModuleSpec(name, self, is_package=name not in CARRIED)
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(CARRIED.get(module.__name__, ""), module.__name__, "exec"), vars(module))


CALLS: list[str] = []
TIMED: str = ""

# The comparison, as the version of `optimize` that wrote this file has it.
CARRIED: dict[str, str] = {}
