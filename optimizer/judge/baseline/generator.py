"""Runs an input generator that a model wrote, and records its calls of the target."""

from optimizer.execution.commands import from_root
from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import OMITTED, Node
from optimizer.inputs.shapes import contains
from optimizer.judge.baseline.recording import Recording
from optimizer.judge.types import GENERATOR
from optimizer.source.types import Target
from sandbox import Sandbox

_SECONDS = 20.0
_LARGEST_CALL = 256 << 10
_FILE = "generated_inputs.py"
# The alarm ends a generator that hangs in a way that still lets the recorder report.
_DRIVER = """\
import importlib, random, signal, sys
signal.signal(signal.SIGALRM, lambda *_: sys.exit())
signal.alarm({seconds:.0f})
names = dict(vars(importlib.import_module({module!r})))
exec({code!r}, names)
for size in (1, 2, 3, 5, 8, 20, 100):
    for seed in range(200 // (size + 2)):
        try:
            names[{entry!r}](size, random.Random(f"{{size}} {{seed}}"))
        except Exception:
            pass
"""


def record_generator(target: Target, sandbox: Sandbox, code: str) -> Recording:
    """`code` defines GENERATOR(size, random), which calls the target on arguments that it makes."""
    driver = _DRIVER.format(seconds=_SECONDS / 4, module=target.module, code=code, entry=GENERATOR)
    path = target.project.root / _FILE
    return Recording(
        target,
        sandbox,
        from_root(target.project, ["python", _FILE]),
        _LARGEST_CALL,
        files={path: driver.encode()},
        seconds=_SECONDS,
    )


def within_annotations(domain: Domain, call: Node) -> bool:
    """Objects are let through, since one class has many recipes."""
    return all(
        part == OMITTED
        or parameter.source != "annotation"
        or contains(parameter.shape, "ref", "form", "callback", "any", "unknown")
        or domain.fits(parameter.shape, part)
        for parameter, part in zip(domain.parameters, call.parts, strict=True)
    )
