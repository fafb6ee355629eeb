"""Where the inputs come from, and when they are too few to pass a rewrite on."""

import pytest

from optimizer.errors import BadInput


def unverified(assessment, words):
    assert assessment.verdict == "unverified", assessment
    assert words in assessment.reason


def test_types_are_guessed_from_the_body(bench):
    totals = bench("""
    def f(rows, minimum):
        out = {}
        for row in rows:
            if row["amount"] - minimum > 0:
                out[row["name"].lower()] = row["amount"]
        return out
    """)
    rewrite = """
    def f(rows, minimum):
        return {r["name"].lower(): r["amount"] for r in rows if r["amount"] - minimum > 0}
    """
    result = totals.check(rewrite)
    assert result.verdict == "same"
    assert "guessed from the body" in result.evidence.domain
    assert totals.check(rewrite.replace("> 0", ">= 0")).verdict == "different"


@pytest.mark.parametrize("doctest", [False, True])
def test_examples_and_doctests_set_the_types(bench, doctest):
    call = "f([(1, 'a')])"
    module = f'def f(items):\n """\n >>> {call if doctest else 1}\n """\n return sorted(items)'
    pairs = bench(module, examples=() if doctest else (call,))
    # A doctest only illustrates, so like types are tried too.
    rest = " | list[int] | list[str] (examples, and guessed from the body)"
    expected = f"items: list[tuple[int, str]]{rest if doctest else ' (examples)'}"
    assert pairs.judge.baseline.evidence.domain == expected
    assert (
        pairs.check("def f(items): return sorted(items, key=lambda p: p[0])").verdict == "different"
    )


SEARCH = "def f(xs: list[int], x: int): return sum(v < x for v in xs)"
BISECT = "from bisect import bisect_left\ndef f(xs, x):\n {}\n return bisect_left(xs, x)"


def test_an_assumption_narrows_the_domain_and_excuses_a_guard(bench):
    assert bench(SEARCH).check(BISECT.format("pass")).verdict == "different"
    narrowed = bench(SEARCH, assume=("xs and xs == sorted(xs)",), search_time=2)
    result = narrowed.check(BISECT.format("if not xs:\n  return 0"))
    assert result.verdict == "same"
    assert "assuming xs and xs == sorted(xs)" in result.evidence.domain
    assert result.evidence.notes == ("line 6 never ran: return 0",)
    unverified(narrowed.check(BISECT.format("if len(xs) < 0:\n  return 0")), "`len(xs) < 0` true")


@pytest.mark.parametrize(
    ("criteria", "words"),
    [
        ({"assume": ("len(ys) > 1",)}, "'ys'"),
        ({"assume": ("x >",)}, "not a Python expression"),
        ({"examples": ("g([1], 2)",)}, "not a call of f"),
        ({"examples": ("f([1])",)}, "missing a required argument"),
        ({"allow": ("anything",)}, "--allow"),
    ],
)
def test_a_bad_option_is_named(bench, criteria, words):
    with pytest.raises(BadInput, match=words):
        assert bench(SEARCH, **criteria).judge.baseline


def test_a_changed_line_that_never_ran_blocks_and_an_unchanged_one_is_listed(bench):
    module = """
    import zlib
    def f(text: str):
        if zlib.crc32(text.encode()) == 305419896:
            return -1
        return len(text)
    """
    hashed = bench(module, search_time=2)
    result = hashed.check(module.replace("len(text)", "text.__len__()"))
    assert (result.verdict, result.evidence.notes) == ("same", ("line 5 never ran: return -1",))
    unverified(hashed.check(module.replace("-1", "-2")), "line 5 of the candidate")
    unverified(
        hashed.check("def f(text): return len(text.encode().decode())"), "line 4 of the original"
    )


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ("import os\ndef f(n: int): return n, os.urandom(8)", "disagrees with itself"),
        (
            "def f(n: int):\n open('/elsewhere.txt', 'w').close()",
            "a write to /elsewhere.txt (subject.py, line 2)",
        ),
        ("def f(n: int):\n assert n == 7\n return n", "only 1 distinct inputs"),
        ("def f(connection): return connection.cursor()", "--example"),
    ],
)
def test_an_original_that_cannot_be_judged_says_why(bench, module, words):
    subject = bench(module, search_time=2)
    assert words in subject.judge.baseline.obstacle
    unverified(subject.check(module), words)


def test_a_small_domain_that_was_tried_whole_is_enough(bench):
    both = bench("def f(a: bool, b: bool): return a and b")
    assert both.check("def f(a, b): return a & b").verdict == "same"


def test_a_result_that_cannot_be_compared_is_not_taken_as_equal(bench):
    adder = bench("def f(on: bool): return [lambda x: x + on]")
    unverified(adder.check("def f(on): return [lambda x: on + x]"), "cannot be compared")


def test_the_same_seed_gives_the_same_counterexample(bench):
    wrong = "def f(xs, x): return sum(v < x for v in xs) + (sum(xs) % 97 == 60)"
    found = [bench(SEARCH, seed=5).check(wrong).counterexample for _ in range(2)]
    assert found[0] == found[1] is not None


def test_a_test_that_never_passed_has_not_been_seen_at_work(bench):
    secret = bench("import zlib\ndef f(text: str): return zlib.crc32(text.encode()) == 305419896")
    unverified(secret.check("def f(text): return False"), "returns False on every input")


def test_an_answer_that_the_hash_seed_decides_cannot_be_held_against_a_rewrite(bench):
    longest = bench("def f(words: list[str]): return max(set(words), key=len, default='')")
    unverified(longest.check("def f(words): return max(words, key=len, default='')"), "hash seed")


def test_a_collection_that_the_body_tests_for_is_tried_though_no_example_has_one(bench):
    original = """
    def f(kinds):
        if isinstance(kinds, list):
            return [kind.upper() for kind in kinds]
        return kinds.upper()
    """
    found = bench(original, examples=("f('a')",)).check(original.replace("kind.upper()", "kind"))
    assert found.verdict == "different"


def test_a_decorator_whose_wrapper_calls_itself_is_seen_through(bench):
    original = """
    def deep(function):
        def wrapper(*values):
            return [wrapper(v) if isinstance(v, list) else function(v) for v in values]
        return wrapper

    @deep
    def f(x: int):
        return x * 2
    """
    assert bench(original).check("@deep\ndef f(x):\n    return x + x\n").verdict == "same"


@pytest.mark.parametrize(
    ("value", "limit"),
    [
        ("list(map(complex, range(2_100_000)))", "more than 2,000,000 parts"),
        ("'x' * 60_000_000", "more than 50,000,000 characters"),
    ],
)
def test_a_result_past_a_limit_on_size_is_refused_with_the_limit(bench, value, limit):
    huge = bench(f"def f(n: int):\n    return {value}\n")
    found = huge.check("def f(n):\n    return n\n")
    assert found.verdict == "unverified"
    assert limit in found.reason


def test_one_input_with_too_large_a_result_does_not_spoil_the_others(bench):
    original = "def f(n: int):\n    return '-' * (60_000_000 if n == 77 else n % 5)\n"
    assert bench(original).check(original.replace("'-' *", "'-' * 1 *")).verdict == "same"
