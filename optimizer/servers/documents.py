"""An editor's documents: as the judge reads them, and a winner as an edit to them."""

import io
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument, Workspace

from optimizer.errors import BadInput
from optimizer.record.basis import read_patch
from optimizer.record.reader import find_run
from optimizer.source.change.apply import digest, file_digest
from optimizer.source.change.diff import changes
from optimizer.source.target import decode, read_source


def path_of(uri: str) -> Path:
    return Path(to_fs_path(uri) or uri).resolve()


def opened(editor: Workspace, path: Path) -> TextDocument | None:
    """The editor may know the file by a link, or spell its address otherwise."""
    return next(
        (each for each in editor.text_documents.values() if path_of(each.uri) == path), None
    )


def content(editor: Workspace, path: Path) -> bytes:
    """The file's bytes, or those that the editor would save in their place."""
    document = opened(editor, path)
    if document is None or is_saved(document):
        return read_source(path)
    text = document.source.removeprefix("\ufeff")
    try:
        return text.encode(tokenize.detect_encoding(io.BytesIO(text.encode()).readline)[0])
    except (SyntaxError, UnicodeError) as error:
        raise BadInput(f"{path.name} cannot be encoded: {error}.") from error


def is_saved(document: TextDocument) -> bool:
    path = path_of(document.uri)
    with suppress(BadInput):
        return decode(read_source(path), path.name).splitlines() == document.source.splitlines()
    return False


def winner_of(editor: Workspace, run_dir: Path) -> types.WorkspaceEdit | None:
    """None where a file is no longer as it was judged. Not every editor looks at the versions."""
    run = find_run(run_dir.parent, run_dir)
    assert run
    patch = read_patch(run)
    if any(file_digest(path) != then for path, then in patch.rests_on.items()):
        return None
    steps: list[
        types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile
    ] = []
    for path, edit in patch.edits.items():
        document = opened(editor, path)
        before = content(editor, path) if document or path.exists() else None
        if digest(before) != edit.before:
            return None
        uri, version = (document.uri, document.version) if document else (path.as_uri(), None)
        if before is None:
            steps.append(types.CreateFile(uri))
        if edit.after is None:
            steps.append(types.DeleteFile(uri))
        else:
            versioned = types.OptionalVersionedTextDocumentIdentifier(uri, version)
            steps.append(types.TextDocumentEdit(versioned, [*_edits(before or b"", edit.after)]))
    return types.WorkspaceEdit(document_changes=steps)


def _edits(before: bytes, after: bytes) -> Iterator[types.TextEdit]:
    """Of whole lines, so that it does not matter how the editor counts columns."""
    old, new = (io.StringIO(decode(each, "The file")).readlines() for each in (before, after))
    line_end = "\r\n" if b"\r\n" in before else "\n"
    for span in changes(old, new):
        lines = types.Range(types.Position(span.start, 0), types.Position(span.stop, 0))
        text = "".join(new[span.new_start : span.new_stop])
        yield types.TextEdit(lines, text.replace("\n", line_end))
