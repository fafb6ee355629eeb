"""Data files as tables, and variations that keep their schema."""

import csv
import io
import json
import sqlite3
from random import Random

import pytest

from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.worlds.databases import read_database
from optimizer.inputs.worlds.files import read_text_file
from optimizer.inputs.worlds.variation import WorldVariation, link_by_name

SCHEMA = """
create table user (id integer primary key, mail text not null unique, active bool not null);
create table sale (id integer primary key, user references user, day date, price real not null);
create table audit (note text);
create trigger noted after insert on sale begin insert into audit values ('sold'); end;
pragma user_version = 7;
"""


def worlds(*data, count=150):
    tables = [table for each in data for table in each.tables]
    link_by_name(tables)
    vary = WorldVariation(tables, [], Literals(numbers=(100,), texts=("vip",)), Random(0))
    return [vary.varied(vary.cut()) for _ in range(count)]


def written(data, rows, folder):
    """What the file holds, which its Python must write too."""
    exec(data.python(rows), {"copy": folder, "sqlite3": sqlite3})
    return data.files(rows)[data.path], (folder / data.path).read_bytes()


@pytest.mark.parametrize(
    ("path", "content", "rows"),
    [
        ("a.csv", b'id,name\n1,"Lee, A"\n2,"two\nlines"\n', 2),
        ("a.csv", b"\xef\xbb\xbfSales\r\n\r\nid;price\r\n1;2,5\r\n2;3,0\r\n3;Z\xfcrich\r\n", 3),
        ("a.tsv", b"id\tid\n1\t2\n", 1),
        ("a.csv", b"name\nann\nbo\n", 2),
        ("a.jsonl", b'{"a": [1, {"b": 2}]}\n7\n', 2),
        ("a.json", b'{"unit": "m", "data": {"rows": [{"a": 1}, {"a": 2}]}}\n', 2),
        ("a.json", json.dumps({f"k{n}": [n] for n in range(30)}).encode() + b"\n", 30),
        ("a.log.1", b"GET  /a 200\nrestart\n", 2),
    ],
)
def test_a_file_is_written_again_as_it_was_and_can_be_varied(tmp_path, path, content, rows):
    data = read_text_file(path, content)
    [table] = data.tables
    assert len(table.rows) == rows
    assert written(data, {table: table.rows}, tmp_path) == (content, content)
    assert len({data.files(world.rows)[path] for world in worlds(data)}) > 20


@pytest.mark.parametrize(
    ("path", "content"),
    [("a.csv", b""), ("a.csv", b"id\n"), ("a.json", b"{"), ("a.yaml", b"- 1"), ("a.dat", b"\0")],
)
def test_a_file_without_rows_is_left_alone(path, content):
    assert read_text_file(path, content) is None


def test_a_csv_file_keeps_its_columns_and_meets_each_kind_of_variation():
    lines = (f"{n},{n % 40},2024-01-{n % 28 + 1:02},{n}.25,paid\n" for n in range(200))
    sales = read_text_file("s.csv", ("id,user_id,day,price,state\n" + "".join(lines)).encode())
    users = read_text_file("u.csv", ("id,n\n" + "".join(f"{n},u\n" for n in range(40))).encode())
    found = worlds(sales, users, count=400)
    files = [sales.files(world.rows)["s.csv"].decode() for world in found]
    rows = [row for text in files for row in csv.DictReader(io.StringIO(text))]
    assert all(list(row) == ["id", "user_id", "day", "price", "state"] for row in rows)
    assert {"PAID", "vip", ""} <= {row["state"] for row in rows}
    assert "100.00" in {row["price"] for row in rows}
    assert any("January" in row["day"] or "/" in row["day"] for row in rows)
    assert any(len(set(lines)) < len(lines) for lines in map(str.splitlines, files))
    assert any("TZ" in world.variables for world in found)


def test_a_database_keeps_its_schema_its_constraints_and_its_links(tmp_path):
    source = sqlite3.connect(":memory:")
    source.executescript(SCHEMA)
    source.executemany(
        "insert into user values (?, ?, ?)", [(n, f"u{n}@x", n % 2) for n in range(50)]
    )
    source.executemany(
        "insert into sale values (?, ?, '2024-01-05', 1.5)", [(n, n % 50) for n in range(99)]
    )
    source.commit()
    data = read_database("a.db", source.serialize(), None, ["SELECT * FROM sale"])
    sizes = set()
    for world in worlds(data, count=40):
        (tmp_path / "a.db").write_bytes(source.serialize())
        built, pasted = (sqlite3.connect(":memory:") for _ in range(2))
        for database, content in zip(
            (built, pasted), written(data, world.rows, tmp_path), strict=True
        ):
            database.deserialize(content)
        assert list(built.iterdump()) == list(pasted.iterdump())
        assert not built.execute("pragma foreign_key_check").fetchall()
        assert built.execute("pragma user_version").fetchone() == (7,)
        assert not built.execute("select * from user where active not in (0, 1)").fetchall()
        assert not built.execute("select * from sale where day != date(day)").fetchall()
        sizes.add(built.execute("select count(*) from sale").fetchone())
    assert len(sizes) > 3
