"""Whether a scan with the workload flags the code that an application's right change mends.

python -m benchmarks.scan.apps FOLDER PYTHON

FOLDER is that of benchmarks.apps, and PYTHON has the applications' packages.
"""

import ast
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from benchmarks.apps import commit_base
from benchmarks.scan.running import Scanning, store
from optimizer.source.analysis.names import Definition, Import
from optimizer.source.analysis.syntax import outline


def main() -> None:
    folder, python = sys.argv[1:]
    apps = sorted(each.parent for each in Path(folder).resolve().glob("*/app.toml"))
    store("apps", {each.name: _scanned(each, python) for each in apps})


def _scanned(folder: Path, python: str) -> dict[str, Any]:
    app = tomllib.loads((folder / "app.toml").read_text(encoding="utf-8"))
    [right] = (each for each in app["change"] if each["expect"] == "accept" and each["faster"])
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(shutil.copytree(folder / "base", Path(scratch, folder.name)))
        commit_base(root, app["prepare"], python)
        run = Scanning(root, ["--python", python, "--workload", app["workload"]]).finished()
        before = _code(root)
        diff = folder / "changes" / f"{right['name']}.diff"
        subprocess.run(["git", "apply", diff], cwd=root, check=True)
        after = _code(root)
    changed = {name for name in before if before[name] != after.get(name)}
    flagged = {target for target, *_ in run.found}
    return {
        "flagged_and_changed": sorted(flagged & changed),
        "only_changed": sorted(changed - flagged),
        "only_flagged": sorted(flagged - changed),
        "seconds": run.seconds,
    }


def _code(root: Path) -> dict[str, str]:
    """Each function, and each file's own statements, by the name that a finding gives them."""
    found = {}
    for file in root.rglob("*.py"):
        path, tree = file.relative_to(root).as_posix(), ast.parse(file.read_bytes())
        own = (each for each in tree.body if not isinstance(each, Definition | Import))
        found[path] = "".join(map(ast.dump, own))
        found |= {f"{path}::{name}": ast.dump(f) for name, f in outline(tree).functions.items()}
    return found


if __name__ == "__main__":
    main()
