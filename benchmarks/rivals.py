"""Which wrong rewrites the judge, CrossHair and an Atheris harness each find in the same time.

python -m benchmarks.rivals CASES_FOLDER > reports/rivals.json    # needs the `baselines` extra
"""

import argparse
import json
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks import pairs, plain_python
from benchmarks.judging import is_refuted, judges
from benchmarks.pairs import Pair

_RIVALS = {"crosshair": plain_python.crosshair, "atheris": plain_python.atheris}

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("--seconds", type=int, default=8, help="for each tool and rewrite")
    parser.add_argument("--names", nargs="+", help="only the pairs with these names")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    if not all(map(find_spec, _RIVALS)):
        parser.error("install the `baselines` extra")
    wrong = [
        pair
        for pair in pairs.cases(options.cases, "subtle")
        if pair.expect == "reject" and (not options.names or pair.name in options.names)
    ]
    shares = [share for n in range(8) if (share := wrong[n::8])]
    with ProcessPoolExecutor(options.jobs) as pool:
        rows = [row for some in pool.map(partial(_rows, options.seconds), shares) for row in some]
    missed = {
        tool: sorted(row["name"] for row in rows if not row[tool])
        for tool in ("optimize", *_RIVALS)
    }
    summary = {"seconds": options.seconds, "rewrites": len(rows), "missed": missed}
    json.dump(summary, sys.stdout, indent=1)


def _rows(seconds: int, wrong: list[Pair]) -> list[Row]:
    """A refusal that comes later than `seconds`, the baseline included, is a miss."""
    rows, began = [], time.monotonic()
    for pair, judge, patch in judges([[each] for each in wrong], 0):
        refuted = is_refuted(judge, patch)
        spent = time.monotonic() - began
        row: Row = {"name": pair.name, "seconds": round(spent, 1)}
        row["optimize"] = refuted and spent <= seconds
        row |= {tool: run(pair, seconds) == "different" for tool, run in _RIVALS.items()}
        print(json.dumps(row), file=sys.stderr)
        rows.append(row)
        began = time.monotonic()
    return rows


if __name__ == "__main__":
    main()
