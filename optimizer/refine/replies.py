"""Takes the code, the claim and the critique from whatever form a reply has."""

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass

from optimizer.refine.types import Claim
from optimizer.source.analysis.names import names_in
from optimizer.source.change.edits import names_files
from optimizer.source.change.unified import is_diff

NOTHING_MORE = "NOTHING MORE"
MAX_SUMMARY = 300
MAX_CRITIQUE = 1500

_FENCE = re.compile(r"(?P<before>.*?)(?P<mark>`{3,}|~{3,})[ \t]*(?P<after>[^`]*)")
_CODE_START = re.compile(r"[ \t]*(def |async def |class |import |from \S+ import |@\w)")
# A tag around the code. The same letters in a string or a comment are part of the code.
_TAG = re.compile(
    r"""(?P<kept>"{3}[\s\S]*?"{3} | '{3}[\s\S]*?'{3} | \#.*
        | "(?:\\.|[^"\\\n])*+" | '(?:\\.|[^'\\\n])*+')
    | </?(?:code|pre|python|answer)> | \[/PYTHON\] | (?<![\w)\]])\[PYTHON\](?=\s*[\n`a-z])""",
    re.VERBOSE,
)
_LABEL = r"^[ \t>#*_-]*(?:{})[ \t*_]*[:=][ \t*_]*"
_NUMBER = r"[^\d\n]{0,20}(\d[\d,]{0,11}(?:\.\d{1,6})?)"
_SUMMARY = re.compile(_LABEL.format("changes?|summary") + r"(\S.*)", re.I | re.M)
_CONFIDENCE = re.compile(_LABEL.format("confidence") + _NUMBER + r" ?(%?)", re.I | re.M)
_SPEEDUP = re.compile(_LABEL.format("(?:expected )?speed-? ?up") + _NUMBER, re.I | re.M)
_SHOW = re.compile(r"^[ \t>#*_`-]*show[ \t*]*:(.{1,1000})", re.I | re.M)
_NAME = re.compile(r"\w(?:[\w./:-]*\w)?")
_MOST_NAMES = 20
_FILE_LINE = re.compile(
    r"[#*` ]{0,9}(?:in |(?P<whole>whole )?file:)?[*` ]{0,9}(?P<path>[\w./-]+\.py)[*`: ]{0,9}", re.I
)
# The search for code among prose parses once for each line that it drops.
_MAX_UNFENCED_LINES = 400
# The search for a fence is quadratic in a run of backticks.
_MAX_FENCE_LINE = 1000


@dataclass(frozen=True)
class Answer:
    code: str  # empty where the reply has none
    claim: Claim
    summary: str
    closed: bool  # whether a fence ended the code, so that a cut later on did it no harm


@dataclass(frozen=True)
class Critique:
    text: str
    nothing_more: bool


@dataclass(frozen=True)
class _Block:
    code: str
    closed: bool
    above: str = ""  # the last line of prose before it


def parse_edits(text: str) -> Answer:
    """Read edits to any files. Where some blocks name their file, the others are passed over."""
    blocks, prose = _split(text.replace("\r\n", "\n"))
    codes = [_under_its_file(block) for block in blocks]
    chosen = list(filter(names_files, codes)) or list(filter(parse_code, codes)) or codes
    code = ("\n" if chosen and is_diff(chosen[0]) else "\n\n\n").join(chosen)
    return Answer(code, _claim(prose), _summary(prose), all(block.closed for block in blocks))


def _under_its_file(block: _Block) -> str:
    """A model may name the file above the fence, or in a bare comment."""
    first, _, rest = block.code.partition("\n")
    if names_files(block.code):
        return block.code
    if named := _FILE_LINE.fullmatch(first):
        return f"# {named['whole'] or ''}file: {named['path']}\n{rest}"
    if named := _FILE_LINE.fullmatch(block.above):
        return f"# {named['whole'] or ''}file: {named['path']}\n{block.code}"
    return block.code


def parse_question(text: str) -> list[str]:
    """The names that a reply asks to see."""
    names = (name for line in _SHOW.findall(text) for name in _NAME.findall(line))
    return list(dict.fromkeys(names))[:_MOST_NAMES]


def parse_answer(text: str, name: str, original: str = "") -> Answer:
    """Read a rewrite of the function `name`. A block that only quotes `original` is passed over."""
    text = text.replace("\r\n", "\n")
    blocks, prose = _split(text)
    if not any("def " in block.code and parse_code(block.code) for block in blocks):
        blocks, prose = _split(_untagged(text))
    if not any("def " in block.code for block in blocks):
        blocks = [*_unfenced(prose), *blocks]
    chosen = _choose(blocks, name, original)
    prose = _untagged(prose)
    return Answer(chosen.code, _claim(prose), _summary(prose), chosen.closed)


def parse_critique(text: str, *, cut_off: bool = False) -> Critique:
    prose = " ".join(_split(text)[1].split())
    if cut_off or len(prose) > MAX_CRITIQUE:
        sentences, stop, _ = prose[:MAX_CRITIQUE].rpartition(". ")
        prose = sentences + "." if stop else prose[:MAX_CRITIQUE]
    bare = prose.strip("*`_. ")
    return Critique(prose, bare.upper().startswith(NOTHING_MORE) or bare.endswith(NOTHING_MORE))


def _untagged(text: str) -> str:
    return _TAG.sub(lambda match: match["kept"] or "\n", text)


def _split(text: str) -> tuple[list[_Block], str]:
    """The fenced blocks, and all that lies outside them."""
    blocks: list[_Block] = []
    prose: list[str] = []
    code: list[str] = []
    opening: re.Match[str] | None = None
    start = 0
    for line in text.split("\n"):
        if opening is None:
            fence = _FENCE.fullmatch(line) if len(line) <= _MAX_FENCE_LINE else None
            prose.append(fence["before"] if fence else line)
            if opening := fence:
                code = [fence["after"]] if _CODE_START.match(fence["after"]) else []
        elif _closes(line, opening["mark"], code):
            if last := line.rstrip().rstrip(opening["mark"][0]).rstrip():
                code.append(last)
            above = next((each for each in reversed(prose[start:]) if each.strip()), "")
            blocks.append(_Block(_tidy(code), closed=True, above=above))
            start = len(prose)
            opening = None
        else:
            code.append(line)
    if opening is not None:
        blocks.append(_Block(_tidy(code), closed=False))
    return [block for block in blocks if block.code], "\n".join(prose)


def _closes(line: str, mark: str, code: list[str]) -> bool:
    """A fence inside a triple-quoted string is part of the code."""
    if not line.rstrip().endswith(mark):
        return False
    so_far = "\n".join(code)
    return line.startswith(mark) or not (so_far.count('"""') % 2 or so_far.count("'''") % 2)


def _tidy(lines: list[str]) -> str:
    return textwrap.dedent("\n".join(lines)).strip("\n").rstrip()


def _unfenced(prose: str) -> list[_Block]:
    """The longest run of lines that starts like code, defines a function and parses."""
    lines = prose.split("\n")
    start = next((n for n, line in enumerate(lines) if _CODE_START.match(line)), None)
    if start is None:
        return []
    lines = [line for line in lines[start:][:_MAX_UNFENCED_LINES] if not _is_label(line)]
    for end in range(len(lines), 0, -1):
        code = _tidy(lines[:end])
        if "def " in code and parse_code(code):
            return [_Block(code, closed=False)]
    return [_Block(_tidy(lines), closed=False)] if "def " in prose else []


def _is_label(line: str) -> bool:
    labelled = any(label.match(line) for label in (_SUMMARY, _CONFIDENCE, _SPEEDUP))
    return labelled and line[:1].isupper() and ":" in line


def _choose(blocks: list[_Block], name: str, original: str) -> _Block:
    """The last block that defines the function, with the imports and helpers of earlier ones."""
    defines = re.compile(rf"\bdef\s+{re.escape(name)}\b")
    quoted = _shape(original)

    def merit(index: int) -> tuple[bool, ...]:
        code = blocks[index].code
        shape = _shape(code)
        is_new = shape is None or shape != quoted
        return "def " in code, is_new, bool(defines.search(code)), shape is not None

    if not blocks:
        return _Block("", closed=False)
    index = max(reversed(range(len(blocks))), key=merit)
    chosen = blocks[index]
    needed = [
        block.code
        for block in blocks[:index]
        if not defines.search(block.code) and _supplies(block.code, chosen.code)
    ]
    return _Block("\n\n".join([*needed, chosen.code]), chosen.closed)


def _supplies(support: str, code: str) -> bool:
    """Whether `support` imports or defines a name that `code` uses and does not define."""
    given, user = parse_code(support), parse_code(code)
    if given is None or user is None:
        return False
    return bool(_defined(given) & names_in(user) - _defined(user))


def _defined(module: ast.Module) -> set[str]:
    names = set()
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names |= {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    return names


def _shape(code: str) -> str | None:
    module = parse_code(code)
    try:
        return ast.dump(module) if module else None
    except RecursionError:
        return None


def parse_code(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _claim(prose: str) -> Claim:
    confidence = speedup = None
    if match := _CONFIDENCE.search(prose):
        value = float(match[1].replace(",", ""))
        value = value / 100 if match[2] or value > 1 else value
        confidence = value if value <= 1 else None
    if match := _SPEEDUP.search(prose):
        speedup = float(match[1].replace(",", "")) or None
        if speedup and prose[match.end() :].lstrip(" ").startswith("%"):
            speedup = 1 + speedup / 100
    return Claim(confidence, speedup)


def _summary(prose: str) -> str:
    match = _SUMMARY.search(prose)
    return textwrap.shorten(match[1], MAX_SUMMARY, placeholder="...") if match else ""
