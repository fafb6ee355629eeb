"""Parses a candidate, in which a method may come indented or under its qualified name."""

import ast
import re

from optimizer.source.analysis.syntax import parse
from optimizer.source.analysis.versions import OWN_PYTHON, newer_python_for
from optimizer.source.change.extract.rewrite import Refusal

# Python parses an integer of this length, but refuses to print it.
_HUGE_LITERAL = re.compile(r"0[xob][\da-f_]{3500}", re.IGNORECASE)
_QUALIFIED = re.compile(r"(\s*(?:async +)?def +)([\w.]+)\.(\w+.*)")
_STARTS = ("def ", "async def ", "@", "import ", "from ", "class ")
_QUOTED_CHARS = 120


def normalised(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse_candidate(candidate: str) -> tuple[str, ast.Module, dict[int, str]]:
    """The text as it was parsed, its tree, and by line the class of each `def Class.method`."""
    if _HUGE_LITERAL.search(candidate):
        raise Refusal("An integer literal has thousands of digits. Compute it instead.")
    lines = normalised(candidate).split("\n")
    owners: dict[int, str] = {}
    while True:
        text = "\n".join(lines)
        try:
            return text, parse(text), owners
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if error.msg == "unexpected indent" and lines[at].lstrip().startswith(_STARTS):
                # A block around it leaves its strings as they are.
                lines.insert(at, "if True:")
            elif qualified := _QUALIFIED.fullmatch(lines[at]):
                lines[at], owners[at + 1] = qualified[1] + qualified[3], qualified[2]
            else:
                raise syntax_refusal(text, error) from error


def syntax_refusal(text: str, error: SyntaxError) -> Refusal:
    where = f" on line {error.lineno}" if error.lineno else ""
    if needed := newer_python_for(text):
        return Refusal(
            f"The code uses syntax of Python {needed}{where}, and optimize runs on "
            f"{OWN_PYTHON}. Do without it, or install optimize on Python {needed}."
        )
    quoted = f" (`{error.text.strip()[:_QUOTED_CHARS]}`)" if error.text else ""
    return Refusal(f"The code has a syntax error{where}{quoted}: {error.msg}. Write valid Python.")
