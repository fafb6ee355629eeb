import subprocess
from collections.abc import Callable
from pathlib import Path
from textwrap import dedent

import pytest

from optimizer.source.change.patch import make_patch
from optimizer.source.target import find_target
from optimizer.source.types import BrokenRule, Patch


@pytest.fixture
def write(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., Path]:
    """Writes a file under a fresh working directory. Text is dedented, and bytes are exact."""
    monkeypatch.chdir(tmp_path)

    def write(name: str, content: str | bytes = "") -> Path:
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        exact = content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode()
        path.write_bytes(exact)
        return path

    return write


@pytest.fixture
def attempt(write):
    def attempt(module, candidate, name="f", *, lenient=False, file="m.py"):
        write(file, module)
        return make_patch(find_target(f"{file}::{name}"), dedent(candidate), lenient=lenient)

    return attempt


@pytest.fixture
def patched(attempt):
    def patched(*args, **options) -> Patch:
        result = attempt(*args, **options)
        assert isinstance(result, Patch), result
        return result

    return patched


@pytest.fixture
def refused(attempt):
    def refused(*args, **options) -> str:
        result = attempt(*args, **options)
        assert isinstance(result, BrokenRule), result.text
        return result.reason

    return refused


@pytest.fixture
def git(write):
    def git(*arguments: str, stdin: bytes = b"") -> None:
        identity = ["-c", "user.name=T", "-c", "user.email=t@example.invalid"]
        plain = ["-c", "commit.gpgsign=false", "-c", "core.autocrlf=false"]
        subprocess.run(
            ["git", *identity, *plain, *arguments], input=stdin, check=True, capture_output=True
        )

    git("init", "-b", "main")
    return git
