"""The embedded model's process: reads a source and then batches of requests, and answers them."""

import os
import pickle
import queue
import signal
import sys
import threading
from typing import Any

from optimizer.errors import OptimizeError


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Native code prints to standard output, so the answers move to a descriptor of their own.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()

    def send(message: object) -> None:
        answers.write(pickle.dumps(message))
        answers.flush()

    # Imported late, so that whatever they print is already redirected.
    from optimizer.model.embedded.cache import obtain
    from optimizer.model.embedded.runtime import Runtime
    from optimizer.model.types import Progress

    try:
        name, folder = obtain(inbox.get(), send)
        send(Progress("load", 0, None, f"loading {name}"))
        runtime = Runtime(folder)
    except OptimizeError as error:
        send(error)
        return
    send((name, runtime.context_tokens))
    while True:
        send(runtime.complete(inbox.get(), send))


def _listen(inbox: queue.SimpleQueue[Any]) -> None:
    try:
        with os.fdopen(sys.stdin.fileno(), "rb", closefd=False) as requests:
            while True:
                inbox.put(pickle.load(requests))
    finally:
        # The pipe closes when the parent dies, however it dies. A download must not outlive it.
        os._exit(0)


if __name__ == "__main__":
    main()
