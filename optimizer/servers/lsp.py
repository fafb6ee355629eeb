"""The server for editors, on the Language Server Protocol."""

import os
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from optimizer import api
from optimizer.judge.types import Assessment, Verdict
from optimizer.report.scan.findings import tally
from optimizer.report.text import visible
from optimizer.servers.answers import verdict_lines
from optimizer.servers.diagnostics import Diagnostics, Remark
from optimizer.servers.documents import content, is_saved, path_of, winner_of
from optimizer.servers.jobs import Jobs, ServerJob
from optimizer.source.target import find_target
from sandbox import Cancelled

T = TypeVar("T")


class EditorServer(LanguageServer):
    def __init__(self, jobs: Jobs, *, scan_on_save: bool) -> None:
        super().__init__("optimize", version("grounded-optimizer"))
        self._jobs, self._diagnostics = jobs, Diagnostics(self)
        # pygls sets attributes on a handler, which a bound method does not allow.
        self.feature(types.INITIALIZE)(lambda params: self._enter_project())
        self.feature(types.TEXT_DOCUMENT_CODE_ACTION)(lambda params: [*self._actions(params)])
        self.feature(types.TEXT_DOCUMENT_DID_CHANGE)(
            lambda params: self._diagnostics.follow_edit(params.text_document.uri)
        )
        self._offer("optimize.function", self._optimize)
        self._offer("optimize.verifyFunction", self._verify_function)
        self._offer("optimize.verify", self._verify)
        self._offer("optimize.scan", self._scan)
        self._offer("optimize.cancel", self._cancel)
        if scan_on_save:

            @self.feature(types.TEXT_DOCUMENT_DID_SAVE)
            async def saved(params: types.DidSaveTextDocumentParams) -> None:
                await self._reported(self._scan(params.text_document.uri))

    def _enter_project(self) -> None:
        if uri := next(iter(self.workspace.folders), self.workspace.root_uri):
            os.chdir(path_of(uri))

    def _actions(self, params: types.CodeActionParams) -> Iterator[types.Command]:
        uri, only = params.text_document.uri, params.context.only
        # Editors ask for kinds such as source.fixAll on saving, and run whatever they get.
        if only or not path_of(uri).is_relative_to(self._jobs.root):
            return
        if self._jobs.is_busy:
            yield types.Command("Stop optimize", "optimize.cancel")
        with suppress(api.BadInput):
            place = f"{path_of(uri)}:{params.range.start.line + 1}"
            name = find_target(place, self._content(uri)).qualname
            yield types.Command(f"Optimize {name}", "optimize.function", arguments=[uri, name])
            if not is_saved(self.workspace.get_text_document(uri)):
                title = f"Verify the unsaved edit of {name}"
                yield types.Command(title, "optimize.verifyFunction", arguments=[uri, name])
        yield types.Command("Verify all saved edits since HEAD", "optimize.verify")
        yield types.Command("Scan this file for slow functions", "optimize.scan", arguments=[uri])

    async def _optimize(self, uri: str, name: str) -> str:
        target, buffer = f"{path_of(uri)}::{name}", self._content(uri)

        def work(job: ServerJob[api.Optimization]) -> api.Optimization:
            return job.mask.shown(self._jobs.optimization(job, target, buffer))

        result = await self._run(f"Optimizing {name}", work)
        lines = [f"{result.outcome}: {result.reason}", *result.notes]
        obstacle = await self._apply(result) if result.best else ""
        if obstacle:
            lines.append(f"{obstacle} The rewrite is kept in {result.run_dir}.")
        self._say(lines, is_good=bool(result.best) and not obstacle)
        return result.outcome

    async def _apply(self, result: api.Optimization) -> str:
        """What kept the winner from the editor's documents, or nothing."""
        if not (edit := winner_of(self.workspace, result.run_dir)):
            return "The code has changed meanwhile."
        order = types.ApplyWorkspaceEditParams(edit, f"Optimize {result.target}")
        answer = await self.workspace_apply_edit_async(order)
        return "" if answer.applied else "The editor refused the edit."

    async def _verify_function(self, uri: str, name: str) -> str:
        path, code = path_of(uri), self._content(uri)
        line = find_target(f"{path}::{name}", code).first_line

        def work(job: ServerJob[Assessment]) -> Assessment:
            review = self._jobs.review(job, (path, code), self._jobs.settings, timing=True)
            return job.mask.shown(review)

        review = await self._run(f"Verifying {name}", work)
        if self._content(uri) != code:
            raise api.BadInput(f"{path.name} was edited meanwhile, so there is no verdict.")
        return self._show_verdict(review, path, line)

    async def _verify(self, since: str = "HEAD") -> str:
        self._require_saved()

        def work(job: ServerJob[Assessment]) -> Assessment:
            return job.mask.shown(self._jobs.review(job, since, self._jobs.settings, timing=True))

        review = await self._run(f"Verifying the edits since {since}", work)
        self._require_saved()
        for label in (e.target for e in review.entry_points if e.verdict is Verdict.DIFFERENT):
            # It may be a command, or a name that is gone.
            with suppress(api.BadInput):
                target = find_target(label)
                return self._show_verdict(review, target.path, target.first_line)
        return self._show_verdict(review)

    def _require_saved(self) -> None:
        for document in self.workspace.text_documents.values():
            if path_of(document.uri).is_relative_to(self._jobs.root) and not is_saved(document):
                raise api.BadInput(f"Save {document.filename} first: only saved files are judged.")

    def _show_verdict(self, judged: Assessment, path: Path | None = None, line: int = 1) -> str:
        lines = list(verdict_lines(judged))
        remarks = [
            Remark(Path(u.path).resolve(), u.line, "unjudged", u.reason) for u in judged.unjudged
        ]
        if path and judged.verdict in (Verdict.DIFFERENT, Verdict.INVALID):
            remarks.append(Remark(path, line, judged.verdict, "\n".join(lines)))
        self._diagnostics.set_verdict(remarks)
        self._say(lines, is_good=judged.verdict in (Verdict.FASTER, Verdict.SAME))
        return judged.verdict.value

    async def _scan(self, uri: str = "") -> int:
        path = path_of(uri) if uri else self._jobs.root

        def work(job: ServerJob[api.Scan]) -> api.Scan:
            return job.mask.shown(self._jobs.scan(job, [str(path)], self._jobs.settings))

        scan = await self._run(f"Scanning {path.name}", work)
        self._diagnostics.set_findings(
            path,
            [Remark(f.path.resolve(), f.line, f.kind, f.message, f.code) for f in scan.findings],
        )
        self._say([tally(scan), *scan.notes], is_good=not scan.inconclusive)
        return len(scan.findings)

    async def _cancel(self) -> None:
        self._jobs.cancel_all()

    def _offer(self, name: str, command: Callable[..., Awaitable[object]]) -> None:
        @self.command(name)
        async def handler(*arguments: str) -> object:
            return await self._reported(command(*arguments))

    async def _reported(self, command: Awaitable[T]) -> T | None:
        try:
            return await command
        except api.OptimizeError as error:
            text = visible(f"{error.message} {error.hint}".strip())
            self.window_show_message(types.ShowMessageParams(types.MessageType.Error, text))
        except Cancelled:
            self._say(["Stopped."], is_good=True)
        return None

    async def _run(self, title: str, work: Callable[[ServerJob[T]], T]) -> T:
        """With the editor's display of progress, and its button to cancel."""
        job, token, progress = self._jobs.submit(work), str(uuid.uuid4()), self.work_done_progress
        window = self.client_capabilities.window
        with job.cancelled_with_caller():
            if not (window and window.work_done_progress):
                return await job.result()
            await progress.create_async(token)
            progress.tokens[token].add_done_callback(lambda _: job.cancellation.set())
            progress.begin(token, types.WorkDoneProgressBegin(title, cancellable=True))
            try:
                async for activity in job.activities():
                    progress.report(token, types.WorkDoneProgressReport(message=activity))
            finally:
                progress.end(token, types.WorkDoneProgressEnd())
        return await job.result()

    def _content(self, uri: str) -> bytes:
        return content(self.workspace, Path(self._jobs.inside(str(path_of(uri)))))

    def _say(self, lines: list[str], *, is_good: bool) -> None:
        kind = types.MessageType.Info if is_good else types.MessageType.Warning
        self.window_show_message(types.ShowMessageParams(kind, visible("\n".join(lines))))
