"""The texts that a project passes to a constructor or a function, in its docs and its code.

No search finds a cron line or a format string, and the first page of a README has one.
"""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from itertools import chain
from pathlib import Path

from optimizer.source.project.roots import documents, sources

# By the name of what is called, and the argument's place or keyword.
Samples = dict[tuple[str, int | str], list[str]]

# A large project's first files are enough, and a scan reads them for every function.
_MOST_BYTES = 1_000_000
_LONGEST_CALL = 400
_MOST_CALLS = 200


def passed_to(names: Set[str], root: Path, own: str) -> Samples:
    """`own` is the text of the target's file."""
    found: Samples = defaultdict(list)
    opening = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\((?=[^()]*['\"])")
    texts = chain([own], _within_limit(chain(documents(root), (b for _, b in sources(root)))))
    starts = ((text, match.start()) for text in texts for match in opening.finditer(text))
    for (text, start), _ in zip(starts, range(_MOST_CALLS if names else 0), strict=False):
        match _call_at(text[start : start + _LONGEST_CALL]):
            case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
                given: dict[int | str, ast.expr] = dict(enumerate(args))
                for key, value in (given | {k.arg or "": k.value for k in keywords}).items():
                    if isinstance(value, ast.Constant) and isinstance(value.value, str):
                        found[name, key].append(value.value)
    return dict(found)


def _within_limit(contents: Iterable[bytes]) -> Iterator[str]:
    left = _MOST_BYTES
    for content in contents:
        yield content.decode(errors="replace")
        if (left := left - len(content)) < 0:
            return


def _call_at(text: str) -> ast.AST | None:
    for end in re.finditer(r"\)", text):
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            return ast.parse(text[: end.end()], mode="eval").body
    return None
