"""The engines, and the choice between them."""

import sys

from sandbox.engines.base import Engine
from sandbox.errors import BadInterpreter
from sandbox.staging.interpreter import Interpreter
from sandbox.staging.stage import Stage
from sandbox.types import Options


def to_try(options: Options) -> list[str]:
    if options.engine not in ("auto", "docker", "local", "none"):
        raise BadInterpreter(
            f"there is no sandbox called {options.engine!r}", "Use auto, docker, local or none."
        )
    if options.image and options.engine in ("local", "none"):
        raise BadInterpreter(
            f"the {options.engine} sandbox cannot run an image",
            "Use --sandbox docker, or leave out --image.",
        )
    for name, value in options.env.items():
        if not name or "=" in name or "\0" in name + value:
            raise BadInterpreter(f"{name!r} cannot be set in the sandbox", "Use --env NAME=VALUE.")
    if options.engine != "auto":
        return [options.engine]
    return ["docker"] if options.image or sys.platform == "win32" else ["docker", "local"]


def create(name: str, stage: Stage, interpreter: Interpreter, options: Options) -> Engine:
    """Raises SandboxError where this machine lacks the engine."""
    if name == "docker":
        from sandbox.engines.container import DockerEngine

        return DockerEngine(stage, interpreter, options.image)

    from sandbox.engines.process import LocalEngine, UnconfinedEngine

    return (LocalEngine if name == "local" else UnconfinedEngine)(stage, interpreter)
