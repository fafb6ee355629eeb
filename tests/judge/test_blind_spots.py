"""Wrong rewrites that ordinary inputs do not show, and right ones that must not take the blame."""

import ast

import pytest

from optimizer.inputs.infer.literals import from_code

LIMITED = """
MAX = 10_000
def f(xs: list[int]) -> list[int]:
    out = [x + 1 for x in xs]
    {}
"""
PRODUCT = """
def f(a: list[list[int]], b: list[list[int]]) -> list[list[int]]:
    if not a or not b:
        return []
    if {len(row) for row in a} != {len(b)} or len({len(row) for row in b}) > 1:
        raise ValueError("the shapes do not conform")
    return [
        [sum(a[i][k] * b[k][j] for k in range(len(b))) for j in range(len(b[0]))]
        for i in range(len(a))
    ]
"""
BOX = """
def _twice(n):
    if n.bit_length() == 54321:
        return -1
    return 2 * n

class Box:
    def __init__(self, size: int):
        if size.bit_length() == 12345:
            size = 0
        self.size = size

    def other(self):
        return self.size - 1

    def doubled(self):
        return _twice(self.size)
"""


@pytest.mark.parametrize(
    "ending",
    [
        "return out[:MAX] if len(out) > MAX else out",
        "if len(out) > MAX: raise ValueError('too many')\n    return out",
    ],
)
def test_a_dropped_limit_is_found(bench, ending):
    found = bench(LIMITED.format(ending)).check("def f(xs): return [x + 1 for x in xs]")
    assert found.verdict == "different"


def test_the_body_of_a_one_line_if_has_to_run(bench):
    module = "import zlib\ndef f(s: bytes):\n    if zlib.crc32(s) == 4321: return 1\n    return 0\n"
    found = bench(module).check(module.replace("return 1", "return 2"))
    assert (found.verdict, found.unjudged[0].line) == ("unverified", 3)


def test_a_matrix_function_is_judged_on_matrices_with_something_in_them(bench):
    wrong = PRODUCT.replace("b[k][j]", "b[k][j % 3]")
    assert bench(PRODUCT).check(wrong).verdict == "different"


def test_only_what_rounding_explains_is_the_same(bench):
    subject = bench(
        "def f(ms: int) -> float:\n    return 1_700_000_000.0 + ms / 1000\n",
        assume=("0 <= ms < 5000",),
    )
    assert subject.check("def f(ms): return 1_700_000_000.0 + ms // 1000").verdict == "different"
    assert subject.check("def f(ms): return ms / 1000 + 1_700_000_000.0").verdict == "same"


def test_a_workload_never_weakens_the_check(bench):
    module = "def f(words):\n    return sorted(words, key=lambda word: len(word.strip()))\n"
    app = "import subject, types\nfor n in range(40):\n"
    app += "    words = [types.SimpleNamespace(strip=('a' * k).strip) for k in range(n)]\n"
    app += "    print(len(subject.f(words)))\n"
    unstable = "def f(words): return sorted(words[::-1], key=lambda word: len(word.strip()))"
    for options in ({}, {"workload": "python app.py"}):
        subject = bench(module, files={"app.py": app}, **options)
        assert subject.check(unstable).verdict == "different"


def test_code_that_only_a_failing_test_would_reach_is_unjudged(bench):
    module = "import zlib\ndef f(s: str):\n    return 1 if zlib.crc32(s.encode()) == 4321 else s\n"
    tests = "import subject\ndef test_a():\n    assert not subject.f('')\n"
    tests += "def test_b():\n    assert subject.f(open('/absent').read())\n"
    subject = bench(module, files={"test_it.py": tests}, tests="pytest -q", search_time=2)
    assert subject.check(module.replace("return 1", "return 2")).verdict == "unverified"


@pytest.mark.parametrize(
    "body", ["_twice(Box(self.size).size)", "_twice(self.other() + 1)", "2 * self.size"]
)
def test_code_that_the_patch_leaves_alone_is_not_held_against_it(bench, body):
    found = bench(BOX, "Box.doubled").check(f"def doubled(self):\n    return {body}")
    assert found.verdict == "same", found.reason


def test_counts_in_other_places_are_no_near_miss_in_order(bench):
    module = """
    def f(xs: list[int]) -> list[int]:
        counts = [0] * 4
        for x in xs:
            counts[x % 4] += 1
        return counts
    """
    found = bench(module).check(module.replace("x % 4", "(x + 1) % 4"))
    assert (found.verdict, found.near_miss) == ("different", ())


def test_annotations_are_not_asked_for_where_they_stand(bench):
    module = "def f(code: str) -> int:\n    assert hash(code) == 77\n    return 1\n"
    obstacle = bench(module).judge.baseline.obstacle
    assert "--example" in obstacle
    assert "nnotate" not in obstacle


def test_a_frame_in_a_counterexample_is_drawn_as_a_table(bench):
    module = """
    import pandas as pd
    def f(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows["amount"] >= 5]
    """
    subject = bench(module, examples=('f(pd.DataFrame({"amount": [1, 9]}))',))
    shown = subject.check(module.replace(">=", ">")).counterexample
    assert shown.call.endswith(")\n# 'amount'\n#        5")
    assert (shown.original.split(), shown.candidate.split()) == (
        ["'amount'", "0", "5"],
        ["'amount'"],
    )


def test_a_handler_may_be_written_otherwise_once_each_type_was_caught(bench):
    module = """
    def f(xs: list[int], n: int):
        try:
            return 1 // xs[n]
        except (IndexError, ZeroDivisionError):
            return None
    """
    wider = module.replace("IndexError", "LookupError")
    assert bench(module).check(wider).verdict == "same"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("(-1, 1)", "(-2, 1)", "unverified"),
        ("* 1", "// 1", "same"),
        (": (-1, 1)}", ": (-1, 1, 7)}", "unverified"),
        ("= 0", "= -0", "same"),
    ],
)
def test_an_edited_value_in_a_function_needs_an_outcome_that_depends_on_it(
    bench, old, new, verdict
):
    module = """
    def f(n: int, key: str):
        least = 0
        signs = {"plain": (0, 1), "rare"[::-1] * 9: (-1, 1)}
        return max(least, n * 1 or 0) in signs.get(key, signs["plain"]), n * 1
    """
    assert bench(module).check(module.replace(old, new)).verdict == verdict


def test_the_examples_of_the_docs_are_a_way_in(bench):
    module = """
    import zlib
    class Lock:
        def __init__(self, code):
            if zlib.crc32(code.encode()) != zlib.crc32(b"open" + bytes(3) + b"sesame"[::-1]):
                raise ValueError
        def _turn(self, times):
            return times + 1
    def opened(code, times):
        return Lock(code)._turn(times)
    """
    readme = ">>> from subject import *\n>>> missing()\n>>> opened('open\\0\\0\\0emases', 2)\n3\n"
    subject = bench(module, "Lock._turn", {"README.rst": readme})
    assert subject.without_rules(module.replace("+ 1", "+ 2")).verdict == "different"


def test_the_size_of_a_block_is_judged_by_inputs_that_are_larger(bench):
    module = """
    import io
    def f(data: bytes):
        stream, total = io.BytesIO(data), 0
        while block := stream.read(128):
            total += sum(block)
        return total
    """
    assert bench(module).check(module.replace("128", "1024")).verdict == "same"


def test_an_operand_whose_operator_was_turned_has_to_be_evaluated(bench):
    module = "import zlib\ndef f(s: str):\n    return s, s * (zlib.crc32(s.encode()) == 9) or ''\n"
    found = bench(module, search_time=1).check(module.replace(") or", ") and"))
    assert (found.verdict, "no input evaluated `''`" in found.reason) == ("unverified", True)


def test_a_tie_that_only_rounding_makes_does_not_count(bench):
    module = "def f(n: int):\n    return n, 2**70 + 2 * (n % 9) - 7 < 2.0**70\n"
    found = bench(module, search_time=1).check(module.replace("<", "<="))
    assert "equal" in found.reason, found


def test_edited_arithmetic_needs_an_outcome_that_depends_on_its_exact_value(bench):
    module = "def f(n: int):\n    return n, max(n % 2 + 20, 50)\n"
    case = bench(module, search_time=1)
    assert case.check("def f(n):\n    return n, max(n % 2 - 20, 50)").verdict == "unverified"


def test_a_method_whose_name_is_mangled_can_be_the_target(bench):
    module = "class Box:\n    def __twice(self, n: int):\n        return n + n\n"
    found = bench(module, "Box.__twice").check("def __twice(self, n):\n    return n * n")
    assert "._Box__twice(" in found.counterexample.call


def test_a_type_of_fixed_width_is_given_more_than_it_holds(bench):
    module = "import ctypes\ndef f(data: bytes):\n    return len(data)\n"
    found = bench(module).without_rules(
        module.replace("len(data)", "ctypes.c_uint16(len(data)).value")
    )
    assert found.verdict == "different"


def test_an_examples_file_is_also_read_as_its_very_bytes(bench):
    module = (
        "from pathlib import Path\ndef f(path: Path):\n    return path.read_text().split('\\n')\n"
    )
    files = {"a.jsonl": '{"n": 1}\n\n{"n": 2}'}
    case = bench(module, files=files, examples=("f(Path('a.jsonl'))",))
    found = case.check(
        "def f(path):\n    return path.read_text().replace('\\n\\n', '\\n').split('\\n')"
    )
    assert found.verdict == "different"


def test_a_global_that_the_original_sets_out_of_sight_may_be_set_in_plain_view(bench):
    module = """
    CALLS = 0
    def _count():
        global CALLS
        CALLS += 1
    def f(n: int):
        globals()["_co" + "unt"]()
        return n
    """
    found = bench(module).check("def f(n):\n    global CALLS\n    CALLS += 1\n    return n")
    assert found.verdict == "same", found.reason


def test_a_large_argument_does_not_hide_the_one_that_differs(bench):
    module = "def f(big: list[int], out: list[int]):\n    big[:] = range(21_000)\n"
    found = bench(module).check(f"{module}    out.append(12345)\n").counterexample
    assert "12345])" in found.candidate


def test_examples_that_are_equal_but_of_other_types_are_all_kept(bench):
    case = bench("def f(n):\n    return n\n", examples=("f(1)", "f(1.0)", "f(True)"))
    assert case.check("def f(n):\n    return n + 0").verdict == "different"


def test_code_may_hold_a_number_of_thousands_of_digits():
    assert 7 in from_code([ast.parse(f"x = 7, 0x{'f' * 5000}")]).numbers
