import pytest


@pytest.mark.parametrize(
    ("text", "example"),
    [
        ("def f(lines: list[tuple[int, int]]): return sum(a * b for a, b in lines)", "[(5, 3)]"),
        ("def f(body: str): return len('Hi ' + body) * 3", "'a'"),
        ("def f(version: str): return int(version.split('.')[1]) * 3", "'1.2'"),
        ("from decimal import Decimal\ndef f(d: Decimal): return float(d * 4)", "Decimal('1.5')"),
        (
            "from datetime import date\ndef f(d: date): return (d - date(2020, 1, 1)).days * 3",
            "date(2020, 1, 5)",
        ),
    ],
)
def test_a_step_and_its_slope_land_a_computed_value_on_its_limit(inputs, text, example):
    limit, subject = 7500, inputs(text, f"f({example})")
    variation, [start] = subject.variation, subject.examples

    def gap(call):
        return limit - subject.outcome(call).result

    step = next(c for c in variation.stepped(start, 1) if gap(c) != gap(start))
    [landed] = variation.onward(start, step, gap(step) / (gap(start) - gap(step)))
    assert gap(landed) == 0


def test_each_quantity_is_first_moved_by_the_gap_itself(inputs):
    pair = inputs("def f(a: int, b: float): return a + b", "f(1, 2.5)")
    calls = [pair.shown(call) for call in pair.variation.stepped(pair.examples[0], 40)]
    assert calls[:4] == ["f(41, 2.5)", "f(-39, 2.5)", "f(1, 42.5)", "f(1, -37.5)"]
