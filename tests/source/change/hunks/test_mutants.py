import ast
from datetime import date

import pytest

from optimizer.source.change.hunks.mutants import code_mutants, text_mutant


@pytest.mark.parametrize("day", ["2024-12-31", "2024-01-01", "2024-02-10"])
def test_a_mutant_of_a_date_is_another_date(day):
    in_a_file = text_mutant([day], range(1), ["2024-12-02"])
    [in_code] = code_mutants(repr(day).encode(), [ast.parse(repr(day)).body[0].value])
    assert date.fromisoformat(day) not in map(date.fromisoformat, (in_a_file, eval(in_code)))
