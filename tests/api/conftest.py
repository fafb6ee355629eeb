import pytest

from tests.api.recording import FILES, write


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A project whose function has a helper, a constant and data files."""
    root = tmp_path / "shop"
    root.mkdir()
    monkeypatch.chdir(root)
    for name, text in FILES.items():
        write(name, text)
    return root
