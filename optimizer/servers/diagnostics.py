"""What an editor shows beside the code: the scan's findings, and where a verdict points."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from optimizer.report.text import visible
from optimizer.servers.documents import opened, path_of

_LAST_COLUMN = 10_000


@dataclass(frozen=True)
class Remark:
    path: Path
    line: int  # from 1
    kind: str  # of the finding, or the verdict
    message: str
    code: str = ""  # a finding's line, which it follows through edits. A verdict ends with an edit.


class Diagnostics:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._remarks: list[Remark] = []

    def set_findings(self, scanned: Path, findings: Iterable[Remark]) -> None:
        kept = [r for r in self._remarks if not (r.code and r.path.is_relative_to(scanned))]
        self._become([*kept, *findings])

    def set_verdict(self, remarks: Iterable[Remark]) -> None:
        self._become([*(each for each in self._remarks if each.code), *remarks])

    def follow_edit(self, uri: str) -> None:
        path, lines = path_of(uri), self._server.workspace.get_text_document(uri).lines
        moved = (_moved(each, lines) if each.path == path else each for each in self._remarks)
        self._become([each for each in moved if each and each.code])

    def _become(self, remarks: list[Remark]) -> None:
        changed, self._remarks = {each.path for each in {*self._remarks} ^ {*remarks}}, remarks
        for path in changed:
            document = opened(self._server.workspace, path)
            shown = [_diagnostic(each) for each in remarks if each.path == path]
            self._server.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(document.uri if document else path.as_uri(), shown)
            )


def _moved(remark: Remark, lines: Sequence[str]) -> Remark | None:
    same = (number for number, text in enumerate(lines, 1) if text.strip() == remark.code.strip())
    line = min(same, key=lambda number: abs(number - remark.line), default=None)
    return replace(remark, line=line) if line else None


def _diagnostic(remark: Remark) -> types.Diagnostic:
    line = remark.line - 1
    # Editors take a column past the end of a line for its end.
    whole = types.Range(types.Position(line, 0), types.Position(line, _LAST_COLUMN))
    levels = types.DiagnosticSeverity
    severity = levels.Error if remark.kind in ("different", "invalid") else levels.Warning
    return types.Diagnostic(
        whole, visible(remark.message), severity, remark.kind, source="optimize"
    )
