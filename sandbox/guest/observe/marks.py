"""What marked code calls as it runs. The host writes those calls into a copy of the source.

A mark is a number. A statement has one. A condition has two: its own where it holds, and the next
where it does not.
"""

from __future__ import annotations

import builtins

# The marks that were passed since it was last emptied. It is never replaced.
passed: set[int] = set()


def install() -> None:
    """Call before marked code is imported."""
    vars(builtins).update(__ran__=passed.add)


def take() -> set[int]:
    found = set(passed)
    passed.clear()
    return found
