"""The obvious judge: a fresh container for each candidate, running pytest on both versions."""

import sys
import tempfile
from pathlib import Path

import docker
from docker.types import Mount

from sandbox.engines import base, images

_PATIENCE = 120
_ONLY_WHAT_IT_NEEDS = ["--disable-plugin-autoload", "-pno:cacheprovider", "-pbenchmark"]
_TESTS = """
import copy, typing
from hypothesis import HealthCheck, given, settings, strategies as st
import original, candidate

hints = typing.get_type_hints(original.{name})
del hints["return"]

@settings(max_examples=1000, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.tuples(*map(st.from_type, hints.values())))
def test_same(arguments):
    assert original.{name}(*copy.deepcopy(arguments)) == candidate.{name}(*arguments)

def test_original(benchmark):
    benchmark(original.{name}, {timed})

def test_candidate(benchmark):
    benchmark(candidate.{name}, {timed})
"""


def passes(original: str, candidate: str, name: str, timed: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        tests = _TESTS.format(name=name, timed=timed)
        for file, text in {"original": original, "candidate": candidate, "test_it": tests}.items():
            Path(folder, f"{file}.py").write_text(text, encoding="utf-8")
        code, output = _pytest(folder)
    if code not in (0, 1) or "Rounds" not in output:
        raise RuntimeError(output[-2000:])
    return code == 0


def _pytest(folder: str) -> tuple[int, str]:
    """The container is locked down as the judge's is, so that both pay the same for that."""
    shown = {*base.system_paths(), sys.base_prefix, sys.prefix}
    sources = {"/job": folder} | {path: path for path in shown}
    client = docker.from_env()
    container = client.containers.create(
        images.empty(client.api),
        [sys.executable, "-m", "pytest", "-q", *_ONLY_WHAT_IT_NEEDS],
        mounts=[Mount(*ends, type="bind", read_only=True) for ends in sorted(sources.items())],
        tmpfs={"/scratch": "size=100m,mode=1777"},
        environment={"TMPDIR": "/scratch", "HYPOTHESIS_STORAGE_DIRECTORY": "/scratch/hypothesis"},
        working_dir="/job",
        user="65534:65534",
        network_disabled=True,
        network_mode="none",
        ipc_mode="none",
        read_only=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        mem_limit="2g",
        pids_limit=base.MAX_PROCESSES,
    )
    try:
        container.start()
        return container.wait(timeout=_PATIENCE)["StatusCode"], container.logs().decode()
    finally:
        container.remove(force=True)
