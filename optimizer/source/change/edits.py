"""Turns edits to any of a project's own source into a change, or says which rule they break.

Edits are a unified diff, or Python under lines that name its files:

    # file: shop/cart.py          definitions to replace or add, imports, and `del name`
    # whole file: report.py       all of a file's new text
"""

import re
import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from optimizer.source.analysis.index import Index
from optimizer.source.change.diff import NO_FILE
from optimizer.source.change.extract.candidate import dissect
from optimizer.source.change.extract.parsing import normalised
from optimizer.source.change.extract.rewrite import EditedFile, Refusal
from optimizer.source.change.independent import combined, split
from optimizer.source.change.rules import check_rules
from optimizer.source.change.splice.insertion import splice
from optimizer.source.change.splice.layout import LineEdit, edited
from optimizer.source.change.unified import file_diffs, is_diff, line_edits
from optimizer.source.project.ownership import is_own_source, is_test
from optimizer.source.project.packages import used_packages
from optimizer.source.project.roots import MAX_FILE_BYTES, module_of
from optimizer.source.types import BrokenRule, Change, Project, Target

__all__ = ["change_from", "combined", "names_files", "split"]

_HEADING = re.compile(
    r"^#+ *(?:(whole file|file): *(\S.*?)|(\S+\.py)) *$\n?", re.MULTILINE | re.IGNORECASE
)
_VENDORED = frozenset({"vendor", "_vendor", "vendored", "third_party"})
# Python imports these at its start, wherever it finds them.
_IMPORTED_AT_START = frozenset({"sitecustomize", "usercustomize"})


def names_files(text: str) -> bool:
    """Whether it is a diff, or has code under a `# file:` line."""
    return is_diff(normalised(text)) or any(each[1] for each in _HEADING.finditer(normalised(text)))


def change_from(
    project: Project, base: Change, text: str, default: Target | None
) -> Change | BrokenRule:
    """`base` with a model's edits laid over it. Code under no path is for the file of `default`.

    That target keeps its parameters and decorators, and code that only shows it off is dropped.
    """
    if len(text) > MAX_FILE_BYTES:
        return BrokenRule("The edits are too long. Give only the definitions that change.")
    seen = (default.original if default else Change()) | base
    editor, text = _Editor(project, seen, default), normalised(text)
    try:
        editor.apply_diff(text) if is_diff(text) else editor.apply_code(text)
        edits = Change({p: new for p, new in editor.files.items() if new != seen.read(project, p)})
        check_rules(project, seen, edits, default, lenient=True)
    except Refusal as refusal:
        return BrokenRule(str(refusal))
    except RecursionError:
        return BrokenRule("The code is nested too deeply. Break up its long expressions.")
    return base | edits


class _Editor:
    def __init__(self, project: Project, base: Change, default: Target | None) -> None:
        self._project = project
        self._base = base
        self._index = Index(project, base)
        self._default = default
        self.files: dict[str, bytes | None] = {}

    def apply_diff(self, text: str) -> None:
        for diff in file_diffs(text):
            is_new = diff.old == NO_FILE
            written = diff.old if diff.new == NO_FILE else diff.new
            file = self._open(re.sub(r"^[ab]/", "", written), may_be_new=is_new)
            if is_new and file.source:
                raise Refusal(f"{file.path} exists already. Write the diff against it.")
            gone = diff.new == NO_FILE
            self.files[file.path] = None if gone else edited(file.source, line_edits(diff, file))

    def apply_code(self, text: str) -> None:
        sections: dict[tuple[str, bool], str] = {}
        for written, is_whole, code in self._sections(text):
            key = self._open(written, may_be_new=True).path, is_whole
            sections[key] = sections.get(key, "") + code
        if not sections:
            raise Refusal("There is no code. Write the definitions that change.")
        for (path, is_whole), code in sections.items():
            file = self._open(path, may_be_new=True)
            if is_whole or not file.tree.body:
                start = 0 if is_whole else len(file.source.splitlines())
                whole = LineEdit(start, len(file.source.splitlines()), code.strip("\n"))
                self.files[path] = edited(file.source, [whole])
                continue
            others = " ".join(each for (other, _), each in sections.items() if other != path)
            target = self._default if self._default and self._default.file == path else None
            rewrite = dissect(file, code, target, lenient=True, others=others)
            self.files[path] = splice(file, rewrite).source

    def _sections(self, text: str) -> Iterator[tuple[str, bool, str]]:
        # A comment that holds only a path counts where there is such a file.
        headings = [each for each in _HEADING.finditer(text) if each[1] or self._found(each[3])]
        ends = [each.start() for each in headings] + [len(text)]
        if re.search(r"(?m)^\s*[^#\s]", text[: ends[0]]):
            yield "", False, text[: ends[0]]
        for heading, end in zip(headings, ends[1:], strict=True):
            is_whole = (heading[1] or "").lower() == "whole file"
            yield heading[2] or heading[3], is_whole, text[heading.end() : end]

    def _found(self, written: str) -> str | None:
        """The file that a path names, from the root or by its last parts."""
        path = PurePosixPath(written.strip("`").replace("\\", "/")).as_posix()
        if path in self.files or self._index.source(path) is not None:
            return path
        matches = [each for each in self._index.paths if each.endswith(f"/{path}")]
        return matches[0] if len(matches) == 1 else None

    def _open(self, written: str, *, may_be_new: bool) -> EditedFile:
        if not written and not self._default:
            raise Refusal("The code names no file. Put `# file: path/to/module.py` above it.")
        path = self._default.file if self._default and not written else self._found(written)
        is_new = path is None
        path = self._editable(path or written.strip("`").replace("\\", "/"))
        if is_new:
            self._check_new(path, may_be_new)
        source = (self._base | Change(self.files)).read(self._project, path) or b""
        file = EditedFile(self._project, path, source)
        try:
            _ = file.tree
        except (SyntaxError, UnicodeError, LookupError) as error:
            raise Refusal(f"{path} cannot be read as Python. Leave it as it is.") from error
        return file

    def _editable(self, written: str) -> str:
        """The path from the root, with links followed."""
        root = self._project.root.resolve()
        if not written.isprintable() or not is_own_source(self._project, written):
            raise Refusal(f"{written!r} is not the project's own source. Leave it as it is.")
        path = (root / written).resolve().relative_to(root).as_posix()
        if self._default and path == self._default.file:
            return path
        if is_test(path):
            raise Refusal(f"{path} belongs to the tests. Make them pass as they are.")
        if not _VENDORED.isdisjoint(path.split("/")):
            raise Refusal(f"{path} is a copy of a dependency. Leave it as it is.")
        is_hidden = any(part.startswith(".") for part in path.split("/"))
        if not path.endswith(".py") or is_hidden or path == "setup.py":
            raise Refusal(f"{path} is data or configuration. Change only the Python source.")
        return path

    def _check_new(self, path: str, may_be_new: bool) -> None:
        file = self._project.root / path
        if self._base.read(self._project, path) is not None:
            raise Refusal(f"{path} is too large to edit. Leave it as it is.")
        if not may_be_new or not file.parent.is_dir() or file.is_dir():
            raise Refusal(f"The project has no file {path}. Give its path from the project's root.")
        taken = {*sys.stdlib_module_names, *used_packages(self._project), *_IMPORTED_AT_START}
        module = module_of(self._project, path)
        name = file.parent.name if file.stem == "__init__" else file.stem
        if name in taken and "." not in module:
            raise Refusal(f"{path} would hide the module `{name}`. Choose another name.")
