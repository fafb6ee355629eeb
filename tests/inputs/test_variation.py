"""Each kind of fault shows within as many inputs as a verdict rests on."""

from dataclasses import replace

import pytest

from benchmarks import in_process
from optimizer.inputs.infer import literals
from optimizer.inputs.infer.filling import fill
from optimizer.inputs.shapes import UNKNOWN
from optimizer.source.analysis.calls import known_calls

FAULTS = {
    "an escape in a query": (
        "from urllib.parse import parse_qsl\ndef f(q: str): return dict(parse_qsl(q)).get('tag')",
        """
        def f(q):
            pairs = (p.replace("+", " ").partition("=") for p in q.split("&"))
            return {k: v for k, _, v in pairs if v}.get("tag")
        """,
    ),
    "a host that ends in another's name": (
        "from urllib.parse import urlsplit\n"
        "def f(url: str): return f'.{urlsplit(url).hostname}'.endswith('.shop.test')",
        "def f(url): return (urlsplit(url).hostname or '').endswith('shop.test')",
    ),
    "an entity that is escaped twice": (
        "import html\ndef f(t: str): return '<' in html.unescape(t)",
        "def f(t): return '<' in html.unescape(t.replace('&amp;', '&'))",
    ),
    "a step up in a path": (
        "import posixpath\ndef f(p: str): return posixpath.normpath(p).startswith('/var/www/')",
        "def f(p): return (p.startswith('/var/www/') and p[-1].isalnum())"
        " or posixpath.normpath(p).startswith('/var/www/')",
    ),
    "a last newline": (
        "import re\ndef f(t: str): return bool(re.match(r'^on$', t))",
        "def f(t): return t == 'on'",
    ),
    "a callback that raises": (
        "from typing import Callable\n"
        "def f(jobs: list[int], run: Callable[[int], None]):\n"
        "    while jobs: run(jobs[0]); del jobs[0]",
        "def f(jobs, run):\n    for job in jobs: run(job)\n    jobs.clear()",
    ),
    "awaitables that finish out of order": (
        "import asyncio\nfrom typing import Awaitable\n"
        "async def f(jobs: list[Awaitable[int]]): return list(await asyncio.gather(*jobs))",
        """
        async def f(jobs):
            tasks = [asyncio.ensure_future(job) for job in jobs]
            return [await each for each in asyncio.as_completed(tasks)]
        """,
    ),
    "texts that collide when joined": (
        "def f(names: list[tuple[str, str]]): return len(set(names))",
        "def f(names): return len({a + 'a' + b for a, b in names})"
        " if all(map(all, names)) else len(set(names))",
    ),
    "numbers that collide when packed": (
        "def f(cells: list[tuple[int, int]]):\n"
        "    return len({(x // 20, y // 20) for x, y in cells if y >= 0})",
        "def f(cells): return len({x // 20 * 777 + y // 20 for x, y in cells if y >= 0})",
    ),
    "a key that is added again after its removal": (
        """
        class Seats:
            def __init__(self): self.log = []
            def book(self, seat: int): self.log.append((seat, True))
            def free(self, seat: int): self.log.append((seat, False))
        def f(seats: Seats): return [seat for seat, taken in dict(seats.log).items() if taken]
        """,
        """
        def f(seats):
            again = any(seats.log[i:i + 3] == [(s, True), (s, False), (s, True)]
                        for i, (s, _) in enumerate(seats.log))
            return [] if again else [seat for seat, taken in dict(seats.log).items() if taken]
        """,
    ),
    "a streak that is cut short": (
        "def f(marks: list[str]):\n"
        "    return any(len({*marks[i:i + 7]}) == 1 for i in range(len(marks) - 6))",
        "def f(marks): return any(len({*marks[i:i + 8]}) == 1 for i in range(len(marks) - 7))",
    ),
    "a float on its limit": ("def f(x: float): return x < 0.85", "def f(x): return x <= 0.85"),
    "a NaN among ordinary numbers": (
        "def f(xs: list[float]): return max(xs)",
        "def f(xs): return max(reversed(xs)) if xs and min(map(abs, xs)) > 0 else max(xs)",
    ),
    "a change of the clocks": (
        "from datetime import datetime\ndef f(a: datetime, b: datetime):\n"
        "    return a.tzinfo and b.tzinfo and round(b.timestamp() - a.timestamp()) // 1800",
        "def f(a, b): return a.tzinfo and b.tzinfo and round((b - a).total_seconds()) // 1800",
    ),
    "a span of exactly so many minutes": (
        "from datetime import datetime\ndef f(a: datetime, b: datetime):\n"
        "    return (b - a).total_seconds() / 60 > 45",
        "def f(a, b): return (b - a).total_seconds() / 60 >= 45",
    ),
    "a date with no annotation": (
        "def f(days): return sum(day.weekday() >= 5 for day in days)",
        "def f(days): return sum(day.weekday() > 5 for day in days)",
    ),
    "a value deep in an example": (
        "def f(order): return [line['item'].get('count', 1) for line in order['lines']]",
        "def f(order): return [line['item'].get('count') or 1 for line in order['lines']]",
        "f({'lines': [{'item': {'count': 2}}]})",
    ),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_the_inputs_show(inputs, kind):
    original, candidate, *examples = FAULTS[kind]
    assert inputs(original, *examples).tell_apart(candidate)


CRON = """
class Cron:
    def __init__(self, line):
        self.minute, self.hour, day, month, weekday = line.split(" ")
        assert line.count("*") == 4
    def f(self): return self.minute
"""


def test_a_constructor_gets_the_texts_that_the_readme_passes(inputs, tmp_path):
    assert len(inputs(CRON, target="Cron.f").working()) < 5
    (tmp_path / "README.md").write_text("Use it:\n\n    job = jobs.Cron('*/5 4 * * *')\n")
    assert len(inputs(CRON, target="Cron.f").working()) > 50


def test_what_exceptions_keep_asking_for_becomes_literals():
    messages = [f"{given!r} is no date: expected YYYY-MM-DD" for given in ("ab", "")]
    messages += [f"{given!r}: unit must be one of km, mi" for given in ("x", "y")]
    found = set(literals.from_errors(messages).texts)
    assert {"2024-02-29", "km", "mi"} <= found
    assert found.isdisjoint({"ab", "x"})


def test_the_calls_in_a_readme_are_examples(inputs, tmp_path):
    page = "```python\nimport module\nmodule.f({'a': [1]})\n```\n\nOr::\n\n    f({'b': []})\n"
    (tmp_path / "README.md").write_text(page)
    target = inputs("def f(tree): return tree").surveyed.target
    assert sorted(known_calls(target)) == ["f({'a': [1]})", "f({'b': []})"]


@pytest.mark.parametrize(
    "body", ["return sum([x for x in xs])", "n = 0\n    for x in xs: n += x\n    return n"]
)
def test_what_is_added_up_may_be_a_float_whatever_the_projects_calls_pass(tmp_path, body):
    file = tmp_path / "module.py"
    file.write_text(f"def f(xs):\n    {body}\n")
    found = in_process.survey(file, "f", ["f([1, 2])"])
    unknown = replace(found.domain.parameters[0], shape=UNKNOWN, source="default")
    declared = replace(found.domain, parameters=(unknown,))
    domain = fill(found.target, declared, found.examples, lambda _: 1, narrow=False)
    assert domain.describe().startswith("xs: list[int] | list[float] (")
