import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optimizer.refine.replies import parse_answer, parse_critique, parse_edits, parse_question
from optimizer.refine.types import Claim

OLD = "def f(xs):\n    return sorted(xs)[0]"
NEW = "def f(xs):\n    return min(xs)"
INDENTED = "\n".join(f"   {line}" for line in NEW.split("\n"))


@pytest.mark.parametrize(
    "reply",
    [
        NEW,
        f"```python\n{NEW}\n```",
        f"```\n{NEW}\n```\nIt is faster.",
        f"~~~py\n{NEW}\n~~~",
        f"````Python\n{NEW}\n````",
        f"```python\n{NEW}",
        f"```python\n{NEW}```",
        f"```{NEW}\n```",
        f"Here it is: ```python\n{NEW}\n```",
        f"1. The code:\n   ```python\n{INDENTED}\n   ```",
        f"```python\n{NEW}\n```".replace("\n", "\r\n"),
        f"<code>{NEW}</code>",
        f"Sure, here you go.\n\n{NEW}\n\nThis avoids the sort, so it's faster.",
        f"{NEW}\nChange: min\nConfidence: 90",
        f"Before:\n```python\n{OLD}\n```\nAfter:\n```python\n{NEW}\n```",
        f"```python\n{NEW}\n```\nIt replaces:\n```python\n{OLD}\n```",
        f"```python\n{NEW}\n```\nUse it so:\n```python\nprint(f([1]))\n```",
        f"```python\ndef f(xs):\n    return xs[0]\n```\nNo, wait:\n```python\n{NEW}\n```",
        f"```python\n{NEW}\n```\nOr:\n```python\ndef f(xs):\n    return (",
        f"```sh\npip install nothing\n```\n```python\n{NEW}\n```",
    ],
)
def test_the_code_is_found_whatever_form_the_reply_has(reply: str) -> None:
    assert parse_answer(reply, "f", OLD).code == NEW


def test_imports_and_helpers_in_earlier_blocks_come_along() -> None:
    blocks = ["import heapq", "def unused(): ...", "def f(xs):\n    return heapq.nsmallest(1, xs)"]
    reply = "\nthen\n".join(f"```python\n{block}\n```" for block in blocks)
    assert parse_answer(reply, "f").code == f"{blocks[0]}\n\n{blocks[2]}"


def test_a_fence_inside_a_string_does_not_end_the_code() -> None:
    code = 'def f(xs):\n    return """\n    ```\n    """'
    assert parse_answer(f"```python\n{code}\n```", "f").code == code


@pytest.mark.parametrize("reply", ["", "I cannot make it faster.", "```python\n```"])
def test_a_reply_without_code_gives_none(reply: str) -> None:
    assert parse_answer(reply, "f").code == ""


@pytest.mark.parametrize(
    ("tail", "claim"),
    [
        ("Confidence: 90%\nSpeedup: 12x", Claim(0.9, 12)),
        ("- **Confidence:** 0.8\n- **Expected speed-up**: about 1,000x", Claim(0.8, 1000)),
        ("confidence = 1%\nspeedup: 50% faster", Claim(0.01, 1.5)),
        ("Confidence: high\nSpeedup: large", Claim()),
        ("Confidence: 250%\nSpeedup: 0", Claim()),
    ],
)
def test_the_claim_is_read_in_its_usual_spellings(tail: str, claim: Claim) -> None:
    assert parse_answer(f"```python\n{NEW}\n```\n{tail}", "f").claim == claim


def test_the_summary_comes_from_the_prose_and_not_from_the_code() -> None:
    reply = "```python\ndef f():\n    change = 3\n```\n**Change:** Uses `min`."
    assert parse_answer(reply, "f").summary == "Uses `min`."


def test_a_critique_loses_its_code_and_its_unfinished_sentence() -> None:
    critique = parse_critique(f"It sorts.\n```python\n{NEW}\n```\nUse min. And th", cut_off=True)
    assert critique.text == "It sorts. Use min."


@pytest.mark.parametrize(
    ("reply", "nothing_more"),
    [
        ("**NOTHING MORE**", True),
        ("It is linear. NOTHING MORE.", True),
        ("The set does nothing more than the list did.", False),
    ],
)
def test_a_critique_can_say_that_nothing_is_left(reply: str, nothing_more: bool) -> None:
    assert parse_critique(reply).nothing_more is nothing_more


FRAGMENTS = st.sampled_from(
    [
        *("```", "```python", "~~~", "\n", "\r\n", "    ", "\t", '"""', "\0", "\ud800", "(" * 300),
        *("def f(", "):", "def ", "import ", "@x", "<code>", NEW, OLD, "-" * 5000 + "1", "'\\d'"),
        *("Confidence:", "Speedup:", "Change:", "%", "9" * 400, "0", ".", ","),
    ]
)


@settings(max_examples=400, deadline=None, database=None, derandomize=True)
@given(st.lists(FRAGMENTS | st.text(max_size=8), max_size=25).map("".join))
def test_any_reply_parses_to_a_sane_claim_and_invents_no_code(reply: str) -> None:
    proposal = parse_answer(reply, "f", OLD)
    assert all(line.strip() in reply for line in proposal.code.split("\n"))
    assert proposal.claim.confidence is None or 0 <= proposal.claim.confidence <= 1
    assert proposal.claim.speedup is None or 0 < proposal.claim.speedup < 1e13
    assert "\n" not in proposal.summary + parse_critique(reply).text


PROSE = st.text(st.characters(exclude_characters="`~"), max_size=60)


@settings(max_examples=200, deadline=None, database=None, derandomize=True)
@given(PROSE, PROSE)
def test_fenced_code_survives_any_prose_around_it(before: str, after: str) -> None:
    assert parse_answer(f"{before}\n```python\n{NEW}\n```\n{after}", "f", OLD).code == NEW


@pytest.mark.parametrize(
    "form", ["```python\n{}\n```", "{}", "<pre><code>{}</code></pre>", "[PYTHON]\n{}\n[/PYTHON]"]
)
def test_tags_that_the_code_holds_are_kept(form: str) -> None:
    code = 'def f(xs):\n    # <pre>\n    return "<code>" + xs[PYTHON] + """\n</pre>\n"""'
    assert parse_answer(form.format(code), "f").code == code


@pytest.mark.parametrize(
    "reply",
    [
        "```python\n# file: a.py\nA = 1\n```\nAnd:\n```python\n# file: b/c.py\nB = 2\n```",
        "**a.py**\n\n```python\nA = 1\n```\nIn `b/c.py`:\n```python\nB = 2\n```",
        "Slow:\n```python\nx in xs\n```\n```\n# a.py\nA = 1\n```\n```\n# b/c.py\nB = 2\n```",
    ],
)
def test_edits_come_under_their_files_however_those_are_named(reply):
    assert parse_edits(reply).code == "# file: a.py\nA = 1\n\n\n# file: b/c.py\nB = 2"


def test_a_question_gives_the_names_that_it_asks_for():
    reply = "I need more.\n**Show:** `Cart.total`, shop/tax.py::rate."
    assert parse_question(reply) == ["Cart.total", "shop/tax.py::rate"]
    assert not parse_question("The profiles show: nothing.")
