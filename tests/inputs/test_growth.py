from random import Random

from optimizer.inputs.generate.plans import checking_plans


def checked(subject, size):
    plans = checking_plans(subject.domain, subject.working(20)[:5], [], Random(0))
    return (subject.arguments(subject.grown(plan, size)) for plan in plans)


def test_the_first_large_input_passes_a_limit_on_the_result_and_repeats_across_it(inputs):
    [names] = next(checked(inputs("def f(names: list[str]): return names"), 1001))
    assert len(set(names)) == 1001
    assert names[-1] == names[0]


def test_a_marker_lies_across_the_edge_of_a_block(inputs):
    reader = inputs("from typing import BinaryIO\ndef f(s: BinaryIO): return b'<end>' in s.read()")
    contents = [stream.read() for [stream] in checked(reader, 4097)]
    assert any(b"<end>" in each and b"<end>" not in each[:4096] for each in contents[:2])


def test_numbers_that_fit_32_bits_have_a_sum_that_does_not(inputs):
    lists = [xs for [xs] in checked(inputs("def f(xs: list[int]): return xs"), 300)][:8]
    assert any(max(map(abs, xs)) < 2**31 < sum(map(abs, xs)) for xs in lists)


def test_the_target_comes_between_changes_but_never_before_a_timed_call(inputs):
    text = """
    class Tally:
        def __init__(self): self.items = []
        def add(self, item: int): self.items.append(item)
        def total(self): return sum(self.items)
    """
    tally = inputs(text, target="Tally.total")
    seeds = [call for call in tally.fresh(60) if tally.shown(call).count(".total()") > 1]
    assert seeds
    for seed in seeds:
        grown = tally.shown(tally.grown(tally.typical_plan(seed), 40))
        assert (grown.count(".total()"), grown.count(".add(")) == (1, 40)
