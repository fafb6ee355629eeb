"""Run `optimize` on every fixture with the default budget, and write reports/fixtures.json.

python benchmarks/fixtures.py [--model NAME] [--api-base URL] [--seed N] [--output FILE]
"""

import argparse
import ast
import json
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
COMMAND = Path(sysconfig.get_path("scripts")) / "optimize"


def targets() -> list[str]:
    """A fixture is a file that ends with its slow function."""
    return [
        f"fixtures/{path.name}::{function.name}"
        for path in sorted((ROOT / "fixtures").glob("*.py"))
        if isinstance(function := ast.parse(path.read_bytes()).body[-1], ast.FunctionDef)
    ]


def run(target: str, options: list[str]) -> dict[str, Any]:
    started = time.monotonic()
    command = [str(COMMAND), target, "--json", *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    seconds = round(time.monotonic() - started, 1)
    result: dict[str, Any] = json.loads(done.stdout) if done.stdout else {"error": done.stderr}
    if "error" in result:
        sys.exit(f"{target} failed: {result['error']}")
    speedup, usage = result["speedup"], result["usage"]
    return {
        "target": target,
        "model": result["model"],
        "sandbox": result["sandbox"],
        "outcome": result["outcome"],
        "speedup": speedup
        and {key: round(speedup[key], 2) for key in ("estimate", "low", "high")}
        | {key: speedup[key] for key in ("workload", "description")},
        "rounds": [f"{each['move']}: {each['verdict']}" for each in result["candidates"]],
        "stop": result["stop"]["rule"],
        "calls": usage["calls"],
        "input_tokens": usage["input_tokens"],
        "output_tokens": usage["output_tokens"],
        "model_seconds": round(usage["seconds"], 1),
        "seconds": seconds,
        "diff": result["diff"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Run optimize on every fixture.")
    parser.add_argument("--model", help="default: the embedded one")
    parser.add_argument("--api-base")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--report-dir", help="keep the run records here")
    parser.add_argument("--output", type=Path, default=ROOT / "reports" / "fixtures.json")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        flags = {
            "--model": arguments.model,
            "--api-base": arguments.api_base,
            "--seed": arguments.seed,
            "--report-dir": arguments.report_dir or scratch,
        }
        options = [f"{flag}={value}" for flag, value in flags.items() if value]
        for target in targets():
            rows.append(row := run(target, options))
            print(f"{target}: {row['outcome']} in {row['seconds']} s {row['rounds']}", flush=True)
    # The embedded model has its final name only once it is loaded, which not every run needs.
    names = sorted({row["model"] for row in rows if row["calls"]})
    report = {
        "model": ", ".join(Path(name).name if Path(name).is_absolute() else name for name in names),
        "seed": int(arguments.seed),
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "improved": sum(row["outcome"] == "improved" for row in rows),
        "of": len(rows),
        "fixtures": [{key: row[key] for key in row if key != "model"} for row in rows],
    }
    arguments.output.write_text(json.dumps(report, indent=1) + "\n")
    print(f"{report['improved']} of {report['of']} improved")


if __name__ == "__main__":
    main()
