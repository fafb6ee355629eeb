"""What the scan makes of time that rises with the input."""

import pytest

from optimizer import api
from optimizer.source.analysis.patterns import Kind, all_patterns
from optimizer.source.analysis.syntax import parse
from tests.cli.project import ORIGINAL

SLOW = """
def imports_late(xs: list[int]) -> list[int]:
    import asyncio, decimal, email.parser, unittest, xml.dom.minidom
    return [xs.count(x) for x in xs]

def hidden(days: list[int]) -> list[int]:
    seen = []
    for day in days:
        __import__("hashlib").pbkdf2_hmac("sha256", b"a", b"b", 40)
        if day not in seen:
            seen.append(day)
    return seen

def ways(n: int) -> int:
    return 1 if n < 2 else ways(n - 1) + ways(n - 2)
"""
FINE = """
from itertools import islice

def leaps(xs: list[int]) -> int:
    passes = 150 if len(xs) > 3000 else 1
    return sum(x for _ in range(passes) for x in xs[:])

def labelled(names: list[int], labels: dict[str, int]) -> int:
    known = {}
    for name in names:
        if name not in known:
            known[name] = 0
        known[name] += len(dict(labels).copy())
    return len(known)

def packed(rows: list[list[str]]):
    bits = (rows[i] is rows[j] for j in range(len(rows)) for i in range(j))
    while chunk := list(islice(bits, 6)):
        yield sum(chunk)

def matcher(keys: list[str]):
    def match(a: dict[str, int], b: dict[str, int]) -> int:
        return len([key for key in keys[:] if a.get(key) == b.get(key)])
    return match

def depth(xs: list[int]) -> int:
    return 1 + depth(xs[1:]) if xs else 0
"""


@pytest.mark.parametrize(
    ("code", "flagged"), [(SLOW, {"imports_late", "hidden", "ways"}), (FINE, set())]
)
def test_only_growth_that_a_rewrite_could_remove_is_flagged(project, code, flagged):
    file = project.write("code_here.py", code)
    scan = api.scan([file], api.Settings(sandbox="local"), api.ScanOptions(cache_dir=None))
    assert {each.target.partition("::")[2] for each in scan.findings} == flagged
    assert scan.measured == code.count("\ndef ")


def test_a_function_that_takes_only_a_few_items_is_not_measured(project):
    project.write(
        "slow.py",
        ORIGINAL.replace("    unique = []", "    assert len(items) < 40\n    unique = []"),
    )
    done = project.run("scan", "slow.py")
    assert (done.code, "no input could be grown" in done.stdout) == (3, True)


def test_the_next_part_of_a_stream_is_no_invariant():
    kinds = [
        {each.kind for each in all_patterns(parse(text).body[0])}
        for text in (
            "def f(xs, d):\n for x in xs: print(list(islice(d, 6)))",
            "def f(xs, d):\n for x in xs: print(list(d.items()))",
        )
    ]
    assert [Kind.INVARIANT in each for each in kinds] == [False, True]
