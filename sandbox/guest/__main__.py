"""The guest's entry point, run as a script: `python -S -B __main__.py SETTINGS [VERSION]`.

Each stage returns only in the fork that it made, so a job starts on a stack two frames deep.
"""

import sys

if __name__ == "__main__":
    # The script's own folder comes first on the path, where its modules would hide the user's.
    del sys.path[0]

    import gc

    # The guest's own modules make no garbage, and a version's collections need not visit them.
    gc.disable()

    import importlib
    import json
    import os

    folder = os.path.dirname(os.path.abspath(__file__))
    package = os.path.basename(folder)
    sys.path.insert(0, os.path.dirname(folder))
    importlib.import_module(package)
    del sys.path[0]

    importlib.import_module(package + ".load.packages").import_jobs()
    server = importlib.import_module(package + ".process.server")
    codec = importlib.import_module(package + ".protocol.codec")
    forks = importlib.import_module(package + ".process.forks")

    gc.freeze()
    gc.enable()

    settings = codec.trust(sys.argv[1].encode())
    if len(sys.argv) > 2:
        pipes = forks.Pipes(*json.loads(sys.argv[2]))
    else:
        pipes = server.supervise(settings)
    context, memory = forks.serve_version(settings, pipes)
    forks.run_job(settings, pipes, context, memory)
