import socket

import pytest

from optimizer.model.hosted import model


@pytest.fixture(autouse=True)
def no_keys_and_short_pauses(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_API_BASE", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(model, "BACKOFF_SECONDS", (0.01, 0.01))


@pytest.fixture
def strays(model_server, monkeypatch):
    """Each address but the test's own server that was asked for. None is looked up or dialled."""
    asked = []
    resolve = socket.getaddrinfo

    def only_the_server(host, port, *rest, **options):
        if (host, int(port)) != model_server.server_address:
            asked.append((host, port))
            raise socket.gaierror(f"{host} is not the test's server")
        return resolve(host, port, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_the_server)
    return asked
