from collections.abc import Iterator

import pytest

from tests.scripted_server import ScriptedServer, serve


@pytest.fixture
def model_server() -> Iterator[ScriptedServer]:
    with serve() as server:
        yield server
