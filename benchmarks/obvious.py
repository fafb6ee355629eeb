"""The obvious judge: a fresh container for each candidate, running pytest on both versions."""

import subprocess
import sys
import tempfile
from pathlib import Path

import docker

from sandbox.engines import images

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
        tests = _TESTS.format(name=name, timed=timed)
        for file, text in {"original": original, "candidate": candidate, "test_it": tests}.items():
            Path(folder, f"{file}.py").write_text(text, encoding="utf-8")
        command = ["docker", "run", "--rm", "--network=none", "--cap-drop=ALL", "--workdir=/job"]
        command += ["--memory=4g", "--tmpfs=/tmp"]
        command += ["--env=HYPOTHESIS_STORAGE_DIRECTORY=/tmp/hypothesis"]
        for path in {"/usr", "/lib", "/lib64", "/etc/ld.so.cache", sys.base_prefix, sys.prefix}:
            command.append(f"--mount=type=bind,src={path},dst={path},readonly")
        command.append(f"--mount=type=bind,src={folder},dst=/job,readonly")
        command += [images.empty(docker.from_env().api), sys.executable, "-m", "pytest"]
        done = subprocess.run([*command, "-q", "-p", "no:cacheprovider"], capture_output=True)
    if done.returncode not in (0, 1) or b"Rounds" not in done.stdout:
        raise RuntimeError((done.stdout + done.stderr).decode()[-2000:])
    return done.returncode == 0
