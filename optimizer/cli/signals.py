"""Makes every request to stop behave as Ctrl-C does."""

import signal
import time
from types import FrameType

# `timeout` and some editors signal both the process and its group. The second signal must not
# break into the clean-up that the first began.
CLEAN_UP_SECONDS = 2.0


def interrupt_on_signals() -> None:
    last = -CLEAN_UP_SECONDS

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal last
        if time.monotonic() - last >= CLEAN_UP_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
