import pytest

from tests.cli.project import ORIGINAL
from tests.servers.project import repository


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The project of the server that a module's tests share."""
    with repository(tmp_path_factory.mktemp("project")) as project:
        yield project


@pytest.fixture
def project(shared):
    yield shared
    shared.source.write_text(ORIGINAL)


@pytest.fixture
def own_project(tmp_path):
    with repository(tmp_path) as project:
        yield project
