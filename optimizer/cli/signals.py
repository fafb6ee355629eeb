"""Makes every request to stop behave as Ctrl-C does, and sees that none is lost."""

import signal
import sys
import threading
import time
from types import FrameType

# `timeout` and some editors signal both the process and its group. The second signal must not
# break into the clean-up that the first began.
CLEAN_UP_SECONDS = 2.0
RESEND_SECONDS = 0.02


def interrupt_on_signals() -> None:
    last = -CLEAN_UP_SECONDS
    report_unraisable = sys.unraisablehook

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal last
        if time.monotonic() - last >= CLEAN_UP_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    def resend(unraisable: "sys.UnraisableHookArgs") -> None:
        # Python drops an exception that is raised in a finaliser or in a callback of the garbage
        # collector, and Hypothesis has such a callback.
        nonlocal last
        if unraisable.exc_type is KeyboardInterrupt:
            last = -CLEAN_UP_SECONDS
            threading.Timer(RESEND_SECONDS, _signal_main_thread).start()
        else:
            report_unraisable(unraisable)

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    sys.unraisablehook = resend


def _signal_main_thread() -> None:
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        # Only a signal to that very thread ends its wait for the sandbox or the model.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
