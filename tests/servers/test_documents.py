"""A recorded winner as an edit to an editor's documents."""

import hashlib
import json
import shutil

import pytest
from lsprotocol import types
from pygls.workspace import Workspace

from optimizer.servers.documents import content, winner_of
from tests.cli.project import ORIGINAL, PATCHED
from tests.cli.test_stored_record import RUN, STORED


@pytest.fixture
def run(own_project):
    return shutil.copytree(STORED, own_project.root / ".optimize" / "runs" / RUN)


def editor_with(files):
    editor = Workspace(None)
    for path, text in files.items():
        editor.put_text_document(types.TextDocumentItem(path.as_uri(), "python", 7, text))
    return editor


def after(editor, change):
    document = editor.get_text_document(change.text_document.uri)
    for edit in reversed(change.edits):
        document.apply_change(types.TextDocumentContentChangePartial(edit.range, edit.new_text))
    return document.source


def test_the_edit_names_the_version_that_was_judged(own_project, run):
    editor = editor_with({own_project.source: ORIGINAL})
    [change] = winner_of(editor, run).document_changes
    assert (change.text_document.version, after(editor, change)) == (7, PATCHED)


def test_there_is_no_edit_for_a_buffer_that_has_changed(own_project, run):
    assert winner_of(editor_with({own_project.source: ORIGINAL + "x = 1\n"}), run) is None


def test_all_files_of_a_winner_are_edited_or_none(own_project, run):
    other = own_project.write("other.py", "x = 1\r\ny = 2")
    (run / "patched").mkdir()
    (run / "patched" / "other.py").write_bytes(b"x = 1\r\ny = 3\r\n")
    (run / "patched" / "new.py").write_text("z = 4\n")
    digests = {"other.py": hashlib.sha256(other.read_bytes()).hexdigest(), "new.py": None}
    basis = {"root": "../../..", "sha256": digests, "written": [*digests], "removed": []}
    (run / "basis.json").write_text(json.dumps(basis))

    editor = editor_with({other: "x = 1\r\ny = 2"})
    target, edited, created, filled = winner_of(editor, run).document_changes
    assert (target.text_document.version, after(editor, edited)) == (None, "x = 1\r\ny = 3\r\n")
    assert (created.kind, filled.edits[0].new_text) == ("create", "z = 4\n")
    assert winner_of(editor_with({other: "x = 5"}), run) is None


def test_an_unsaved_buffer_is_read_in_the_encoding_that_it_declares(own_project):
    text = "# coding: latin-1\nname = 'é'\n"
    editor = editor_with({own_project.source: text})
    assert content(editor, own_project.source) == text.encode("latin-1")
