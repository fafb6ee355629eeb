"""A script that outlives the host just long enough to clear up after it, even after SIGKILL.

Its arguments are the stage and an import path. It reads the names of containers from standard
input, and acts when that closes. A host that cleared up by itself kills it first.
"""

import sys
import time

# The engine may still be creating a container that the host asked for just before it died.
_ATTEMPTS, _PAUSE = 3, 0.5


def _main() -> None:
    containers = sys.stdin.read().split()
    # Imports wait until now, since on most runs this line is never reached.
    sys.path[:] = sys.argv[2:]
    from pathlib import Path

    from sandbox.staging.stage import remove_folder

    remove_folder(Path(sys.argv[1]))
    if containers:
        from sandbox.engines.container import remove_containers

        for attempt in range(_ATTEMPTS):
            time.sleep(_PAUSE if attempt else 0)
            remove_containers(containers)


if __name__ == "__main__":
    _main()
