import csv

ROWS = """
import csv

def f(line: str) -> int:
    row = [] if "\\n" in line or "\\r" in line else next(csv.reader([line]), [])
    return int(row[3]) if len(row) == 4 and row[3].isdecimal() else 0
"""


def test_fields_are_joined_and_quoted_as_the_parser_that_the_code_calls_takes_them(inputs):
    made = inputs(ROWS)
    lines = [made.arguments(call)[0] for call in made.fresh(3000)]
    quoted = [line for line in lines if '"' in line and line.isprintable()]
    assert sum(len(row) == 4 for line in quoted for row in csv.reader([line])) >= 10
