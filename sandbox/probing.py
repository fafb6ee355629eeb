"""Which engines work on this machine, found by starting each one."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from sandbox.box import open_sandbox
from sandbox.errors import SandboxError
from sandbox.staging.environments import environment_of
from sandbox.types import Options


@dataclass(frozen=True)
class Probe:
    engine: str
    works: bool
    detail: str
    fix: str


def probe(options: Options) -> list[Probe]:
    """Try the two confining engines, and `none` if that was asked for."""
    python = options.python or environment_of(Path.cwd())
    names = ["docker", "local", *(["none"] if options.engine == "none" else [])]
    images = {"docker": options.image}
    return [
        _try(replace(options, engine=name, python=python, image=images.get(name))) for name in names
    ]


def _try(options: Options) -> Probe:
    with tempfile.TemporaryDirectory() as empty, open_sandbox(Path(empty), options) as sandbox:
        try:
            detail = "; ".join((f"runs Python {sandbox.python_version}", *sandbox.notes))
        except SandboxError as error:
            return Probe(options.engine, False, error.message, error.hint)
        return Probe(options.engine, True, detail, "")
