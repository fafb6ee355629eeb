"""Runs the real command, and keeps each benchmark's entry in reports/scan.json."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
SEEDED = ROOT / "benchmarks" / "seeded"
OURS = (str(Path(sys.executable).with_name("optimize")),)
_REPORT = ROOT / "reports" / "scan.json"


@dataclass
class Scanning:
    """One `optimize scan`, from its start."""

    folder: Path
    arguments: Sequence[str | Path]
    program: Sequence[str] = OURS
    result: dict[str, Any] = field(default_factory=dict)
    first_measured: float | None = None  # seconds
    seconds: float = 0.0
    megabytes: int = 0  # the peak of the tool's own process

    def steps(self) -> Iterator[subprocess.Popen[bytes]]:
        """Yields as each function has had its turn."""
        command = [*self.program, "scan", "--events", *self.arguments]
        began = time.perf_counter()
        with subprocess.Popen(
            command, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as process:
            for event in map(json.loads, process.stdout or ()):
                self.result = event.get("result", {})
                if event["event"] == "examined":
                    if not event["obstacle"] and self.first_measured is None:
                        self.first_measured = round(time.perf_counter() - began, 1)
                    yield process
            self.megabytes = os.wait4(process.pid, 0)[2].ru_maxrss // 1024
        self.seconds = round(time.perf_counter() - began, 1)

    def finished(self) -> "Scanning":
        for _ in self.steps():
            pass
        if not self.result:
            sys.exit(f"The scan of {self.folder} gave no result.")
        return self

    @property
    def found(self) -> set[tuple[str, str, int]]:
        return {(each["target"], each["kind"], each["line"]) for each in self.result["findings"]}


def store(name: str, found: object) -> None:
    report = json.loads(_REPORT.read_bytes()) | {name: found}
    _REPORT.write_text(json.dumps(report, indent=1) + "\n")
