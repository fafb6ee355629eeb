"""The files that a finished run leaves for a reviewer."""

from collections.abc import Iterator
from pathlib import Path

from optimizer.events import Optimization, Verification
from optimizer.report.dossier import Dossier
from optimizer.report.layout import INPUTS, PAGE, PULL_REQUEST, PYTEST_FILE
from optimizer.report.markdown import pull_request
from optimizer.report.page import page
from optimizer.report.standalone import pytest_file


def reports(
    folder: Path, result: Optimization | Verification, dossier: Dossier
) -> Iterator[tuple[str, Iterator[str]]]:
    """Each file's name, with its text in pieces."""
    has_test = (folder / INPUTS).is_file()
    yield PAGE, page(folder, result, dossier, has_test=has_test)
    yield PULL_REQUEST, pull_request(result, has_test=has_test)
    if has_test:
        yield PYTEST_FILE, pytest_file(folder, result, dossier)
