from pathlib import Path

import pytest

from tests.sandbox.driving import require, write


@pytest.fixture(scope="module", params=["docker", "local"])
def confining_engine(request: pytest.FixtureRequest) -> str:
    return require(request.param)


@pytest.fixture(scope="module", params=["docker", "local", "none"])
def any_engine(request: pytest.FixtureRequest) -> str:
    return require(request.param)


@pytest.fixture
def small_project(tmp_path: Path) -> Path:
    return write(tmp_path / "project", {"m.py": "def f():\n    return 1\n"})
