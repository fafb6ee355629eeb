"""Which reports a finished run gets."""

import io
from collections.abc import Iterator
from pathlib import Path

from optimizer.events import Optimization, Verification
from optimizer.privacy.mask import Mask
from optimizer.record.details import Details
from optimizer.record.layout import INPUTS, PAGE, PULL_REQUEST
from optimizer.report.exported.writer import exported_test
from optimizer.report.files.markdown import pull_request
from optimizer.report.files.page import page
from optimizer.report.terminal.summary import print_result
from optimizer.report.text import open_console


def reports(
    folder: Path, result: Optimization | Verification, details: Details, mask: Mask
) -> Iterator[tuple[str, Iterator[str]]]:
    """Each file's name, with its text in pieces."""
    shareable = mask.shareable(result)
    # The test swaps one module, and so cannot hold a rewrite of others.
    has_test = (folder / INPUTS).is_file() and set(result.paths) <= {result.path}
    yield PAGE, page(folder, shareable, mask.shareable(details), mask, has_test=has_test)
    yield PULL_REQUEST, pull_request(shareable, has_test=has_test)
    if has_test:
        yield from exported_test(folder, result, details, mask)
    printed = io.StringIO()
    print_result(open_console(printed), shareable)
    yield "report.txt", iter([printed.getvalue()])
