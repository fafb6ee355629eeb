"""Cuts code out of a text, indents it anew and puts it in. The insides of strings stay."""

import ast
import codecs
import io
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from optimizer.source.analysis.names import Definition, Function
from optimizer.source.analysis.syntax import first_line, is_string, last_line
from optimizer.source.change.extract.rewrite import Refusal

_NOT_CODE = (tokenize.COMMENT, tokenize.NL, tokenize.ENDMARKER)


@dataclass(frozen=True)
class LineEdit:
    """The lines `start:stop`, counted from 0, give way to `text`."""

    start: int
    stop: int
    text: str | None  # None for no line at all


def edited(source: bytes, edits: Sequence[LineEdit]) -> bytes:
    """Keeps the encoding, a BOM, the line ends and a missing final newline."""
    encoding = tokenize.detect_encoding(io.BytesIO(source).readline)[0].removesuffix("-sig")
    mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    lines = source.removeprefix(mark).splitlines(keepends=True)
    first = b"".join(lines[:1])
    line_end = first[len(first.rstrip(b"\r\n")) :] or b"\n"
    if unterminated := bool(lines) and not lines[-1].endswith((b"\n", b"\r")):
        lines[-1] += line_end
    pieces, done = [mark], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.stop)):
        try:
            new = [] if edit.text is None else edit.text.encode(encoding).split(b"\n")
        except UnicodeEncodeError as error:
            raise Refusal(
                f"The file's encoding, {encoding}, has no {error.object[error.start]!a}. "
                "Write it as an escape."
            ) from error
        # In a file of mixed line ends, a line that stays keeps its own.
        old = {line.rstrip(b"\r\n"): line for line in lines[edit.start : edit.stop]}
        pieces += [*lines[done : edit.start], *(old.get(line, line + line_end) for line in new)]
        done = max(done, edit.stop)
    result = b"".join([*pieces, *lines[done:]])
    return result.rstrip(b"\r\n") if unterminated else result


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def before(line: str, offset: int) -> str:
    """The part of the line ahead of an `ast` column, which counts UTF-8 bytes."""
    return line.encode()[:offset].decode()


def starts_line(lines: Sequence[str], statement: ast.stmt) -> bool:
    return not before(lines[statement.lineno - 1], statement.col_offset).strip()


def commented_start(lines: Sequence[str], statement: ast.stmt) -> int:
    """The first line of the statement, or of the comments directly above it."""
    line = first_line(statement)
    margin = indentation(lines[line - 1])
    while line > 1 and lines[line - 2].startswith(f"{margin}#"):
        # A line that looks like a comment may be the end of a string.
        if '"""' in lines[line - 2] or "'''" in lines[line - 2]:
            break
        line -= 1
    return line


def cut(lines: Sequence[str], statement: ast.stmt, *, commented: bool = True) -> str:
    """The statement, with the comments above it, at the left margin."""
    if shares_a_line(lines, statement):
        return ast.unparse(statement)
    start = commented_start(lines, statement) if commented else first_line(statement)
    return reindent("\n".join(lines[start - 1 : last_line(statement)]))


def shares_a_line(lines: Sequence[str], statement: ast.stmt) -> bool:
    rest = lines[last_line(statement) - 1].encode()[statement.end_col_offset :].strip()
    return not starts_line(lines, statement) or rest.startswith(b";")


def split_function(lines: Sequence[str], function: Function) -> tuple[int, str]:
    """The line on which the header and docstring end, and the rest of the body, at the margin."""
    documented = is_string(function.body[0])
    code = function.body[documented:]
    end = last_line(function.body[0]) if documented else header_end(lines, function)[0]
    if code and not starts_line(lines, code[0]):
        return end, "\n".join(map(ast.unparse, code))
    return end, reindent("\n".join(lines[end : last_line(function)]))


def header_end(lines: Sequence[str], function: Definition) -> tuple[int, int]:
    """The line and column just past the colon."""
    depth = 0
    for token in _tokens(lines[function.lineno - 1 : last_line(function)]):
        if token.type == tokenize.OP:
            depth += (token.string in ("(", "[", "{")) - (token.string in (")", "]", "}"))
            if token.string == ":" and depth == 0:
                break
    return function.lineno + token.end[0] - 1, token.end[1]


def reindent(code: str, margin: str = "", step: str = "    ") -> str:
    """Puts the outermost statements at `margin`, and each block one `step` further in."""
    lines = code.split("\n")
    result = list(lines)
    blocks: list[str] = []
    old = new = ""
    placed = 0
    comments: list[int] = []
    fresh = True
    for token in _tokens(lines):
        row = token.start[0] - 1
        if token.type in (tokenize.INDENT, tokenize.DEDENT) or row >= len(lines):
            continue
        if fresh and token.type in _NOT_CODE:
            comments += [row] if token.type == tokenize.COMMENT else []
            continue
        if fresh:
            earlier = {block: margin + step * depth for depth, block in enumerate(blocks)}
            old = indentation(lines[row])
            blocks = [*blocks[: blocks.index(old) if old in blocks else None], old]
            new = margin + step * (len(blocks) - 1)
            for comment in comments:
                written = indentation(lines[comment])
                own = earlier.get(written, new + written[len(old) :])
                result[comment] = own + lines[comment].lstrip()
            comments.clear()
        if row >= placed and lines[row].strip():
            extra = indentation(lines[row])[len(old) :]
            extra = extra.replace("    ", step) if step == "\t" else extra.replace("\t", step)
            result[row] = new + extra + lines[row].lstrip(" \t")
        # A token that spans lines is a string, and those lines must stay as they are.
        placed = token.end[0]
        fresh = token.type == tokenize.NEWLINE
    return "\n".join(result)


def _tokens(lines: Sequence[str]) -> Iterator[tokenize.TokenInfo]:
    return tokenize.generate_tokens((f"{line}\n" for line in lines).__next__)
