"""What the caller chose, and the few things that a project's pyproject.toml may add to it."""

import ast
import builtins
import io
import math
import os
import re
import shlex
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from optimizer.errors import BadInput
from optimizer.judge.compare.allowances import Allowances
from optimizer.judge.types import Criteria
from optimizer.source.analysis.loops import last_name
from optimizer.source.types import Change, Target

RUNS = Path(".optimize", "runs")

# A project's file is somebody else's text: nothing here says where code goes or what confines it.
_SCAN_KEYS = ("exclude", "fail-on")
PROJECT_KEYS = ("min-speedup", "example", "assume", "allow", "tests", "workload", "setup")
_BAR_KEYS = ("min-speedup", "assume", "allow")
_LISTS_HINT = "Give a list of strings, or a table of such lists by function name."


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of the command line, under the same names. None leaves one to its default."""

    sandbox: Literal["auto", "docker", "local", "none"] = "auto"
    python: Path | None = None
    image: str | None = None
    env: tuple[str, ...] = ()  # each is NAME=VALUE, or the NAME of one of the caller's own

    example: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    tests: str | None = None  # empty turns off the project's setting, as for `workload`
    workload: str | None = None
    min_speedup: float | None = None
    float_tolerance: float | None = None
    seed: int | None = None
    setup: str | None = None
    search_time: float | None = None

    model: str | None = None
    api_base: str | None = None
    rounds: int | None = None
    max_time: float | None = None
    max_cost: float | None = None
    max_calls: int | None = None

    report_dir: Path = RUNS


DEFAULTS = Settings()


@dataclass(frozen=True)
class Resolved:
    criteria: Criteria
    from_project: dict[str, float | tuple[str, ...]]
    notes: tuple[str, ...]


def resolve(
    settings: Settings,
    root: Path,
    folder: Path,
    target: Target | None = None,
    base: Change = Change(),  # noqa: B008
) -> Resolved:
    """Fill in what the caller left open from the project. Commands will start in `folder`.

    A change is held to the bar of its `base`, or it could let itself through.
    """
    path = root / "pyproject.toml"
    table = _read_table(path)
    old = _bar_in(base.files[path.name] or b"", path) if path.name in base.files else table
    edited = [key for key in _BAR_KEYS if table.get(key) != old.get(key)]
    table = {key: value for key, value in table.items() if key not in edited}
    table |= {key: old[key] for key in edited if key in old}
    notes = [
        f"Ignored the edit of `{key}` in pyproject.toml, which counts once it is merged."
        for key in edited
    ]
    taken: dict[str, Any] = {
        key: value
        for key in PROJECT_KEYS
        if key in table
        and getattr(settings, key.replace("-", "_")) in (None, ())
        and (value := _value_for(target, key, table[key], path))
    }
    tolerance = settings.float_tolerance
    criteria = Criteria(
        seed=Criteria.seed if settings.seed is None else settings.seed,
        examples=taken.get("example", settings.example),
        assume=taken.get("assume", settings.assume),
        allow=taken.get("allow", settings.allow),
        float_tolerance=Criteria.float_tolerance if tolerance is None else tolerance,
        min_speedup=taken.get("min-speedup", settings.min_speedup or Criteria.min_speedup),
        tests=_command(settings.tests, taken.get("tests", ()), path, folder),
        workload=_command(settings.workload, taken.get("workload", ()), path, folder),
        find_tests=settings.tests != "",
        setup="\n".join(taken.get("setup", ())) or settings.setup or "",
        search_time=settings.search_time,
    )
    return Resolved(criteria, taken, (*notes, *_unknown_keys(table)))


def check_early(settings: Settings, root: Path) -> tuple[str, ...]:
    """For a job of many functions, or none: refuses what could suit no function. Gives notes."""
    path = root / "pyproject.toml"
    table = _read_table(path)

    def values(key: str) -> tuple[str, ...]:
        written = table.get(key, [])
        lists = written.values() if isinstance(written, dict) else [written]
        return getattr(settings, key) or tuple(
            item for each in lists for item in _strings(key, each, path, _LISTS_HINT)
        )

    Allowances.parse(values("allow"))
    for key, mode in (("example", "exec"), ("assume", "eval")):
        for text in values(key):
            try:
                ast.parse(text.strip(), f"<{key}>", mode)
            except (SyntaxError, ValueError, RecursionError) as error:
                raise BadInput(f"--{key} {text!r} cannot be parsed: {error}") from error
    return _unknown_keys(table)


def _unknown_keys(table: dict[str, object]) -> tuple[str, ...]:
    known = (*PROJECT_KEYS, *_SCAN_KEYS)
    return tuple(
        f"Ignored `{key}` in pyproject.toml, which may set only {', '.join(known)}."
        for key in table
        if key not in known
    )


def _command(chosen: str | None, written: tuple[str, ...], path: Path, folder: Path) -> str:
    """A project's command is written for its root."""
    if chosen is not None or not written:
        return (chosen or "").strip()
    if len(written) > 1:
        raise BadInput(f"{path} gives a list of commands: {list(written)}.", "Give one string.")
    if path.parent in folder.parents:
        return f"cd {shlex.quote(os.path.relpath(path.parent, folder))} && {written[0]}"
    return written[0]


def scan_table(root: Path) -> dict[str, tuple[str, ...]]:
    """The project's settings that hold for a whole scan."""
    path = root / "pyproject.toml"
    table = _read_table(path)
    hint = "Give a string, or a list of strings."
    return {key: _strings(key, table[key], path, hint) for key in _SCAN_KEYS if key in table}


def calls_of(target: Target, examples: tuple[str, ...]) -> tuple[str, ...]:
    """One list may serve many functions, so it also holds calls of the others."""
    name = target.qualname.rpartition(".")[2]

    def calls_it(example: str) -> bool:
        called = ""
        with suppress(SyntaxError, ValueError, RecursionError):
            node = ast.parse(example.strip(), mode="eval").body
            called = last_name(node) if isinstance(node, ast.Call) else ""
        if called and not hasattr(builtins, called):
            return called == name
        # It may be no call at all, and then the function that it mentions will say so.
        return name in re.findall(r"\w+", example)

    return tuple(filter(calls_it, examples))


def _strings(key: str, value: object, path: Path, hint: str) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise BadInput(f"{key} in {path} is {value!r}.", hint)
    return tuple(items)


def _read_table(path: Path) -> dict[str, object]:
    try:
        return _table_in(path.read_bytes(), path) if path.is_file() else {}
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error}") from error


def _bar_in(content: bytes, path: Path) -> dict[str, object]:
    """A file that is at fault sets none, so that a branch can mend it."""
    try:
        bar = {key: value for key, value in _table_in(content, path).items() if key in _BAR_KEYS}
        for key, value in bar.items():
            _value_for(None, key, value, path)
    except BadInput:
        return {}
    return bar


def _table_in(content: bytes, path: Path) -> dict[str, object]:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
        tools = tomllib.loads(text).get("tool", {})
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise BadInput(f"Cannot read {path}: {error}", "It must be TOML, in UTF-8.") from error
    table = tools.get("optimize", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise BadInput(f"tool.optimize in {path} is not a table.", "Write it as [tool.optimize].")
    return table


def _value_for(
    target: Target | None, key: str, value: object, path: Path
) -> float | tuple[str, ...]:
    if key == "min-speedup":
        if not isinstance(value, int | float) or value is True or not 1 <= value < math.inf:
            raise BadInput(
                f"min-speedup in {path} is {value!r}.",
                "Give a number of 1 or more, without quotes, such as 1.5.",
            )
        return float(value)
    by_function = isinstance(value, dict)
    if isinstance(value, dict):
        value = value.get(target.qualname if target else "", [])
    items = _strings(key, value, path, _LISTS_HINT)
    return calls_of(target, items) if target and key == "example" and not by_function else items
