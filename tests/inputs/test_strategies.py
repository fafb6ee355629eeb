from optimizer.inputs.generate.strategies import redrawn

MODULE = """
class Box:
    def __init__(self, size: int):
        self.size = size

def f(counts: dict[str, list[int]], box: Box, span: tuple[float, int | None]):
    return len(counts), box.size, len(span)
"""


def test_hypothesis_draws_the_plain_arguments_and_leaves_the_others(inputs):
    made = inputs(MODULE)
    calls = made.fresh(30)
    drawn = redrawn(made.domain, calls, 0)
    assert drawn == redrawn(made.domain, calls, 0) != calls
    assert [call.parts[1] for call in drawn] == [call.parts[1] for call in calls]
    assert {made.outcome(call).status for call in drawn} == {"returned"}
