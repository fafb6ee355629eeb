"""Writes docs/benchmarks.md from benchmarks.md.j2 and the reports.

python -m benchmarks.tables
"""

import json
import tomllib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from optimizer.units import ratio

_HERE = Path(__file__).parent
PAGE = _HERE.parent / "docs" / "benchmarks.md"


def page() -> str:
    files = (_HERE.parent / "reports").glob("*.json")
    reports = {file.stem: json.loads(file.read_bytes()) for file in files}
    # Jinja has a `loop` of its own.
    reports["loop_report"] = reports.pop("loop")
    templates = Environment(
        loader=FileSystemLoader(_HERE),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"ratio": ratio, "commas": "{:,}".format, "share": "{:.0%}".format}
    templates.filters["own_name"] = lambda target: f"`{target.rpartition('::')[2]}`"
    reports["labels"] = tomllib.loads((_HERE / "scan" / "labels.toml").read_text(encoding="utf-8"))
    return templates.get_template("benchmarks.md.j2").render(reports)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
