"""Text from a user or a model, made safe to show: it stays text, whatever it holds."""

import re
from typing import TextIO

from rich.console import Console
from rich.text import Text

# Control characters but tab and line feed, the marks that reorder a line, and lone surrogates.
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def open_console(stream: TextIO) -> Console:
    # Soft wrapping leaves a long command or call on one line, where it can be copied.
    return Console(file=stream, markup=False, emoji=False, highlight=False, soft_wrap=True)


def visible(text: str) -> str:
    return _NOT_TEXT.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return _inert(re.sub("[\n\u2028\u2029]", " ", visible(text)))


def _inert(text: str) -> str:
    """Any output may land in a CI log, whose runner obeys `::` at a line's start and `##[`."""
    return re.sub(r"(?m)^([^\S\n]*)::", r"\1./::", re.sub(r"##(?=\w*\[)", "## ", text))


def literal(text: str, style: str = "") -> Text:
    return Text(_inert(visible(text)), style=style)


def fence_for(text: str, least: int) -> str:
    """Backticks for Markdown that nothing in the text can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
