"""Formats new code to the project's ruff or black settings, with our own copy of ruff."""

import json
import subprocess
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

from optimizer.source.change.splice.layout import reindent
from optimizer.source.project.roots import read_toml, table
from optimizer.source.types import Project

_FORMAT_KEYS = ("quote-style", "indent-style", "skip-magic-trailing-comma")

Style = Mapping[str, object]


def style_of(project: Project, path: str) -> Style | None:
    """The nearest settings, as ruff names them. None if the project has no formatter's."""
    for folder in (project.root / path).parents:
        if not folder.is_relative_to(project.root):
            break
        tools = table(read_toml(folder / "pyproject.toml"), "tool")
        ruff = read_toml(folder / ".ruff.toml") or read_toml(folder / "ruff.toml")
        ruff = ruff or dict(table(tools, "ruff"))
        # A project that has both uses ruff only to lint, unless it sets up ruff's formatter.
        if "black" in tools and "format" not in ruff:
            return _from_black(table(tools, "black"))
        if ruff or "ruff" in tools:
            return _from_ruff(ruff, folder)
    return None


def _from_black(settings: Mapping[str, Any]) -> Style:
    black = {key.replace("_", "-"): value for key, value in settings.items()}
    return {
        "line-length": black.get("line-length", 88),
        "format.quote-style": "preserve" if black.get("skip-string-normalization") else "double",
        "format.skip-magic-trailing-comma": bool(black.get("skip-magic-trailing-comma")),
    }


def _from_ruff(settings: Mapping[str, Any], folder: Path) -> Style:
    layers = [settings]
    if isinstance(extended := settings.get("extend"), str):
        parent = read_toml(folder / extended)
        layers.insert(0, table(parent, "tool", "ruff") or parent)
    style: dict[str, object] = {}
    for layer in layers:
        style |= {key: layer[key] for key in ("line-length", "indent-width") if key in layer}
        chosen = table(layer, "format")
        style |= {f"format.{key}": chosen[key] for key in _FORMAT_KEYS if key in chosen}
    return style


def formatted(code: str, depth: int, style: Style | None) -> str:
    """`code` stands at the margin, and is wrapped for a place `depth` blocks in."""
    if style is None:
        return code
    # The oldest syntax, because newer syntax may not run on the project's interpreter.
    settings = {**style, "format.line-ending": "lf", "target-version": "py38"}
    options = tuple(f"--config={k}={json.dumps(v, default=str)}" for k, v in settings.items())
    nest = "".join(f"{'    ' * level}if _:\n" for level in range(depth))
    output = _ruff_format(nest + reindent(code, "    " * depth) + "\n", options)
    if output is None:
        return code
    return output.split("\n", depth)[depth].strip("\n")


@lru_cache(maxsize=64)
def _ruff_format(code: str, options: tuple[str, ...]) -> str | None:
    # --isolated: ruff reads no file of the project's.
    command = [find_ruff_bin(), "format", "--isolated", "--no-cache", *options, "-"]
    done = subprocess.run(command, input=code.encode(), capture_output=True, check=False)
    # A setting that ruff refuses costs the layout, not the rewrite.
    return done.stdout.decode() if done.returncode == 0 else None
