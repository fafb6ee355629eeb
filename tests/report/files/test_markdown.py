import pytest
from markdown_it import MarkdownIt

from tests.report.runs import write_run

MARKUP = [
    "` ``` </code><img src=x> [a](b) ![c](d)\n\n# Heading\n- item\n```",
    "ask @someone about #12",
    "see www.example.invalid",
    "https://example.invalid :tada: &amp; $x$ *a* _b_ ~~c~~",
    "1. item",
    "- item",
    "     indented",
]


def summary_of(root, **run):
    return (write_run(root, **run) / "summary.md").read_text(encoding="utf-8")


def structure(markdown):
    return [token.type for token in MarkdownIt("commonmark").parse(markdown)]


def test_it_gives_the_result_the_diff_the_evidence_and_its_limits(tmp_path):
    text = summary_of(tmp_path, allow=("order",))
    assert text.startswith("## `slow.py::dedupe`: improved\n")
    assert "41.0x on the typical workload (95% interval 38.2x to 44.1x)" in text
    assert "\n+    return list(dict.fromkeys(items))\n" in text
    assert "- The order of the items in a returned list or dict.\n" in text
    assert "Rejected round 1 on `dedupe([1, 0])`" in text


@pytest.mark.parametrize("words", MARKUP)
def test_words_from_a_model_or_a_user_start_no_markup(tmp_path, words):
    rewrite = "def dedupe(items):\n    '''\n```\n# Heading\n'''\n    return [*{*items}, '````']\n"
    text = summary_of(tmp_path, words=words, counterexample=words, rewrite=rewrite)
    assert structure(text) == structure(summary_of(tmp_path))
    inline = [child for token in MarkdownIt().parse(text) for child in token.children or ()]
    assert {child.type for child in inline} == {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    prose = "".join(child.content for child in inline if child.type == "text")
    assert not [mark for mark in ("@", "#", "www", "//", ":tada:", "$x") if mark in prose]


def test_it_stays_short_however_long_the_run(tmp_path):
    assert len(summary_of(tmp_path, rejected=200, words="word " * 2000)) < 6000
