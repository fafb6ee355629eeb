"""Records of winning runs, written without a sandbox."""

import time
from dataclasses import replace
from pathlib import Path

from optimizer.api.settings import RUNS
from optimizer.events import Started
from optimizer.judge.types import Criteria
from optimizer.record.writer import Record
from optimizer.source.change.patch import make_patch
from optimizer.source.target import find_target
from optimizer.source.types import Change

FILES = {
    "pyproject.toml": "",
    "app.py": (
        "from rates import convert\n\n\n"
        "def total(xs):\n    return sum([convert(x) for x in xs])\n\n\n"
        "def main():\n    open('report.csv', 'w').write(str(total([1])))\n"
    ),
    "rates.py": (
        "import json\nfrom pathlib import Path\n\nfrom limits import MAX\n\n"
        "DATA = Path(__file__).parent / 'data'\n\n\n"
        "def convert(x):\n"
        "    rate = json.loads((DATA / 'rates.json').read_text())\n"
        "    return min(x * rate, MAX) + len(open(f'fees/{x}.txt').read())\n"
    ),
    "limits.py": "MAX = 10\n",
    "adding.py": "def add_up(xs):\n    return sum(xs)\n",
    "data/rates.json": "2",
    "data/other.json": "3",
    "fees/1.txt": "",
    "report.csv": "",
}
TOTAL = "def total(xs):\n    return sum(map(convert, xs))\n"
CONVERT = "def convert(x):\n    return min(x * 2, MAX)\n"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def record(name="app.py::total", code=TOTAL, *, others=None, during=lambda: None, allow=()):
    target = find_target(name)
    run = Record(RUNS, "verify", target, lambda *_: (), time.time_ns())
    started = Started(
        job="verify",
        version="0",
        target=name,
        path=target.path,
        line=1,
        code="",
        sandbox="none",
        model=None,
        run_dir=run.folder,
        criteria=Criteria(allow=allow),
        project_settings={},
        notes=(),
    )
    run.write(started)
    during()
    patch = make_patch(target, code)
    run.save_winner(replace(patch, others=Change(others or {})))
    return run.folder
