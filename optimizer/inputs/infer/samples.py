"""The texts that a project passes to its constructors, in its docs and its code.

No search finds a cron line or a format string, and the first page of a README has one.
"""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from optimizer.inputs.domain import Domain
from optimizer.inputs.shapes import Shape, sampled, union
from optimizer.source.project.roots import documents, sources
from optimizer.source.types import Target

# By the name of what is called, and the argument's place.
Samples = dict[tuple[str, int], list[str]]

# A large project's first files are enough, and a scan reads them for every function.
_MOST_BYTES = 1_000_000
_LONGEST_CALL = 400  # characters, as a page shows one
_MOST_CALLS = 200  # each is parsed, and only a few texts are kept


def with_samples(target: Target, domain: Domain) -> dict[str, Shape]:
    """The domain's classes, with samples for the texts that their constructors take."""
    names = {name.rpartition(".")[2] for name in domain.classes}
    passed = _passed_to(names, target.project.root, target.text) if names else {}

    def given(shape: Shape, texts: list[str] | None) -> Shape:
        if not texts or all(option.kind != "str" for option in domain.options(shape)):
            return constructed(shape)
        return union([sampled(texts), *[shape] * (shape.kind not in ("str", "unknown"))])

    def constructed(shape: Shape) -> Shape:
        name = shape.text.partition("(")[0].rpartition(".")[2] if shape.kind == "form" else ""
        parts = (given(part, passed.get((name, place))) for place, part in enumerate(shape.parts))
        return shape._replace(parts=tuple(parts))

    return {name: constructed(shape) for name, shape in domain.classes.items()}


def _passed_to(names: Set[str], root: Path, own: str) -> Samples:
    """`own` is the text of the target's file."""
    found: Samples = defaultdict(list)
    opening = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\((?=[^()]*['\"])")
    texts = chain([own], _within_limit(chain(documents(root), (b for _, b in sources(root)))))
    starts = ((text, match.start()) for text in texts for match in opening.finditer(text))
    for text, start in islice(starts, _MOST_CALLS):
        match _call_at(text[start : start + _LONGEST_CALL]):
            case ast.Call(func=ast.Name(id=name), args=args):
                for place, value in enumerate(args):
                    if isinstance(value, ast.Constant) and isinstance(value.value, str):
                        found[name, place].append(value.value)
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
