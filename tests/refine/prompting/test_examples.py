import ast
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, get_type_hints

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optimizer.refine.prompting.examples import (
    Example,
    all_examples,
    change_examples_for,
    examples_for,
)
from optimizer.source.analysis.patterns import Kind, find_patterns

each_example = pytest.mark.parametrize("example", all_examples(), ids=lambda e: e.kinds[0])

# Few distinct values, so that items collide, and small ones, so that the slow versions finish.
INTS = st.integers(-3, 15)
WORDS = st.text("ab ", max_size=2)
VALUES: dict[object, st.SearchStrategy[Any]] = {
    int: INTS,
    list[int]: st.lists(INTS),
    list[str]: st.lists(WORDS),
    list[tuple[str, str]]: st.lists(st.tuples(WORDS, WORDS)),
}


def definition(code: str) -> ast.FunctionDef:
    function = ast.parse(code).body[-1]
    assert isinstance(function, ast.FunctionDef)
    return function


def load(code: str) -> Any:
    namespace: dict[str, Any] = {}
    exec(code, namespace)
    return namespace[definition(code).name]


def outcome(function: Callable[..., object], arguments: dict[str, Any]) -> str:
    try:
        return repr(function(**arguments))
    except ZeroDivisionError as error:
        return repr(error)


@each_example
def test_an_example_keeps_the_behaviour(example: Example) -> None:
    before, after = load(example.before), load(f"{example.imports}\n{example.after}")
    hints = get_type_hints(before)
    del hints["return"]

    @settings(max_examples=60, deadline=None, database=None, derandomize=True)
    @given(st.fixed_dictionaries({name: VALUES[hint] for name, hint in hints.items()}))
    def agree(arguments: dict[str, Any]) -> None:
        assert outcome(after, arguments) == outcome(before, arguments)

    agree()


@each_example
def test_an_example_has_the_pattern_that_it_is_filed_under(example: Example) -> None:
    assert example.kinds[0] in [p.kind for p in find_patterns(definition(example.before))]


def test_no_example_is_a_fixture() -> None:
    fixtures = (Path(__file__).parents[3] / "fixtures").glob("*.py")
    names = {definition(path.read_text()).name for path in fixtures}
    assert names
    assert not names & {definition(example.before).name for example in all_examples()}


def test_examples_follow_the_patterns_and_one_remains_where_none_fits() -> None:
    chosen = examples_for([Kind.COUNT, Kind.COUNT, Kind.FRONT, Kind.SORT], limit=2)
    assert [example.kinds[0] for example in chosen] == ["count", "front"]
    assert len(examples_for([], limit=2)) == 1


def both_versions(kind: str) -> list[Any]:
    [example] = change_examples_for({kind})
    namespaces: list[dict[str, Any]] = [{}, {}]
    for code, namespace in zip((example.before, example.after), namespaces, strict=True):
        exec(code, namespace)
    return [list(namespace.values())[-1] for namespace in namespaces]


def test_the_example_of_one_query_keeps_the_behaviour() -> None:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            "CREATE TABLE author(id, name); CREATE TABLE book(id, author, title);"
            "INSERT INTO author VALUES (2, 'b'), (1, 'a'), (3, 'c');"
            "INSERT INTO book VALUES (2, 1, 'x'), (1, 1, 'y'), (3, 3, 'x'), (4, NULL, 'z');"
        )
        before, after = both_versions("queries")
        assert after(db) == before(db) == [("a", ["y", "x"]), ("b", []), ("c", ["x"])]


def test_the_example_of_whole_columns_keeps_the_behaviour() -> None:
    trips = pd.DataFrame({"zone": ["a", None, "z", "b"], "km": [2, 3, 4, 5]}, index=[7, 7, 1, 0])
    zones = pd.DataFrame({"zone": ["a", "a", None, "b"], "rate": [1.5, 9.0, 8.0, None]})
    before, after = both_versions("rows")
    assert repr(after(trips, zones)) == repr(before(trips, zones)) == "[3.0, 3.0, 4.0, nan]"


def test_the_example_of_an_index_keeps_the_behaviour() -> None:
    for kind in both_versions("own_list"):
        room = kind()
        for owner, coat in ("ax", "by", "az", "aw"):
            room.leave(owner, coat)
        assert room.take_last() == ("a", "w")
        room.coats_of("a").clear()
        assert (room.coats_of("a"), room.coats_of("c")) == (["x", "z"], [])
