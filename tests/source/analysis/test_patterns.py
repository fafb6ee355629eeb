import ast
import inspect
import textwrap
from pathlib import Path

import pytest

from optimizer.refine.bottleneck import find_bottleneck
from optimizer.refine.history import ORIGINAL, History
from optimizer.source.analysis.names import Function
from optimizer.source.analysis.patterns import Kind, find_patterns
from optimizer.source.analysis.syntax import find_definition
from optimizer.source.target import find_target


def kinds_in(body: str) -> list[tuple[Kind, int]]:
    head = "def f(xs: list[int], ys: 'list[int]', known: set[int], n: int, table):\n"
    function = find_definition(ast.parse(head + textwrap.indent(body, "    ")), "f")
    return [(pattern.kind, pattern.line - 1) for pattern in find_patterns(function)]


@pytest.mark.parametrize(
    ("body", "kind", "line"),
    [
        ("return [y for y in ys if y in xs]", Kind.MEMBERSHIP, 1),
        ("return [x for x in xs if x in ys]", Kind.MEMBERSHIP, 1),
        ("for x in xs:\n  if x in table.values(): print(x)", Kind.MEMBERSHIP, 2),
        ("out = []\nfor x in xs:\n  if x not in out: out.append(x)", Kind.MEMBERSHIP_GROWING, 3),
        ("return {x: xs.count(x) for x in xs}", Kind.COUNT, 1),
        ("for y in ys:\n  yield xs.index(y)", Kind.INDEX, 2),
        ("for y in ys:\n  xs.remove(y)", Kind.REMOVE, 2),
        ("while xs:\n  xs.pop(0)", Kind.FRONT, 2),
        ("for y in ys:\n  xs.insert(0, y)", Kind.FRONT, 2),
        ("for y in ys:\n  xs = [*xs, y]", Kind.REBUILT, 2),
        ("for y in ys:\n  table = np.append(table, y)", Kind.REBUILT, 2),
        ("text = ''\nfor x in xs:\n  text += str(x)", Kind.STRING, 3),
        ("for y in ys:\n  xs.append(y)\n  yield sorted(xs)[0]", Kind.SORT, 3),
        ("for y in ys:\n  xs = sorted(xs + [y])", Kind.SORT, 2),
        ("return [min(xs[i : i + n]) for i in range(n)]", Kind.RUNNING, 1),
        ("while xs:\n  xs = xs[1:]", Kind.SLICE, 2),
        ("return [x / sum(y * y for y in ys) for x in xs]", Kind.INVARIANT, 1),
        ("for x in xs:\n  re.compile('a+').match(x)", Kind.INVARIANT, 2),
        ("return any(a == -b for a in xs for b in xs)", Kind.PAIRS, 1),
        ("for x in xs:\n  for y in ys:\n    if x == y: yield x", Kind.JOIN, 3),
        ("return [d for d in range(1, n + 1) if n % d == 0]", Kind.DIVISORS, 1),
        ("return f(n - 1) + f(n - 3)", Kind.RECURSION, 1),
        ("def go(k):\n  return sum(go(k - c) for c in xs)", Kind.RECURSION, 2),
        ("for _, row in table.iterrows():\n  print(row)", Kind.ROWS, 1),
        ("for x in xs:\n  yield table.loc[table['id'] == x]", Kind.FILTER, 2),
    ],
)
def test_a_costly_pattern_is_named_on_its_line(body: str, kind: Kind, line: int) -> None:
    assert kinds_in(body) == [(kind, line)]


@pytest.mark.parametrize(
    "body",
    [
        "return n in xs",
        "return [x for x in xs if x in known]",
        "return [x for x in xs if x in (1, 2)]",
        "ys = set(ys)\nreturn [x for x in xs if x in ys]",
        "for x in sorted(xs):\n  print(x)",
        "return [sum(row) for row in table]",
        "for row in table:\n  row.sort()\n  print(row.count(0))",
        "for row in table:\n  for cell in row:\n    if cell == row[0]: yield cell",
        "for y in ys:\n  xs += [y]",
        "for x in xs:\n  if x < 0: raise ValueError(sorted(xs))",
        "return [d for d in range(2, isqrt(n) + 1) if n % d == 0]",
        "return f(xs[:n]) + f(xs[n:])",
        "return n * f(n - 1)",
        "@cache\ndef go(k):\n  return go(k - 1) + go(k - 2)",
    ],
)
def test_cheap_code_that_looks_alike_is_not_flagged(body: str) -> None:
    assert kinds_in(body) == []


def test_the_words_name_the_variable_at_fault() -> None:
    function = find_definition(ast.parse("def f(jobs):\n while jobs: jobs.pop(0)"), "f")
    (pattern,) = find_patterns(function)
    assert "`jobs`" in pattern.problem
    assert "deque" in pattern.remedy


def test_a_property_is_diagnosed_and_not_its_setter(tmp_path: Path) -> None:
    (tmp_path / "m.py").write_text(
        "class A:\n @property\n def f(self):\n  while self.jobs: self.jobs.pop(0)\n"
        " @f.setter\n def f(self, jobs): pass\n"
    )
    bottleneck = find_bottleneck(History(find_target(f"{tmp_path / 'm.py'}::A.f")), ORIGINAL)
    assert [suspect.pattern.kind for suspect in bottleneck.suspects] == [Kind.FRONT]


def test_every_pattern_in_a_real_module_lies_inside_its_function() -> None:
    module = ast.parse(Path(inspect.__file__).read_text("utf-8"))
    functions = [node for node in ast.walk(module) if isinstance(node, Function)]
    found = [(function, pattern) for function in functions for pattern in find_patterns(function)]
    assert found
    assert all(f.lineno <= pattern.line <= (f.end_lineno or 0) for f, pattern in found)
