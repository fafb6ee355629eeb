"""Runs a project's code where it can do no harm, and hands back plain bytes."""

from sandbox.box import Sandbox, Version, open_sandbox
from sandbox.errors import BadInterpreter, Cancelled, LoadFailed, SandboxError
from sandbox.probing import Probe, probe
from sandbox.types import End, JobResult, Options

__all__ = [
    "BadInterpreter",
    "Cancelled",
    "End",
    "JobResult",
    "LoadFailed",
    "Options",
    "Probe",
    "Sandbox",
    "SandboxError",
    "Version",
    "open_sandbox",
    "probe",
]
