"""What the judge says of speed-ups that real packages released.

python -m benchmarks.releases FOLDER > reports/releases.json

Each change in releases.toml is judged by `optimize verify` in the old release, with the new
release's function as the candidate. FOLDER holds the source distributions, which are downloaded if
they are absent. A counterexample is then run in plain Python, which is not sandboxed.
"""

import argparse
import ast
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.distributions import environment, pip, unpacked

_SHOWN = 400

# Pastes a counterexample into the module, and prints what a caller could see of its last call.
_WITNESS = """
import ast, collections.abc, importlib, itertools, json, re, sys
module, qualname, candidate, call = json.load(sys.stdin)
module = importlib.import_module(module)
names = vars(module)
if candidate:
    exec(candidate, names)
    if "." in qualname:
        owner, name = qualname.split(".")
        setattr(names[owner], name, names.pop(name))

def show(value, around=()):
    inside = (*around, id(value))
    if id(value) in around or callable(value) or isinstance(value, type(sys)):
        return getattr(value, "__name__", "...")
    if isinstance(value, collections.abc.Iterator):
        items = []
        try:
            items.extend(show(item, inside) for item in itertools.islice(value, 1000))
        except Exception as error:
            items.append(f"raises {type(error).__name__}")
        return f"iterator({', '.join(items)})"
    if type(value) in (list, tuple):
        parts = [show(part, inside) for part in value]
    elif type(value) is dict or hasattr(value, "__dict__"):
        pairs = (value if type(value) is dict else vars(value)).items()
        parts = [f"{show(key, inside)}: {show(part, inside)}" for key, part in pairs]
    else:
        return re.sub(" at 0x[0-9a-f]+>", ">", ascii(value))
    return f"{type(value).__name__}({', '.join(parts)})"

*setup, last = ast.parse(call).body
exec(compile(ast.Module(setup, []), "call", "exec"), names)
function = eval(ast.unparse(last.value.func), names)
last.value.func = ast.parse("lambda *args, **keywords: (args, keywords)").body[0].value
args, keywords = eval(ast.unparse(last), names)
try:
    result = show(function(*args, **keywords))
except Exception as error:
    result = f"raises {type(error).__name__}: {error}"
after = [show(each) for each in (getattr(function, "__self__", None), *args, *keywords.values())]
print(json.dumps({"ending": result, "arguments": after}))
"""

Row = dict[str, Any]


class Change(NamedTuple):
    package: str
    old: str
    new: str
    target: str
    tests: str
    changelog: str
    needs: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        return self.target.partition("::")[0]

    @property
    def qualname(self) -> str:
        return self.target.partition("::")[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="a part of the targets to judge")
    parser.add_argument("--sandbox", default="auto")
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(exist_ok=True)
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["change"]
    changes = [Change(**entry) for entry in listed if options.only in entry["target"]]
    environment(folder)
    if needs := {name for change in changes for name in change.needs}:
        pip(folder, "install", *sorted(needs))
    rows = [_measure(folder, change, options.sandbox) for change in changes]
    summary = {
        "verdicts": Counter(row["verdict"] for row in rows),
        "faster_or_confirmed_different": sum(
            row["verdict"] == "faster" or row["confirmed"] for row in rows
        ),
        "seconds": round(sum(row["seconds"] for row in rows)),
        "changes": rows,
    }
    text = json.dumps(summary, indent=1)
    print(text.replace(f"{folder}{os.sep}", ""))


def _measure(folder: Path, change: Change, sandbox: str) -> Row:
    old, new = (unpacked(folder, change.package, version) for version in (change.old, change.new))
    python = environment(folder) / "bin" / "python"
    candidate = _candidate(*((root / change.path).read_text() for root in (old, new)), change)
    began = time.monotonic()
    document = _verify(old, change, candidate, "--python", str(python), "--sandbox", sandbox)
    seconds = round(time.monotonic() - began, 1)
    [found] = document.get("candidates") or [
        {"verdict": "error", "reason": document["error"]["message"]}
    ]
    row: Row = {
        "package": change.package,
        "releases": f"{change.old} to {change.new}",
        "target": change.target,
        "changelog": change.changelog,
        "sandbox": document.get("sandbox"),
        "verdict": found["verdict"],
        "reason": found["reason"],
        "speedup": (speedup := found.get("speedup"))
        and {key: round(speedup[key], 2) for key in ("estimate", "low", "high")},
        "counterexample": None,
        "confirmed": False,
        "seconds": seconds,
    }
    if example := found.get("counterexample"):
        before, again, patched, released = (
            _witness(python, root, change, code, example["call"])
            for root, code in ((old, ""), (old, ""), (old, candidate), (new, ""))
        )
        row["counterexample"] = {key: _cut(str(text)) for key, text in example.items()}
        row["confirmed"] = bool(before and patched) and before == again != patched
        seen = {"old": before, "old_with_candidate": patched, "new": released}
        row["plain_python"] = {key: run and _cut(run["ending"]) for key, run in seen.items()}
    print(change.target, row["verdict"], seconds, row["reason"], file=sys.stderr)
    return row


def _candidate(old: str, new: str, change: Change) -> str:
    """The new function, after the imports and helpers that it needs and the old module lacks."""
    module = ast.parse(new)
    function: Any = module
    for name in change.qualname.split("."):
        function = [each for each in function.body if getattr(each, "name", "") == name][-1]
    known = {name for statement in ast.parse(old).body for name in _bound(statement)}
    available = [part for statement in module.body for part in _one_name_each(statement)]
    needed = [function]
    for user in needed:
        names = {node.id for node in ast.walk(user) if isinstance(node, ast.Name)} - known
        needed += [each for each in available if each not in needed and _bound(each) & names]
    helpers = [each for each in available if each in needed and each is not function]
    return "".join(f"{ast.unparse(each)}\n" for each in [*helpers, function])


def _one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [n], statement.level) for n in statement.names]
    return [statement]


def _bound(node: ast.AST) -> set[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Name(id=name, ctx=ast.Store()):
            return {name}
        case ast.alias(name=name, asname=alias):
            return {alias or name.partition(".")[0]}
    return set().union(*map(_bound, ast.iter_child_nodes(node)))


def _verify(root: Path, change: Change, candidate: str, *options: str) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "candidate.py")
        file.write_text(candidate, encoding="utf-8")
        command = [Path(sys.executable).with_name("optimize"), "verify", change.target, "--json"]
        command += ["--candidate", file, "--tests", change.tests, "--report-dir", scratch, *options]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    document: Row = json.loads(done.stdout)
    return document


def _witness(python: Path, root: Path, change: Change, candidate: str, call: str) -> Row | None:
    """None where the counterexample is no call that plain Python can make."""
    module = change.path.removeprefix("src/").removesuffix(".py").replace("/", ".")
    try:
        done = subprocess.run(
            [python, "-B", "-c", _WITNESS],
            input=json.dumps([module, change.qualname, candidate, call]),
            cwd=root,
            env={"PYTHONPATH": "src", "PYTHONHASHSEED": "0"},
            capture_output=True,
            text=True,
            timeout=20,
            check=True,
        )
    except subprocess.SubprocessError:
        return None
    seen: Row = json.loads(done.stdout.splitlines()[-1])
    return seen


def _cut(text: str) -> str:
    half = _SHOWN // 2
    return text if len(text) <= _SHOWN else f"{text[:half]} ... {text[-half:]}"


if __name__ == "__main__":
    main()
