"""Prints the table of costs in docs/sandbox.md: `python -m tests.sandbox.costs`."""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sandbox import Options, open_sandbox
from tests.sandbox.driving import load, run, write

ENGINES = ("docker", "local", "none")
REPEATS = 7


def measure(root: Path, engine: str) -> dict[str, float]:
    samples = defaultdict(list)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        samples[name].append(time.perf_counter() - began)

    for _ in range(REPEATS):
        with timed("start"):
            box = open_sandbox(root, Options(engine))
            assert box.name == engine
        with timed("load a small module"):
            version = load(box)
        with timed("the same under another hash seed"):
            load(box, hash_seed=1)
        for _ in range(50):
            with timed("an empty job"):
                run(version, "0")
        with timed("a job of 20 MB"):
            version.run({"code": "0", "pad": "x" * 20_000_000}, stall=60)
        with timed("a job that emits 5,000 items"):
            run(version, "[*map(job_local('emit'), [bytes(200)] * 5000)] and 0")
        with timed("close"):
            box.close()
    return {name: statistics.median(times) for name, times in samples.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        columns = [measure(write(Path(folder), {"m.py": ""}), engine) for engine in ENGINES]
    print("| median, ms |", " | ".join(ENGINES), "|\n| --- | --- | --- | --- |")
    for name in columns[0]:
        print("|", name, "|", " | ".join(f"{column[name] * 1000:.1f}" for column in columns), "|")
