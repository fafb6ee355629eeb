import pandas as pd
import pytest

from optimizer.inputs.shrinking import shrinks

TOTAL = "import pandas as pd\ndef f(sales: pd.DataFrame): return len(sales)"
SALES = """pd.DataFrame({
    'region': ['north', 'south', 'north'],
    'units': [1, 20, 3],
    'price': [1.5, None, 2.0],
    'paid': [True, False, True],
    'left': pd.array([1, None, 2], dtype='Int16'),
    'size': pd.Categorical(['s', 'l', 's'], ['s', 'l'], ordered=True),
    'at': pd.to_datetime(['2024-01-01 10:00', None, '2024-06-01 00:00']).tz_localize('UTC'),
})"""


@pytest.mark.parametrize(
    "table",
    [
        SALES,
        "pd.DataFrame({'a': [1, 2]}, index=[7, 3])",
        "pd.DataFrame({'a': [1, 2]}, index=[7, 7])",
        "pd.DataFrame({0: ['x', None]}, dtype=object).rename_axis('row')",
        "pd.Series([1.5, 2.5], index=['a', 'b'], name='load')",
    ],
)
def test_an_example_is_shown_as_code_that_rebuilds_it(inputs, table):
    sales = inputs("import pandas as pd\ndef f(table): return table", f"f({table})")
    given, rebuilt = eval(table), eval(sales.shown(sales.examples[0])[1:])
    assert sales.examples[0].parts[0].kind == "table"
    assert rebuilt.equals(given)
    assert rebuilt.index.name == given.index.name


def test_rows_and_labels_vary_and_the_schema_does_not(inputs):
    sales = inputs(TOTAL, f"f({SALES})")
    calls = [*sales.fresh(60), *(sales.variation.varied(sales.examples[0]) for _ in range(60))]
    frames = [frame for [frame] in map(sales.arguments, calls)]
    assert all(frame.dtypes.equals(eval(SALES).dtypes) for frame in frames)
    assert all(frame.index.is_unique for frame in frames)
    assert any(frame.empty for frame in frames)
    assert any(frame.duplicated().any() for frame in frames)
    assert any(frame.region.isna().any() for frame in frames)
    assert any(not frame.index.is_monotonic_increasing for frame in frames)


def test_a_frame_grows_with_its_categories_and_shrinks_with_its_columns(inputs):
    sales = inputs(TOTAL, f"f({SALES})")
    [large] = sales.arguments(sales.grown(sales.typical_plan(sales.examples[0]), 500))
    assert (len(large), set(large.region)) == (500, {"north", "south"})
    assert large.units.nunique() > 100
    [small] = sales.arguments(next(shrinks(sales.domain, sales.examples[0])))
    assert len(small) < 3
    assert small.dtypes.equals(large.dtypes)


@pytest.mark.parametrize("annotation", [": pd.DataFrame", ""])
def test_with_no_example_the_columns_come_from_the_body(inputs, annotation):
    report = inputs(f"""
    import pandas as pd
    def f(orders{annotation}, people: pd.DataFrame):
        paid = orders[orders["status"].str.lower() == "paid"].merge(people, on="buyer")
        paid["total"] = paid.apply(lambda row: row.price * 2, axis=1) if len(paid) else 0.0
        months = orders.sort_values("at")["at"].dt.month
        return paid.groupby("buyer")["total"].sum(), months, people["age"].mean()
    """)
    orders, people = report.arguments(report.fresh(1)[0])
    assert {name: kind.kind for name, kind in orders.dtypes.items()} == {
        "status": "O",
        "buyer": "O",
        "price": "f",
        "at": "M",
    }
    assert {"buyer", "age"} <= set(people.columns)
    assert len(report.working(20)) > 15


def test_a_label_is_told_from_a_position(inputs):
    peak = inputs("import pandas as pd\ndef f(s: pd.Series): return int(s.argmax())")
    assert peak.tell_apart("def f(s): return int(s.idxmax()) if s.notna().any() else s.argmax()")
    assert all(isinstance(peak.arguments(call)[0], pd.Series) for call in peak.fresh(10))
