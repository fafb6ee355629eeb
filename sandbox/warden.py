"""A script that outlives the host just long enough to clear up after it, even after SIGKILL.

It reads what to remove from standard input, a JSON line each, and acts when that closes. A host
that cleared up by itself kills it first.
"""

import json
import os
import shutil
import sys
import time
from contextlib import suppress

# The engine may still be creating a container that the host asked for just before it died.
_ATTEMPTS, _PAUSE = 4, 0.5


def remove_folder(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.exists(folder):
        for parent, children, _ in os.walk(folder):
            for child in (os.path.join(parent, name) for name in children):
                if not os.path.islink(child):
                    with suppress(OSError):
                        os.chmod(child, 0o700)
        shutil.rmtree(folder, ignore_errors=True)


def _remove_containers(names: list[str]) -> None:
    import docker

    for _ in range(_ATTEMPTS):
        for name in names:
            with suppress(docker.errors.DockerException, OSError):
                docker.from_env().api.remove_container(name, v=True, force=True)
        time.sleep(_PAUSE)


def _main() -> None:
    orders = [json.loads(line) for line in sys.stdin if line.endswith("\n")]
    remove_folder(sys.argv[1])
    if orders:
        sys.path[:] = orders[-1]["import_path"]
        _remove_containers([order["container"] for order in orders])
        # Mounting a folder can bring it back.
        remove_folder(sys.argv[1])


if __name__ == "__main__":
    _main()
