"""`optimize lsp`, through pytest-lsp's client."""

import asyncio

import pytest
import pytest_lsp
from lsprotocol import types

from tests.cli.project import ORIGINAL, PATCHED
from tests.scripted_server import Stall, serve
from tests.servers.project import FILE_REORDERS, kill_sandboxes, until

pytestmark = pytest.mark.anyio

NOTE = "# not saved 🙂\n"


class Editor:
    """Has slow.py open, with the cursor in its function."""

    def __init__(self, client, project):
        self.client, self.uri = client, project.source.as_uri()
        self.version, self.edits = 0, []
        client.feature(types.WORKSPACE_APPLY_EDIT)(lambda params: self._take(params.edit))

    def _take(self, edit):
        self.edits.append(edit)
        return types.ApplyWorkspaceEditResult(applied=True)

    @property
    def diagnostics(self):
        return [(d.range.start.line, d.code) for d in self.client.diagnostics.get(self.uri, ())]

    def type(self, text):
        self.version += 1
        document = types.VersionedTextDocumentIdentifier(self.version, self.uri)
        whole = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [whole]))

    async def actions(self, only=None):
        cursor = types.Range(types.Position(4, 0), types.Position(4, 0))
        document, context = (
            types.TextDocumentIdentifier(self.uri),
            types.CodeActionContext([], only),
        )
        asked = types.CodeActionParams(document, cursor, context)
        return await self.client.text_document_code_action_async(asked)

    async def choose(self, title):
        [action] = [each for each in await self.actions() if each.title.startswith(title)]
        order = types.ExecuteCommandParams(action.command, action.arguments)
        return await self.client.workspace_execute_command_async(order)


@pytest.fixture(scope="module")
def model():
    with serve() as server:
        yield server


@pytest.fixture(scope="module")
async def editor(shared, model):
    shared.script(model, Stall())
    command = ["optimize", "lsp"]
    client = await pytest_lsp.ClientServerConfig(command, server_env=shared.env).start()
    editor = Editor(client, shared)
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await client.initialize_session(
        types.InitializeParams(capabilities, root_uri=shared.root.as_uri())
    )
    opened = types.TextDocumentItem(editor.uri, "python", editor.version, ORIGINAL)
    client.text_document_did_open(types.DidOpenTextDocumentParams(opened))
    yield editor
    await client.shutdown_session()
    await client.stop()
    await until(lambda: not [*shared.scratch.iterdir()])


async def test_opening_a_file_offers_actions_and_runs_nothing(editor, project):
    assert [each.title for each in await editor.actions()] == [
        "Optimize dedupe",
        "Verify all saved edits since HEAD",
        "Scan this file for slow functions",
    ]
    assert not await editor.actions(only=["source.fixAll"])
    assert not [*project.scratch.iterdir()]
    assert not editor.client.progress_reports


async def test_a_finding_is_a_diagnostic_that_follows_its_line(editor, project):
    editor.type(ORIGINAL)
    assert await editor.choose("Scan") == 1
    assert editor.diagnostics == [(6, "growth")]
    editor.type(NOTE + ORIGINAL)
    await until(lambda: editor.diagnostics == [(7, "growth")])
    editor.type(PATCHED)
    await until(lambda: not editor.diagnostics)


async def test_an_unsaved_edit_is_refuted_and_after_a_killed_sandbox_its_repair_is_not(
    editor, project
):
    editor.type(FILE_REORDERS)
    assert await editor.choose("Verify the unsaved edit") == "different"
    assert editor.diagnostics == [(3, "different")]
    assert "call: dedupe([" in editor.client.diagnostics[editor.uri][0].message
    kill_sandboxes(project)
    editor.type(PATCHED)
    assert await editor.choose("Verify the unsaved edit") in ("faster", "not_faster")
    assert not editor.diagnostics


async def test_edits_are_judged_against_head_once_they_are_saved(editor, project):
    editor.type(FILE_REORDERS)
    assert await editor.choose("Verify all") is None
    assert editor.client.messages[-1].message.startswith("Save slow.py first")
    project.source.write_text(FILE_REORDERS)
    assert await editor.choose("Verify all") == "different"
    assert editor.diagnostics == [(3, "different")]


async def test_cancelling_the_progress_stops_a_wait_for_the_model(editor, project, model):
    editor.type(ORIGINAL)
    running = asyncio.create_task(editor.choose("Optimize"))
    await until(lambda: model.requests)
    *_, token = editor.client.progress_reports
    editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token))
    assert await running is None
    assert (editor.client.messages[-1].message, editor.edits) == ("Stopped.", [])
    kinds = [report.kind for report in editor.client.progress_reports[token]]
    assert [kinds[0], kinds[1], kinds[-1]] == ["begin", "report", "end"]
