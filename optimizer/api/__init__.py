"""The jobs of the `optimize` command, for Python callers. The commands are built on these.

A job reports to `on_event` as it goes, and raises `OptimizeError` where it cannot be done.
"""

from optimizer.api.application import Applied, apply
from optimizer.api.diagnosis import Diagnosis, doctor
from optimizer.api.fixing import fix
from optimizer.api.optimization import Optimizer, optimize
from optimizer.api.profiling import hottest, profile
from optimizer.api.review import verify_buffer, verify_since
from optimizer.api.scanning import ScanOptions, scan
from optimizer.api.settings import Settings
from optimizer.api.verification import verify
from optimizer.api.workspace import Workspace
from optimizer.errors import BadInput, OptimizeError, Unavailable
from optimizer.events import Event, Fixed, Optimization, Review, Verification
from optimizer.scan.types import Finding, Scan

__all__ = [
    "Applied",
    "BadInput",
    "Diagnosis",
    "Event",
    "Finding",
    "Fixed",
    "Optimization",
    "OptimizeError",
    "Optimizer",
    "Review",
    "Scan",
    "ScanOptions",
    "Settings",
    "Unavailable",
    "Verification",
    "Workspace",
    "apply",
    "doctor",
    "fix",
    "hottest",
    "optimize",
    "profile",
    "scan",
    "verify",
    "verify_buffer",
    "verify_since",
]
