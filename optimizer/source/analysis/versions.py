"""Tells syntax that is newer than the tool's own Python from a syntax error."""

import subprocess
import sys
from itertools import count

from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

OWN_PYTHON = f"Python 3.{sys.version_info.minor}"

# Ruff's exit code where it found a fault. With a version that it does not know, it gives another.
_FOUND = 1


def newer_python_for(text: str) -> str | None:
    """The oldest version, such as "3.12", that reads code which this Python cannot."""
    for minor in count(sys.version_info.minor):
        # Syntax errors are reported whichever rule is selected, and this one is about I/O.
        options = ["--isolated", "--no-cache", "--select=E902", f"--target-version=py3{minor}"]
        command = [find_ruff_bin(), "check", *options, "-"]
        code = text.encode(errors="replace")
        status = subprocess.run(command, input=code, capture_output=True, check=False).returncode
        if status != _FOUND:
            break
    return f"3.{minor}" if status == 0 and minor > sys.version_info.minor else None
