import pytest

from optimizer.inputs.generate.plans import Plan, describe
from optimizer.inputs.recipes import Node

LOOPS = """
    out = [[0] * len(b[0]) for _ in a] if b else []
    for i in range(len(a)):
        for k in range(len(b)):
            for j in range(len(b[0])):
                out[i][j] += a[i][k] * b[k][j]
    return out
"""
# A plus sign refuses a text, which a guess may try and a huge number would multiply.
PRODUCTS = [
    "def f(a: list[list[int]], b: list[list[int]]):" + LOOPS,
    "def f(a, b):" + LOOPS,
    "def f(a, b): return [[sum(+x * +y for x, y in zip(r, c)) for c in zip(*b)] for r in a]",
    "def f(a, b): return a.T.T @ b if a.shape[1] and b.shape[1] else None",
]


def sides(matrix):
    widths = {len(row) for row in matrix}
    return (len(matrix), widths.pop()) if len(widths) == 1 else (0, 0)


@pytest.mark.parametrize("text", PRODUCTS)
def test_matrices_often_conform_for_a_product_and_are_not_empty(inputs, text):
    product = inputs(text)
    pairs = [(*sides(a), *sides(b)) for a, b in map(product.arguments, product.fresh(300))]
    conforming = [(a, b, c) for a, b, also_b, c in pairs if b == also_b and min(a, b, c) > 1]
    assert len(conforming) > 30
    assert {1, 3} <= {len(set(each)) for each in conforming}, "square ones, and a by b by c"


@pytest.mark.parametrize("text", PRODUCTS)
def test_matrices_conform_when_they_are_grown(inputs, text):
    product = inputs(text)
    for seed in product.working(30):
        plan = product.typical_plan(seed)
        assert [*map(sides, product.arguments(product.grown(plan, 400)))] == [(21, 21)] * 2
    assert describe(product.domain, plan, 400) == "a: 21 by 21 (random), b: 21 by 21 (random)"


def test_no_matrix_stays_empty_beside_a_grown_one(inputs):
    product = inputs(PRODUCTS[0])
    plan = Plan(Node("call", "", (Node("list"), Node("list"))), ("random", "small"))
    assert sides(product.arguments(product.grown(plan, 400))[1]) == (21, 21)


def test_a_vector_grows_to_the_side_of_its_matrix(inputs):
    applied = inputs("""
    def f(m: list[list[float]], v: list[float]):
        return [sum(m[i][j] * v[j] for j in range(len(v))) for i in range(len(m))]
    """)
    m, v = applied.arguments(applied.grown(applied.typical_plan(applied.working()[0]), 400))
    assert sides(m) == (len(v), len(v)) == (21, 21)


def test_rows_that_are_no_matrix_keep_their_width(inputs):
    edges = inputs("def f(edges): return [u + v for u, v in edges]", "f([[1, 2], [2, 3]])")
    [grown] = edges.arguments(edges.grown(edges.typical_plan(edges.examples[0]), 400))
    assert sides(grown) == (400, 2)
