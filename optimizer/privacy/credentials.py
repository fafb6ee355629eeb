"""Finds credentials in a text, by their form and by the names that hold them."""

import re
import string
from collections.abc import Iterator
from functools import cache, lru_cache

Span = tuple[int, int]
PLACEHOLDER = re.compile(r"<masked-\d+>")

# Whatever these names hold is a credential.
_CERTAIN = (
    r"pass(?:word|wd|phrase|code)s?|pwd|secrets?|credentials?|authorization"
    r"|(?:api|access|secret|private|signing|encryption|master|license|auth)[_-]?keys?"
    r"|(?:api|access|auth|bearer|refresh|session|bot)[_-]?tokens?"
)
# Parsers have tokens too, and tables have keys. What these hold must also look the part.
_DOUBTFUL = r"token|auth|(?<![a-z])(?:pass|pw)|salt|key"
_KEYWORD = re.compile(rf"(?:(?P<certain>{_CERTAIN})|{_DOUBTFUL})(?:_?\d)?(?![\w-])")
_LONGEST_NAME = 60
_NAME_START = re.compile(r"""(?P<lookup>(?:get|setdefault|config|env)\(\s*['"])?([\w-]*)\Z""")

# What can follow a name.
_STRING = r"""(?:[bru]?(?:"{3}[^"]*"{3}|'{3}[^']*'{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'))"""
_STRINGS = rf"({_STRING}|[\[(]\s*(?:{_STRING}[,\s]*)+)"
_ASSIGNED = re.compile(
    r"""['"]?\]? *(?:: *[\w.\[\]| ]{1,40}=|[=!]=|[=:])\s*"""
    rf"(?:\w*(?:Secret\w*|Field)\((?:default=)?)?{_STRINGS}"
)
_DEFAULT = re.compile(rf"""['"](?:,\s*(?:default=)?|\)\s*or\s+){_STRINGS}""")
_OF_A_VARIABLE = re.compile(r"""=([^\s'"`$(\[{][^\s'"`;]{0,2000}+)(?<![,)])""")
_OF_AN_OPTION = re.compile(r"""[= ]([^\s'"`$-][^\s'"`]*)""")
_IN_AN_ADDRESS = re.compile(r"=([\w@#!+/~-][\w@#!$%*+/~=.-]{0,2000}+)(?!\s*[,()\[])")
_OF_A_HEADER = re.compile(r""": *([^\s'"${]+)['"]""")
_OF_A_SETTING = re.compile(r""" *[=:] *([^\s'"$<{]\S*)""")

# What the detector does not know, or finds only the start of.
_FORMS = re.compile(
    r"""-----BEGIN[ A-Z\d]*PRIVATE\ KEY[ A-Z]*-----\s*((?:[\w+/=:,\\\s]|-(?!----))+)
    | ://[^\s:/@'"]*:([^\s/'"{$%][^\s/'"]*)@
    | (?:\b(?:Bearer|Basic|Token)\ )((?=[\w.+/~-]*\d)[\w.+/~-]{8,}=*)
    | \s(?:-u|--user)\ ['"]?[^\s:]+:([^\s'"$]+)
    | \b((?:sk-|[sr]k_(?:live|test)_|hf_|gsk_|xai-|AIza|glpat-|github_pat_|pypi-|whsec_)
        (?=[\w-]*[A-Z\d])[\w-]{16,})""",
    re.VERBOSE,
)
_LONG_WORD = re.compile(r"[\w+/.-]{20,200}+=*")
# Every form that the detector knows holds such a run, and ordinary words and numbers do not.
_RANDOM = re.compile(r"(?<![^\W_])(?=\d*[a-zA-Z])(?:(?=[a-zA-Z]*\d)[^\W_]{16}|[A-Z]{16})")
_NO_VALUE = re.compile(rf"{PLACEHOLDER.pattern}|\$?\{{.*\}}|%(?:\(\w+\))?s|True|False|None")

# Shorter values under a doubtful name are mostly words: "else", "name", "user_id".
_SHORTEST, _SHORTEST_TOKEN, _SHORTEST_KEY = 3, 8, 12
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


# The record, the prompts and the terminal each meet the same files and the same events.
@lru_cache(maxsize=256)
def find(text: str, settings: bool) -> tuple[Span, ...]:
    """Where credentials stand. With `settings`, a value needs no quotes, as in YAML or INI."""
    spans = [*_by_name(text, settings), *_by_form(text)]
    return tuple(span for span in spans if not _NO_VALUE.fullmatch(text[slice(*span)]))


def in_variable(name: str, value: str) -> bool:
    """Whether this variable, attribute or key holds a credential."""
    keyword = _KEYWORD.search(name[-_LONGEST_NAME:].lower()) if name.isidentifier() else None
    if not keyword or name in ("PWD", "OLDPWD") or len(value) < _SHORTEST:
        return False
    if keyword["certain"]:
        return True
    if re.search(r"[\s<{]", value) or not re.search("[a-zA-Z]", value):
        return False
    mixed = bool(re.search(r"\d", value))
    if keyword[0].startswith("key"):
        return mixed and len(value) >= _SHORTEST_KEY
    if mixed:
        return len(value) >= _SHORTEST_TOKEN
    return len(value) >= _SHORTEST_KEY and not value.isupper()


def is_name(text: str) -> bool:
    """Whether it only names a credential, as `password` and `OPENAI_API_KEY` do."""
    search = _KEYWORD.search if re.fullmatch("[A-Z_]+", text) else _KEYWORD.fullmatch
    return bool(search(text.lower()))


def mentions_one(text: str) -> bool:
    return bool(_KEYWORD.search(lowered(text)))


def lowered(text: str) -> str:
    """Unlike `str.lower`, it leaves every character in its place."""
    return text.translate(_LOWER)


def _by_name(text: str, settings: bool) -> Iterator[Span]:
    done = 0
    for keyword in _KEYWORD.finditer(lowered(text)):
        start, end = keyword.span()
        if start < done:
            continue
        before = _NAME_START.search(text, max(0, start - _LONGEST_NAME), start)
        assert before
        name = before[2] + text[start:end]
        if match := (_DEFAULT if before["lookup"] else _ASSIGNED).match(text, end):
            spans, in_shell = list(_contents(match)), False
        else:
            matches = (form.match(text, end) for form in _unquoted(name, settings))
            spans = [match.span(1) for match in matches if match][:1]
            # There, a token is no parser's.
            in_shell = name.endswith(("TOKEN", "PASS", "--token"))
        for span in spans:
            done = span[1]
            if in_shell or in_variable(name.replace("-", "_"), text[slice(*span)]):
                yield span


def _contents(match: re.Match[str]) -> Iterator[Span]:
    for literal in re.finditer(_STRING, match[1]):
        content = literal[0].lstrip("bru").strip("'\"")
        start = match.start(1) + literal.start() + literal[0].rindex(content)
        yield start, start + len(content)


def _unquoted(name: str, settings: bool) -> Iterator[re.Pattern[str]]:
    if name.startswith("--"):
        yield _OF_AN_OPTION
    elif "-" in name.strip("-"):
        yield _OF_A_HEADER
    yield _OF_A_VARIABLE if name.isupper() else _IN_AN_ADDRESS
    if settings:
        yield _OF_A_SETTING


def _by_form(text: str) -> Iterator[Span]:
    yield from (match.span(match.lastindex or 0) for match in _FORMS.finditer(text))
    for word in _LONG_WORD.finditer(text):
        if _RANDOM.search(word[0]):
            for match in filter(None, (form.search(word[0]) for form in _vendors_forms())):
                yield word.start() + match.start(), word.start() + match.end()


@cache
def _vendors_forms() -> list[re.Pattern[str]]:
    """Only the detector's patterns: its plugins can also ask a vendor whether a key is live.

    The import takes a tenth of a second, so it waits for a word that could be a key.
    """
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    plugins = get_mapping_from_secret_type_to_class().values()
    return [form for plugin in plugins for form in getattr(plugin, "denylist", ())]
