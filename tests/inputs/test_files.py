import json

import pytest

from optimizer.inputs.recipes import Node

READ = "from pathlib import Path\ndef f(path: Path): return path.read_text(encoding='utf-8')"


@pytest.mark.parametrize(
    "head",
    [
        "def f(path: Path):\n    file = path.open()",
        "def f(path: str):\n    file = open(path)",
        "def f(path):\n    file = open(path)",
    ],
)
def test_a_path_leads_to_a_file(inputs, head):
    lines = inputs(f"from pathlib import Path\n{head}\n    with file: return len(list(file))")
    assert lines.tell_apart(
        "def f(path):\n    with open(path) as file: return file.read().count('\\n')"
    )


def test_a_csv_file_keeps_its_columns_and_its_original_is_left_alone(inputs, tmp_path):
    text = "name,units\npen,5\nink,7\n"
    (tmp_path / "stock.csv").write_text(text)
    stock = inputs(READ, "f(Path('stock.csv'))")
    assert stock.outcome(stock.examples[0]).result == text
    texts = {stock.outcome(stock.variation.varied(stock.examples[0])).result for _ in range(50)}
    assert len(texts) > 25
    assert all(each.startswith("name,units\n") for each in texts)
    assert (tmp_path / "stock.csv").read_text() == text


def test_a_json_file_stays_json(inputs, tmp_path):
    (tmp_path / "limits.json").write_text('{"users": [1, 2]}')
    limits = inputs(READ, "f(Path('limits.json'))")
    values = [json.loads(limits.outcome(call).result) for call in limits.fresh(50)]
    assert any(value.get("users") for value in values)


def test_the_lines_of_a_json_lines_file_stay_records(inputs, tmp_path):
    (tmp_path / "log.jsonl").write_text('{"op": "add", "id": 1}\n{"op": "drop", "id": 2}\n')
    log = inputs(READ, "f(Path('log.jsonl'))")
    texts = [log.outcome(log.variation.varied(log.examples[0])).result for _ in range(50)]
    rows = [json.loads(line) for text in texts for line in text.splitlines()]
    assert len(set(texts)) > 25 and {type(row) for row in rows} == {dict}


def test_the_body_says_which_columns_a_file_has(inputs):
    total = inputs("""
    import csv
    def f(path):
        with open(path, newline="", encoding="utf-8") as file:
            return [row["name"].upper() for row in csv.DictReader(file) if row["units"]]
    """)
    assert any(total.outcome(call).result for call in total.working(50))


def test_a_folder_holds_files_that_match_and_none_outside_it(inputs, tmp_path):
    logs = inputs("def f(folder): return sorted(p.name for p in folder.glob('*.log'))")
    call = Node("call", "", (logs.fresh(1)[0].parts[0],))
    names = ["../../a.log", "/b.log", "..", "", "c.log"]
    files = Node("dict", "", tuple(Node("pair", "", (name, "x")) for name in names))
    logs.arguments(call.replacing(0, call.parts[0].holding([files])))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["input1", "module.py"]
    assert any(len(logs.outcome(each).result) > 1 for each in logs.working(50))
