from pathlib import Path

import pytest

from optimizer.refine.history import History
from tests.refine.histories import new_history


@pytest.fixture
def history(tmp_path: Path) -> History:
    return new_history(tmp_path)
