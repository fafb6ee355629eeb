"""What `verify --since` says of performance commits that real projects merged.

python -m benchmarks.commits COMMITS.json CHECKOUTS PYTHON ROWS.jsonl > reports/commits.json
python -m benchmarks.commits --draw 20 --seed 1 CHECKOUTS > COMMITS.json

CHECKOUTS holds a git clone of each project, under its name. A clone's untracked files, such as a
generated version module, go along with every commit. PYTHON has the projects' dependencies and
pytest-xdist. A row is added to ROWS.jsonl as each commit ends. One with a row is not judged again.

A counterexample and the parent's tests are then run in plain Python, which is not sandboxed.
"""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from optimizer.cutting import shortened
from optimizer.source.project.ownership import is_test

_SHOWN = 400
_VERDICT_SECONDS, _TEST_SECONDS, _WITNESS_SECONDS = 600, 600, 30
_ABOUT_SPEED = re.compile(r"\b(perf|performance|speed ?up|faster|optimi[sz]\w+|quadratic)\b", re.I)
# A commit with more is seldom one speed-up.
_MOST_FILES = 5
_CHANGES_BEHAVIOUR = "changes-behaviour"

# Pastes a counterexample, and prints what public names show of its last call and of its objects.
_WITNESS = """
import ast, collections.abc, contextlib, importlib, io, itertools, json, re, sys, warnings
module, call = json.load(sys.stdin)
names = dict(vars(importlib.import_module(module))) if module else {}
sys.stderr = sys.stdout
warnings.simplefilter("always")
warnings.showwarning = lambda message, category, *_: print(category.__name__, message)

def show(value, depth, seen):
    kind = type(value)
    if isinstance(value, (str, bytes, int, float, type(None))):
        return ascii(value)
    if id(value) in seen or not depth or callable(value) and hasattr(value, "__name__"):
        return getattr(value, "__name__", kind.__name__)
    seen.add(id(value))
    if isinstance(value, (io.StringIO, io.BytesIO)):
        parts = [value.getvalue()]
    elif isinstance(value, collections.abc.Iterator):
        parts = []
        try:
            parts.extend(itertools.islice(value, 20000))
        except Exception as error:
            parts.append(type(error))
    elif isinstance(value, dict):
        parts = [part for pair in value.items() for part in pair]
    elif isinstance(value, (list, tuple)):
        parts = value
    else:
        parts = [repr(value), str(value)]
        for name in dir(value):
            try:
                if name[0] != "_" and not callable(part := getattr(value, name)):
                    parts += [name, part]
            except Exception as error:
                parts += [name, type(error)]
    kept.append(parts)
    return f"{kind.__name__}({', '.join(show(part, depth - 1, seen) for part in parts)})"

kept, arguments = [], []
names["_noted"] = lambda value: (arguments.append(value), value)[1]
def noted(node):
    return ast.Call(ast.Name("_noted", ast.Load()), [node], [])
*setup, last = ast.parse(call).body
if isinstance(made := last.value, ast.Call):
    made.args = [each if isinstance(each, ast.Starred) else noted(each) for each in made.args]
    if isinstance(made.func, ast.Attribute):
        made.func.value = noted(made.func.value)
try:
    exec(compile(ast.Module(setup, []), "call", "exec"), names)
    result = eval(ast.unparse(last), names)
    print(re.sub("0x[0-9a-f]{6,}", "0x", ascii(result)))
    for name in dir(result):
        with contextlib.suppress(Exception):
            if name[0] != "_" and isinstance(part := getattr(result, name), (int, str)):
                print(name, ascii(part))
    text = show(result, 8, set())
except Exception as error:
    text = f"raises {type(error).__name__}: {error}"
text += " " + show([each for each in arguments if not isinstance(each, type(sys))], 4, set())
print(re.sub("0x[0-9a-f]{6,}", "0x", text))
"""

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--draw", type=int, metavar="N", help="Only list N commits, by --seed.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="*", default=[""], help="Names or beginnings of hashes.")
    parser.add_argument("--sandbox", default="auto")
    parser.add_argument("--no-tests", action="store_true", help="Do not run the projects' tests.")
    options = parser.parse_args()
    if len(options.paths) != (1 if options.draw else 4):
        parser.error("give COMMITS.json CHECKOUTS PYTHON ROWS.jsonl, or CHECKOUTS with --draw")
    if options.draw:
        print(json.dumps(draw(options.paths[0], options.draw, options.seed), indent=1))
        return
    listed, checkouts, python, kept = (path.absolute() for path in options.paths)
    kept.touch()
    rows = {row["commit"]: row for row in map(json.loads, kept.read_text().splitlines())}
    for case in json.loads(listed.read_bytes()):
        name, only = case["repo"].rpartition("/")[2], tuple(options.only)
        if case["commit"] not in rows and (name in only or case["commit"].startswith(only)):
            row = rows[case["commit"]] = _judged(case, checkouts / name, python, options)
            with kept.open("a") as file:
                print(json.dumps(row), file=file)
            words = name, row["commit"][:8], row["label"], row["verdict"], f"{row['seconds']} s"
            print(*words, row["reason"], file=sys.stderr)
    print(json.dumps({"summary": summary([*rows.values()]), "commits": [*rows.values()]}, indent=1))


def draw(checkouts: Path, count: int, seed: int) -> list[Row]:
    """From each project in turn: commits whose subject speaks of speed, and that edit its code."""
    stocks = []
    for clone in sorted(path for path in checkouts.iterdir() if (path / ".git").exists()):
        log = _git(clone, "log", "--min-parents=1", "--no-merges", "--since=2020", "--format=%H %s")
        found = [line[:40] for line in log.splitlines() if _ABOUT_SPEED.search(line)]
        random.Random(f"{seed} {clone.name}").shuffle(found)
        small = (each for each in found if 0 < len(_code_of(clone, each)) <= _MOST_FILES)
        stocks.append(
            [{"repo": clone.name, "commit": c, "label": "unknown"} for c in islice(small, count)]
        )
    return [case for row in zip_longest(*stocks) for case in row if case][:count]


def _code_of(clone: Path, commit: str) -> list[str]:
    paths = _git(clone, "diff", "--name-only", f"{commit}^", commit).splitlines()
    return [path for path in paths if path.endswith(".py") and not is_test(path)]


def summary(rows: list[Row]) -> Row:
    different = [row for row in rows if row["verdict"] == "different"]
    seconds = [row["seconds"] for row in rows] or [0]
    return {
        "commits": len(rows),
        "verdicts": Counter(row["verdict"] for row in rows),
        "by_label": {
            label: Counter(row["verdict"] for row in rows if row["label"] == label)
            for label in sorted({row["label"] for row in rows})
        },
        "reproduced_in_plain_python": sum(row["reproduces"] for row in different),
        "of_those_caught_by_own_tests": sum(
            bool(row["reproduces"] and row["own_tests_catch"]) for row in different
        ),
        "median_seconds": statistics.median(seconds),
        "most_seconds": max(seconds),
    }


def _judged(case: Row, clone: Path, python: Path, options: argparse.Namespace) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        new = _checkout(clone, case["commit"], Path(scratch, "new"))
        command = [Path(sys.executable).with_name("optimize"), "verify", "--since", "HEAD^"]
        command += ["--no-timing", "--json", "--python", python, "--sandbox", options.sandbox]
        began = time.monotonic()
        output = _output(command, new, _VERDICT_SECONDS)
        seconds = round(time.monotonic() - began, 1)
        found = json.loads(output or '{"error": {"message": "no answer in time"}}')
        row = {
            **{key: case[key] for key in ("repo", "commit", "label")},
            "verdict": found.get("verdict") or "error",
            "reason": shortened(found.get("reason") or found["error"]["message"], _SHOWN),
            "unjudged": len(found.get("unjudged", ())),
            "seconds": seconds,
            "counterexample": None,
            "reproduces": False,
            "own_tests_catch": None,
        }
        old = _checkout(clone, case["commit"] + "^", Path(scratch, "old"))
        if example := found.get("counterexample"):
            row["counterexample"] = {
                key: shortened(str(text), _SHOWN) for key, text in example.items()
            }
            paths = _code_of(clone, case["commit"])
            row["reproduces"] = _reproduces(python, old, new, example["call"], paths, found)
        if (example or case["label"] == _CHANGES_BEHAVIOUR) and not options.no_tests:
            row["own_tests_catch"] = _own_tests_catch(python, old, new)
        return json.loads(json.dumps(row).replace(scratch, ""))


def _checkout(clone: Path, commit: str, folder: Path) -> Path:
    root = folder / clone.name
    _git(clone, "clone", "--quiet", "--shared", "--no-checkout", ".", root)
    _git(root, "checkout", "--quiet", _git(clone, "rev-parse", commit).strip())
    untracked = _git(clone, "ls-files", "--others").splitlines()
    (root / ".git/info/exclude").write_text("".join(f"/{path}\n" for path in untracked))
    for path in untracked:
        if (root / path).parent.is_dir() and not (root / path).exists():
            shutil.copy(clone / path, root / path)
    return root


def _reproduces(
    python: Path, old: Path, new: Path, call: str, paths: list[str], found: Row
) -> bool:
    """A counterexample is pasted as it stands, or else into the module of its entry point. One
    that is a script's command is run."""
    targets = [each["target"] for each in found["entry_points"] if each["verdict"] == "different"]
    files = [target.partition("::")[0] for target in targets if "::" in target] + paths
    modules = [re.sub(r"^src/|(/__init__)?\.py$", "", file).replace("/", ".") for file in files]
    ways = [(["-c", _WITNESS], json.dumps([each, call])) for each in dict.fromkeys(["", *modules])]
    if call.startswith("# python "):
        ways = [(call.split()[2:], "")]
    for words, given in ways:
        before, again, after = (
            _output([python, "-B", *words], root, _WITNESS_SECONDS, given)
            for root in (old, old, new)
        )
        # An object's attributes may hold an address, while its text is steady.
        lines = zip_longest(*(each.splitlines() for each in (before, again, after)))
        if before and "raises NameError" not in before and any(a == b != c for a, b, c in lines):
            return True
    return False


def _own_tests_catch(python: Path, old: Path, new: Path) -> bool | None:
    """Whether one of the parent's tests fails with the commit's code, and passes with its own."""
    for path in filter(is_test, _git(old, "ls-files").splitlines()):
        (new / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(old / path, new / path, follow_symlinks=False)
    command = [python, "-m", "pytest", "-q", "-rfE", "--tb=no", "--continue-on-collection-errors"]
    command += ["-W", "ignore::pytest.PytestWarning"]
    if not (after := _output([*command, "-n", "auto"], new, _TEST_SECONDS)):
        return None
    failed = re.compile(r"^(?:FAILED|ERROR) (\S+)", re.MULTILINE)
    if not (suspects := set(failed.findall(after))):
        return False if " passed" in after else None
    # Those that pytest has noted as failed run again on both sides, in one process each.
    shutil.copytree(new / ".pytest_cache", old / ".pytest_cache", dirs_exist_ok=True)
    before, again = (_output([*command, "--lf"], root, _TEST_SECONDS) for root in (old, new))
    return bool(suspects & {*failed.findall(again)} - {*failed.findall(before)})


def _output(command: list[Any], root: Path, seconds: float, given: str = "") -> str:
    """Empty where it did not end in time."""
    variables = {**os.environ, "PYTHONPATH": str(root / "src"), "PYTHONHASHSEED": "0"}
    try:
        return subprocess.run(
            command,
            cwd=root,
            env=None if Path(command[0]).name == "optimize" else variables,
            input=given,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        ).stdout
    except subprocess.TimeoutExpired:
        return ""


def _git(root: Path, *arguments: str | Path) -> str:
    return subprocess.check_output(["git", *arguments], cwd=root, text=True, errors="replace")


if __name__ == "__main__":
    main()
