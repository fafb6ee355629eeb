import os
from collections.abc import Iterator

import pytest

from tests.scripted_server import ScriptedServer, serve


@pytest.fixture(autouse=True, scope="session")
def _as_a_user_would() -> None:
    """A pytest that a test starts is no worker of this one, and writes none of its reports."""
    for name in [
        name for name in os.environ if name.startswith(("PYTEST_XDIST", "PYTEST_ADDOPTS"))
    ]:
        del os.environ[name]


@pytest.fixture
def model_server() -> Iterator[ScriptedServer]:
    with serve() as server:
        yield server
