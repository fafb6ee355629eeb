"""Install the last commit in each way that a user can, run it, and write reports/installs.json.

python -m benchmarks.installs [--python PATH]... [--output FILE]

With no --python, micromamba supplies Python 3.11 and 3.13. The model is a scripted server.
"""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.scripted_server import serve

ROOT = Path(__file__).resolve().parents[1]
NAME = "grounded-optimizer"
VERSIONS = ("3.11", "3.13")
REPLY = "```python\ndef dedupe(emails):\n    return list(dict.fromkeys(emails))\n```"
EVIDENCE = ("report.html", "summary.md", "test_equivalence.py")
# Any of these could lead an installed copy back to the checkout or to its environment.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("OPTIMIZE_", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX"))
}


def call(*command: str | Path, cwd: Path, **variables: str) -> str:
    done = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT | variables, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def make_environment(python: str | Path, folder: Path) -> Path:
    call(python, "-m", "venv", folder, cwd=folder.parent)
    return folder / "bin"


def conda_python(version: str, work: Path) -> Path:
    prefix = work / f"python{version}"
    create = ("micromamba", "create", "-qy", "-c", "conda-forge", "-p", prefix)
    call(*create, f"python={version}", cwd=work)
    return prefix / "bin" / "python"


def build(tools: Path, work: Path) -> tuple[str, dict[str, str]]:
    """The commit, and what to hand to an installer. The wheel is built from the sdist."""
    clone = work / "clone"
    call("git", "clone", "--quiet", ROOT, clone, cwd=work)
    call(tools / "python", "-m", "build", "--outdir", work / "dist", clone, cwd=work)
    [wheel], [sdist] = work.glob("dist/*.whl"), work.glob("dist/*.tar.gz")
    sources = {"wheel": str(wheel), "sdist": str(sdist), "git": f"git+{clone.as_uri()}"}
    return call("git", "rev-parse", "--short", "HEAD", cwd=clone), sources


def installs(
    python: Path, sources: dict[str, str], tools: Path, work: Path
) -> Iterator[tuple[str, str, Path]]:
    """The installer, the source and the command. pip's three share one set of dependencies."""
    scripts = make_environment(python, work / "venv")
    for kind, source in sources.items():
        call(scripts / "pip", "install", "--no-compile", source, cwd=work)
        yield "pip", kind, scripts / "optimize"
        call(scripts / "pip", "uninstall", "--yes", NAME, cwd=work)
    folders = {"UV_TOOL_DIR": str(work / "uv"), "UV_TOOL_BIN_DIR": str(work / "bin")}
    call(tools / "uv", "tool", "install", "--python", python, sources["wheel"], cwd=work, **folders)
    yield "uv tool", "wheel", work / "bin" / "optimize"


def try_out(command: Path, sandbox: str, work: Path) -> dict[str, Any]:
    project = Path(tempfile.mkdtemp(dir=work))
    source = Path(shutil.copy(ROOT / "fixtures" / "dedupe.py", project))
    with serve() as server:
        server.replies = lambda request: REPLY
        model = ("--model", "openai/scripted", "--api-base", server.url)
        options = ("--sandbox", sandbox, "--rounds", "1", "--apply", "--json")
        result = json.loads(call(command, "dedupe.py::dedupe", *model, *options, cwd=project))
    return {
        "version": call(command, "--version", cwd=project),
        "sandbox": result["sandbox"],
        "outcome": result["outcome"],
        "applied": "dict.fromkeys" in source.read_text(),
        "evidence": all((project / result["run_dir"] / name).is_file() for name in EVIDENCE),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Install the last commit in each way, and run it.")
    parser.add_argument("--python", type=Path, action="append", help="an interpreter; repeats")
    parser.add_argument("--output", type=Path, default=ROOT / "reports" / "installs.json")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        tools = make_environment(sys.executable, work / "tools")
        call(tools / "pip", "install", "build", "uv", cwd=work)
        commit, sources = build(tools, work)
        named = [python.absolute() for python in arguments.python or ()]
        for python in named or (conda_python(version, work) for version in VERSIONS):
            version = call(python, "--version", cwd=work).removeprefix("Python ")
            own = Path(tempfile.mkdtemp(dir=work))
            for installer, kind, command in installs(python, sources, tools, own):
                # `auto` hides a broken engine behind the other, so the wheel names each.
                for sandbox in ("docker", "local") if kind == "wheel" else ("auto",):
                    row = {"python": version, "installer": installer, "source": kind}
                    rows.append(row | try_out(command, sandbox, own))
                    print(rows[-1], flush=True)
    working = sum(
        row["outcome"] == "improved" and row["applied"] and row["evidence"] for row in rows
    )
    report = {
        "commit": commit,
        "machine": f"{platform.system()} {platform.machine()}",
        "working": working,
        "of": len(rows),
        "installs": rows,
    }
    arguments.output.write_text(json.dumps(report, indent=1) + "\n")
    print(f"{working} of {len(rows)} work")
    sys.exit(working < len(rows))


if __name__ == "__main__":
    main()
