"""The Docker SDK, and reaching an engine through it."""

import importlib
import sys
import warnings
from types import ModuleType
from typing import Any

from sandbox.errors import SandboxError


def _from_paramiko(name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(importlib.import_module("paramiko"), name)


# The SDK imports paramiko at once, which takes as long as the rest of it. Only ssh:// needs that.
_deferred = ModuleType("paramiko")
vars(_deferred)["__getattr__"] = _from_paramiko
sys.modules.setdefault("paramiko", _deferred)
try:
    import docker
    from docker.errors import APIError, DockerException, ImageNotFound, NotFound
    from docker.types import Mount
finally:
    if sys.modules["paramiko"] is _deferred:
        del sys.modules["paramiko"]

__all__ = ["APIError", "DockerException", "ImageNotFound", "Mount", "NotFound"]

# A store of credentials that is missing is dealt with where an image is pulled.
warnings.filterwarnings("ignore", module=r"docker\.credentials")

# An engine that takes longer to say its version is of no use.
_GREETING_PATIENCE = 5


def failures() -> tuple[type[Exception], ...]:
    """What a call to the engine can raise."""
    paramiko = sys.modules.get("paramiko")
    return (DockerException, OSError, *([paramiko.SSHException, EOFError] if paramiko else []))


def connect() -> tuple[Any, dict[str, Any]]:
    """The SDK's client, and what the engine says of itself."""
    try:
        api = docker.from_env(timeout=_GREETING_PATIENCE).api
        return api, api.info()
    except failures() as error:
        if type(error).__module__.startswith("paramiko"):
            raise SandboxError(
                f"no Docker engine answers over SSH: {error}",
                "Check that `ssh` reaches that machine without asking anything.",
            ) from error
        if "Permission denied" in str(error):
            raise SandboxError(
                "you may not use Docker's socket",
                "Add yourself to the docker group and log in again.",
            ) from error
        raise SandboxError(
            "no Docker engine answers", "Start Docker, or set DOCKER_HOST."
        ) from error


def reason(error: BaseException) -> str:
    return str(error.explanation if isinstance(error, APIError) else error)
