"""What the scan finds and what it costs. Each part replaces its own entry in reports/scan.json.

python -m benchmarks.scan [seeded] [static] [since] [packages] [labelled]
"""

import ast
import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

from optimizer.scan.selection import select_suspects
from optimizer.source.analysis.syntax import outline
from optimizer.source.project.files import python_files

_HERE = Path(__file__).parent
_REPORT = _HERE.parent / "reports" / "scan.json"
_SCRIPTS = Path(sys.executable).parent
_PACKAGES = _HERE / "scan_packages.toml"
_ENOUGH_FINDINGS = 10
_RUNS = 5
_LINES = 100_000


def main() -> None:
    parts = {"seeded": _seeded, "static": _static, "since": _since, "packages": _packages}
    parts["labelled"] = _labelled
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "pyproject.toml").touch()
            found = parts[name](Path(folder))
        report = json.loads(_REPORT.read_bytes()) if _REPORT.exists() else {}
        _REPORT.write_text(json.dumps(report | {name: found}, indent=1) + "\n")


def _run(folder: Path, program: str, *arguments: str) -> tuple[Any, float]:
    began = time.perf_counter()
    done = subprocess.run([_SCRIPTS / program, *arguments], cwd=folder, capture_output=True)
    if done.returncode not in (0, 1, 3) or not done.stdout:
        sys.exit(done.stderr.decode())
    return done.stdout, round(time.perf_counter() - began, 2)


def _scan(folder: Path, *arguments: str) -> tuple[dict[str, Any], float]:
    output, seconds = _run(folder, "optimize", "scan", "--json", *arguments)
    return json.loads(output), seconds


def _seeded(folder: Path) -> dict[str, Any]:
    functions = {}
    for name in ("slow.py", "efficient.py"):
        text = Path(shutil.copy(_HERE / "seeded" / name, folder)).read_text()
        functions |= {f"{name}::{k}": f for k, f in outline(ast.parse(text)).functions.items()}
    kinds = {name: ast.get_docstring(f) for name, f in functions.items() if ast.get_docstring(f)}
    efficient = {name for name in functions if name.startswith("efficient.py")}

    def score(flagged: set[str]) -> dict[str, Any]:
        return {
            "slow_flagged": len(flagged & kinds.keys()),
            "efficient_flagged": sorted(flagged & efficient),
        }

    # The first run starts with no cache and fills it. The others neither read nor write it.
    runs = [_scan(folder, *["--no-cache"][:turn]) for turn in range(_RUNS)]
    second, second_seconds = _scan(folder)
    found = [{(f["target"], f["kind"], f["line"]) for f in run["findings"]} for run, _ in runs]
    lint, _ = _run(folder, "ruff", "check", "--isolated", "--select=PERF", "--output-format=json")
    linted = {
        name
        for each in json.loads(lint)
        for name, node in functions.items()
        if name.startswith(Path(each["filename"]).name)
        and node.lineno <= each["location"]["row"] <= node.end_lineno
    }
    return {
        "slow": len(kinds),
        "kinds": Counter(kinds.values()),
        "efficient": len(efficient),
        "suspects": second["suspects"],
        "runs": [
            score({each[0] for each in flagged}) | {"skipped": run["skipped"], "seconds": seconds}
            for flagged, (run, seconds) in zip(found, runs, strict=True)
        ],
        "not_in_every_run": sorted(set.union(*found) - set.intersection(*found)),
        "ruff_perf": score(linted),
        "cached_seconds": second_seconds,
        "cached_over_first": round(second_seconds / runs[0][1], 3),
    }


def _static(folder: Path) -> list[dict[str, Any]]:
    """On an even sample of the installed packages' source, copied as often as a size needs."""
    installed = Path(sysconfig.get_path("purelib"))
    packages = sorted(each for each in installed.iterdir() if (each / "__init__.py").exists())
    sample, lines = [], 0
    files = python_files(packages, Path.cwd())
    for file in Random(0).sample(files, len(files)):
        if lines < _LINES and (count := file.read_bytes().count(b"\n")) < _LINES // 20:
            sample.append(file)
            lines += count
    rows = []
    for copies in (1, 10):
        package = folder / f"project{copies}"
        package.mkdir()
        (package / "__init__.py").touch()
        parsing = selecting = 0.0
        kept = []
        # File by file, so that both sides meet the same machine.
        for place, source in enumerate(sample * copies):
            file = Path(shutil.copy(source, package / f"module{place}.py"))
            parsing += _processor_time(lambda file=file: ast.parse(file.read_bytes()))[1]
            selection, seconds = _processor_time(lambda file=file: select_suspects([file]))
            selecting += seconds
            kept += selection.tasks
        rows.append(
            {
                "lines": lines * copies,
                "suspects": len(kept),
                "parse_seconds": round(parsing, 2),
                "static_pass_seconds": round(selecting, 2),
                "over_parse": round(selecting / parsing, 2),
                "microseconds_a_line": round(selecting / lines / copies * 1e6, 2),
            }
        )
    return rows


def _processor_time(action: Callable[[], Any]) -> tuple[Any, float]:
    began = time.process_time()
    return action(), time.process_time() - began


def _since(folder: Path) -> dict[str, Any]:
    """A branch rewrites three fixtures. Each way of judging it runs cold, three times in turn."""
    rewrites = tomllib.loads((_HERE / "rewrites.toml").read_text(encoding="utf-8"))
    names = list(rewrites)[:3]
    for file in (_HERE.parent / "fixtures").glob("*.py"):
        shutil.copy(file, folder)
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    for command in (("init", "-q"), ("add", "."), ("commit", "-q", "-m", "base")):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True)
    totals: Counter[str] = Counter()
    for _ in range(3):
        for name in names:
            [function] = outline(ast.parse(rewrites[name]["right"])).functions
            (folder / "rewrite.txt").write_text(rewrites[name]["right"])
            verify = ("verify", f"{name}.py::{function}", "--candidate", "rewrite.txt", "--apply")
            totals["three_verify_runs"] += _run(folder, "optimize", *verify)[1]
        scanned, seconds = _scan(folder, "--since", "HEAD", "--no-cache")
        totals["scan_since"] += seconds
        verdicts, seconds = _run(folder, "optimize", "verify", "--since", "HEAD", "--json")
        totals["verify_since"] += seconds
        if scanned["measured"] != len(names) or json.loads(verdicts)["unjudged"]:
            sys.exit(f"The branch was not judged whole: {scanned}")
        subprocess.run(["git", "checkout", "-q", "."], cwd=folder, check=True)
    return {f"{name}_seconds": round(total / 3, 2) for name, total in totals.items()}


def _packages(folder: Path) -> dict[str, Any]:
    """Takes the listed packages in turn, until there are enough findings."""
    rows: dict[str, Any] = {}
    for requirement in tomllib.loads(_PACKAGES.read_text(encoding="utf-8"))["packages"]:
        root = folder / requirement.partition("==")[0]
        install = ("install", "--quiet", "--no-deps", "--target", str(root), requirement)
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        (root / "pyproject.toml").touch()
        result, seconds = _scan(root, "--exclude", "tests/", "--no-cache", "--max-time", "2m")
        rows[requirement] = {
            **{key: result[key] for key in ("functions", "suspects", "measured")},
            "out_of_time": sum("--max-time" in each["reason"] for each in result["skipped"]),
            "seconds": seconds,
            "findings": {each["target"]: each["message"] for each in result["findings"]},
        }
        if sum(len(row["findings"]) for row in rows.values()) >= _ENOUGH_FINDINGS:
            break
    return rows


def _labelled(folder: Path) -> dict[str, list[str]]:
    """The findings of the last `packages` run, by their labels."""
    labels = tomllib.loads(_PACKAGES.read_text(encoding="utf-8"))
    rows = json.loads(_REPORT.read_bytes())["packages"].values()
    found = {target for row in rows for target in row["findings"]}
    known = {label: sorted(found & labels[label].keys()) for label in ("real", "not_real")}
    return known | {"unread": sorted(found.difference(*known.values()))}


if __name__ == "__main__":
    main()
