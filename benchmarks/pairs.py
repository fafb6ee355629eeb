"""The pairs of an original and a rewrite that the judge is measured on."""

import ast
import json
import textwrap
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_EXAMPLES = 3


@dataclass(frozen=True)
class Pair:
    group: str
    name: str
    target: str
    original: str
    candidate: str
    expect: str = ""  # "accept", "reject", or unknown
    examples: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    test: str = ""  # the task's own test, where it has one


def rows(data: Path, name: str) -> list[dict[str, Any]]:
    [file] = (data / name).glob("*.jsonl")
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def cases(folder: Path, name: str = "rewrites") -> Iterator[Pair]:
    for case in tomllib.loads((folder / f"{name}.toml").read_text(encoding="utf-8"))["case"]:
        texts = (case[key] for key in ("name", "target", "original", "candidate", "expect"))
        yield Pair("cases", *texts, tuple(case.get("examples", ())))


def humanevalfix(data: Path) -> Iterator[Pair]:
    tasks = _tasks(data)
    for row in rows(data, "humanevalfix"):
        yield Pair(
            "humanevalfix",
            row["task_id"],
            row["entry_point"],
            row["prompt"] + row["canonical_solution"],
            row["prompt"] + row["buggy_solution"],
            "reject",
            _examples(tasks[_number(row)], row["entry_point"]),
            test=row["test"],
        )


def enamel(data: Path) -> Iterator[Pair]:
    tasks = _tasks(data)
    for row in rows(data, "enamel"):
        rewrite = row["prompt"] + "\n" + row["reference_solution"]
        yield _under_contract("enamel", row["task_id"], tasks[_number(row)], rewrite)


def evalperf(data: Path) -> Iterator[Pair]:
    tasks = _tasks(data)
    for place, row in enumerate(rows(data, "evalperf")):
        name = f"{row['task_id']}#{place}"
        yield _under_contract("evalperf", name, tasks[_number(row)], row["solution"])


def _tasks(data: Path) -> dict[str, dict[str, Any]]:
    return {_number(row): row for row in rows(data, "humanevalplus")}


def _number(row: dict[str, Any]) -> str:
    return str(row["task_id"].partition("/")[2])


def _examples(task: dict[str, Any], function: str) -> tuple[str, ...]:
    calls = (", ".join(map(repr, arguments)) for arguments in task["base_input"][:_EXAMPLES])
    return tuple(f"{function}({arguments})" for arguments in calls)


def _under_contract(group: str, name: str, task: dict[str, Any], rewrite: str) -> Pair:
    function, original = task["entry_point"], task["prompt"] + task["canonical_solution"]
    [definition] = [n for n in ast.parse(original).body if getattr(n, "name", "") == function]
    assert isinstance(definition, ast.FunctionDef)
    names = ", ".join(parameter.arg for parameter in definition.args.args)
    contract = textwrap.indent(textwrap.dedent(task["contract"]), "    ")
    original += f"\n\ndef meets_contract({names}):{contract}\n    return True\n"
    assume = (f"meets_contract({names})",)
    return Pair(group, name, function, original, rewrite, "", _examples(task, function), assume)
