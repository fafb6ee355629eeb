"""What `verify --since` says of right and wrong changes to small applications.

python -m benchmarks.apps FOLDER [APP[/CHANGE]...] > reports/apps.json

Each folder in FOLDER holds `base/`, `changes/NAME.diff` and an `app.toml` with the commands and the
labels. An application's `prepare` command runs outside the sandbox. A row is printed on standard
error as each change ends.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_ACCEPTED = ("same", "faster", "not_faster")
_GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="Only those whose APP/CHANGE starts so.")
    parser.add_argument("--sandbox", default="auto")
    arguments = parser.parse_args()
    rows = []
    for settings in sorted(arguments.folder.resolve().glob("*/app.toml")):
        for row in _judged(settings.parent, tuple(arguments.names) or ("",), arguments.sandbox):
            rows.append(row)
            print(
                f"{row['name']:32} {row['expect']:6} {row['verdict']:10} {row['seconds']:5.0f} s  "
                + row["reason"],
                file=sys.stderr,
            )
    if not rows:
        parser.error("no change was found")
    print(json.dumps({"summary": _summary(rows), "changes": rows}, indent=1))


def _judged(folder: Path, names: tuple[str, ...], sandbox: str) -> Iterator[Row]:
    app = tomllib.loads((folder / "app.toml").read_text(encoding="utf-8"))
    for change in app["change"]:
        if not (name := f"{folder.name}/{change['name']}").startswith(names):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            root = shutil.copytree(folder / "base", Path(scratch, folder.name))
            commit_base(root, app.get("prepare", "true"), sys.executable)
            diff = folder / "changes" / f"{change['name']}.diff"
            subprocess.run(["git", "apply", diff], cwd=root, check=True)
            command = [Path(sys.executable).with_name("optimize"), "verify", "--since", "main"]
            command += ["--tests", app["tests"], "--workload", app["workload"], "--json"]
            command += ["--sandbox", sandbox, "--python", sys.executable]
            began = time.monotonic()
            finished = subprocess.run(command, cwd=root, capture_output=True, text=True)
            seconds = time.monotonic() - began
        result = json.loads(finished.stdout or "{}")
        error = result.get("error", {}).get("message") or finished.stderr[-500:]
        yield {
            "name": name,
            "expect": change["expect"],
            "is_faster": change["faster"],
            "shown_by": change.get("shown_by"),
            "verdict": result.get("verdict", "error"),
            "reason": result.get("reason", error),
            "speedup": (result.get("speedup") or {}).get("estimate"),
            "unjudged": result.get("unjudged", []),
            "seconds": round(seconds, 1),
        }


def commit_base(root: Path, prepare: str, python: str) -> None:
    """Prepared, and on `main`."""
    path = os.pathsep.join([str(Path(python).parent), os.environ["PATH"]])
    variables = {**os.environ, "PATH": path}
    subprocess.run(prepare, shell=True, cwd=root, env=variables, check=True, stdout=sys.stderr)
    for words in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "base"]):
        subprocess.run([*_GIT, "-c", "commit.gpgsign=false", *words], cwd=root, check=True)


def _summary(rows: list[Row]) -> Row:
    right = [row for row in rows if row["expect"] == "accept"]
    wrong = [row for row in rows if row["expect"] == "reject"]
    unshown = [row for row in wrong if row["shown_by"] == "neither"]

    def tally(some: list[Row], *verdicts: str) -> list[int]:
        return [sum(row["verdict"] in verdicts for row in some), len(some)]

    return {
        "right_accepted": tally(right, *_ACCEPTED),
        "faster_called_faster": tally([row for row in right if row["is_faster"]], "faster"),
        "others_called_faster": tally([row for row in right if not row["is_faster"]], "faster"),
        "shown_called_different": tally([row for row in wrong if row not in unshown], "different"),
        "unshown_called_different": tally(unshown, "different"),
        "wrong_accepted": tally(wrong, *_ACCEPTED),
        "median_seconds": statistics.median(row["seconds"] for row in rows),
    }


if __name__ == "__main__":
    main()
