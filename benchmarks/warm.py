"""What a warm `optimize mcp` saves, and whether it grows. Needs Linux and an idle machine.

python -m benchmarks.warm > reports/warm.json

The loop is an agent's: edit the file, and verify it against HEAD. No two edits have the same bytes.
"""

import argparse
import asyncio
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

from benchmarks import mutations
from benchmarks.pairs import Pair
from optimizer.source.change.patch import make_patch
from optimizer.source.target import find_target

_HERE = Path(__file__).parent
_COMMAND = str(Path(sys.executable).with_name("optimize"))
# Each way of asking, with the rewrite that it judges and whether that is timed.
_CASES = {"right": ("right", True), "right, untimed": ("right", False), "wrong": ("wrong", True)}


class Repository:
    def __init__(self, root: Path, pair: Pair, rewrites: dict[str, str]) -> None:
        self.root, self._file, self._numbers = root, root / "subject.py", itertools.count()
        self._file.write_text(pair.original, encoding="utf-8")
        git = "git -c user.name=a -c user.email=a@example.com"
        subprocess.run(
            f"git init -q && git add . && {git} commit -qm a", shell=True, cwd=root, check=True
        )
        target = find_target(f"{self._file}::{pair.target}")
        self._texts = {kind: make_patch(target, rewrites[kind]).text for kind in ("right", "wrong")}

    def edit(self, kind: str) -> None:
        text = f"{self._texts[kind]}    # edit {next(self._numbers)}\n"
        self._file.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", type=int, help="Only the first so many.")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--calls", type=int, default=200, help="For memory, against a tenth of it.")
    parser.add_argument("--sandbox", default="docker")
    options = parser.parse_args()
    os.environ["OPTIMIZE_SANDBOX"] = options.sandbox
    rewrites = tomllib.loads((_HERE / "rewrites.toml").read_text(encoding="utf-8"))
    fixtures = {pair.name: pair for pair in mutations.fixtures(_HERE.parent / "fixtures")}
    names, report = list(rewrites)[: options.functions], {"sandbox": options.sandbox}
    for name in names:
        with _repository(fixtures[name], rewrites[name]) as repository:
            row = asyncio.run(_times(repository, options.repeats))
        report.setdefault("functions", {})[name] = row
        print(name, row, file=sys.stderr)
    report["warm_over_cold"] = {
        case: statistics.median(row[case]["warm_over_cold"] for row in report["functions"].values())
        for case in _CASES
    }
    with _repository(fixtures[names[0]], rewrites[names[0]]) as repository:
        report["memory"] = asyncio.run(_memory(repository, options.calls))
    json.dump(report, sys.stdout, indent=1)


@contextmanager
def _repository(pair: Pair, rewrites: dict[str, str]) -> Iterator[Repository]:
    with tempfile.TemporaryDirectory() as folder:
        yield Repository(Path(folder).resolve(), pair, rewrites)


@asynccontextmanager
async def _server(repository: Repository) -> AsyncIterator[Client]:
    arguments = ["mcp", str(repository.root), "--wait-time", "1h"]
    server = StdioServerParameters(command=_COMMAND, args=arguments, env=dict(os.environ))
    async with Client(server) as client:
        yield client


def _cold(repository: Repository, kind: str, timing: bool) -> tuple[str, float]:
    repository.edit(kind)
    command = [_COMMAND, "verify", "--since", "HEAD", "--json", *["--no-timing"] * (not timing)]
    began = time.perf_counter()
    done = subprocess.run(command, cwd=repository.root, capture_output=True, check=False)
    return json.loads(done.stdout)["verdict"], time.perf_counter() - began


async def _warm(
    client: Client, repository: Repository, kind: str, timing: bool
) -> tuple[str, float]:
    repository.edit(kind)
    began = time.perf_counter()
    result = await client.call_tool("verify", {"since": "HEAD", "timing": timing})
    return result.structured_content["verdict"], time.perf_counter() - began


async def _times(repository: Repository, repeats: int) -> dict[str, Any]:
    row = {}
    async with _server(repository) as client:
        await _warm(client, repository, "right", True)
        for name, case in _CASES.items():
            colds, warms = [], []
            for _ in range(repeats):
                colds.append(_cold(repository, *case))
                warms.append(await _warm(client, repository, *case))
            cold, warm = (statistics.median(s for _, s in runs) for runs in (colds, warms))
            row[name] = {
                "verdicts": sorted({verdict for verdict, _ in colds + warms}),
                "cold_seconds": round(cold, 2),
                "warm_seconds": round(warm, 2),
                "warm_over_cold": round(warm / cold, 3),
            }
    return row


async def _memory(repository: Repository, calls: int) -> dict[str, Any]:
    """Of the server's own process. Wrong and right edits take turns, and each tenth is timed."""
    resident = {}
    async with _server(repository) as client:
        for number in range(1, calls + 1):
            await _warm(client, repository, "wrong" if number % 2 else "right", not number % 10)
            if number in (calls // 10, calls):
                resident[number] = _resident_bytes(repository.root)
    early, late = resident.values()
    return {"bytes_after_calls": resident, "late_over_early": round(late / early, 3)}


def _resident_bytes(root: Path) -> int:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"\0mcp\0{root}\0".encode() in (process / "cmdline").read_bytes():
                return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    raise RuntimeError("The server has gone.")


if __name__ == "__main__":
    main()
