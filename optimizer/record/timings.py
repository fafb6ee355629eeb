"""A candidate's samples, in the format that `pytest-benchmark compare` reads."""

from collections.abc import Sequence
from typing import Any

from pytest_benchmark.stats import Stats

from optimizer.timing.figures import Speedup


def benchmark_document(target: str, timings: Sequence[Speedup]) -> dict[str, Any]:
    return {
        "benchmarks": [
            _benchmark(target, timing, version, samples)
            for timing in timings
            for version, samples in (
                ("original", timing.original_samples),
                ("candidate", timing.candidate_samples),
            )
            if samples
        ]
    }


def _benchmark(
    target: str, timing: Speedup, version: str, samples: Sequence[float]
) -> dict[str, Any]:
    stats: Any = Stats()  # type: ignore[no-untyped-call]
    for sample in samples:
        stats.update(sample)
    param = f"{timing.workload}-{timing.size}"
    return {
        "name": f"{version}[{param}]",
        "fullname": f"{target}::{version}[{param}]",
        "group": f"{timing.workload}: {timing.description}",
        "param": param,
        "params": {"workload": timing.workload, "size": timing.size},
        "stats": {**stats.as_dict(), "iterations": 1, "data": list(samples)},
    }
