"""Which tests to run first, and which are known never to reach the change."""

import ast
import hashlib
import json
import math
import re
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from optimizer.judge.findings import Sides
from optimizer.source.analysis.index import is_test
from optimizer.source.analysis.names import Definition, Function
from optimizer.source.project.roots import MAX_FILE_BYTES
from optimizer.source.types import Project

_CACHE = Path(".optimize", "cache")
_WORDS = re.compile(r"[A-Za-z][a-z0-9]{2,}|[A-Z]{3,}")
# A word in a test file's path says more than any number of mentions inside it.
_PATH_WEIGHT = 10


def changed_sources(project: Project, sides: Sides) -> Iterator[tuple[str, bytes, bytes]]:
    for path in sorted({*sides.original.files, *sides.candidate.files}):
        before, after = (side.read(project, path) for side in (sides.original, sides.candidate))
        if path.endswith(".py") and not is_test(path) and before != after:
            yield path, before or b"", after or b""


def changed_classes(project: Project, sides: Sides) -> dict[str, list[str]]:
    """By file, those whose own statements differ. What reads those may do so by any means."""
    found = {}
    for path, *sources in changed_sources(project, sides):
        before, after = (dict(_class_bodies(_parsed(source))) for source in sources)
        found[path] = [name for name, body in before.items() if after.get(name, body) != body]
    return found


def outside_bodies(project: Project, sides: Sides) -> list[object]:
    """All of the candidate's changed files but the bodies of their functions."""
    found: list[object] = []
    for path, _, source in changed_sources(project, sides):
        tree = ast.Module(_parsed(source), [])
        for node in ast.walk(tree):
            if isinstance(node, Function):
                node.body = []
        found.append((path, ast.dump(tree)))
    return found + [each for each in sides.candidate.files.items() if not each[0].endswith(".py")]


def _parsed(source: bytes) -> list[ast.stmt]:
    with suppress(SyntaxError, ValueError, RecursionError):
        return ast.parse(source).body
    return []


def _class_bodies(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, list[str]]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            own = [each for each in node.body if not isinstance(each, Definition | ast.Expr)]
            yield prefix + node.name, list(map(ast.dump, [*node.bases, *node.decorator_list, *own]))
            yield from _class_bodies(node.body, f"{prefix}{node.name}.")


def likeliest_first(tests: Mapping[str, bytes], paths: list[str], names: list[str]) -> list[str]:
    """`tests` has the content of each test file. `paths` and `names` have changed."""
    stems = [PurePosixPath(path).with_suffix("").parts for path in paths]
    modules = {parts[-2] if parts[1:] and parts[-1] == "__init__" else parts[-1] for parts in stems}
    mentioned = {*modules, *(word for name in names for word in name.split("."))}
    wanted = _words(mentioned)
    in_paths = {path: _words([path]) & wanted for path in tests}
    counts = Counter(word for words in in_paths.values() for word in words)
    scores = {
        path: _PATH_WEIGHT * sum(math.log(len(tests) / counts[word]) for word in words)
        for path, words in in_paths.items()
    }
    code = {path: source for path, source in tests.items() if path.endswith(".py")}
    for name in mentioned:
        uses = {path: n for path, source in code.items() if (n := source.count(name.encode()))}
        for path, count in uses.items():
            scores[path] += math.log(1 + count) * math.log(len(code) / len(uses))
    return sorted(filter(scores.get, tests), key=lambda path: -scores[path])


def _words(texts: Iterable[str]) -> set[str]:
    return {word.lower() for text in texts for word in _WORDS.findall(text)}


def read_sources(project: Project, sides: Sides, paths: Iterable[str]) -> dict[str, bytes]:
    """The original's Python files and its tests' data, and nothing for the others."""
    found = dict.fromkeys({*paths, *sides.original.files}, b"")
    for path in found:
        with suppress(OSError):
            if path.endswith(".py") or is_test(path):
                found[path] = (sides.original.read(project, path) or b"")[:MAX_FILE_BYTES]
    return dict(sorted(found.items()))


class IdleTests:
    """Those that ran without reaching the change, for as long as the code and the change stay."""

    def __init__(self, project: Project, sources: Mapping[str, bytes], question: object) -> None:
        digest = hashlib.sha256(ascii(question).encode())
        for path, source in sources.items():
            digest.update(ascii(path).encode() + hashlib.sha256(source).digest())
        self._file = project.root / _CACHE / f"tests-{digest.hexdigest()[:32]}.json"
        self.names: set[str] = set()
        # A file that is missing or damaged only means that all tests run again.
        with suppress(OSError, ValueError, TypeError):
            self.names = set(map(str, json.loads(self._file.read_bytes())))

    def add(self, names: Iterable[str]) -> None:
        self.names.update(names)
        folder = self._file.parent
        with suppress(OSError):
            with suppress(FileExistsError):
                folder.mkdir(parents=True)
                (folder / ".gitignore").write_text("*\n")
            draft = folder / f"{secrets.token_hex(8)}.partial"
            draft.write_text(json.dumps(sorted(self.names)))
            draft.replace(self._file)
