"""Shows a run as it goes: a live view on a terminal, and plain lines anywhere else."""

import time
from collections import deque
from dataclasses import replace

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from optimizer.events import Checked, Event, Judging, Selected, Started
from optimizer.model.types import Progress
from optimizer.refine.types import Confirmed, Judged, StageChanged
from optimizer.report.terminal.summary import verdict_row
from optimizer.report.text import literal, one_line
from optimizer.scan.types import Examined
from optimizer.units import byte_size, counted

# Drawing costs the same however many candidates there are. The result lists them all.
LIVE_ROWS = 12
# Few, since the drawing shares the processor with timings.
FRAMES_PER_SECOND = 4
PLAIN_PROGRESS_SECONDS = 10

_STAGES = {
    "baseline": "running the original",
    "profile": "profiling",
    "prepare": "preparing the model",
    "inputs": "the model writes an input generator",
    "propose": "the model writes a rewrite",
    "judge": "judging",
    "critique": "the model reviews the measurements",
    "confirm": "confirming on fresh inputs",
}
_STEPS = {
    "record": "recording the command's calls",
    "inputs": "making inputs",
    "baseline": "recording outcomes",
    "check": "comparing behaviour",
    "time": "timing",
}


class PlainProgress:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._last_line = time.monotonic()
        self._stage: StageChanged | None = None

    def show(self, event: Event) -> None:
        match event:
            case StageChanged():
                line = None if event == self._stage else literal(_stage(event))
                self._stage = event
            case Judging(step) if self._stage == StageChanged("judge"):
                # A whole branch has no rounds to show that it is getting on.
                line = literal(one_line(_STEPS.get(step, step)), "dim")
            case Progress(kind=kind) if kind != "notice":
                due = time.monotonic() - self._last_line >= PLAIN_PROGRESS_SECONDS
                line = literal(_amount(event)) if due else None
            case _:
                line = _lasting(event) or _row(event)
        if line:
            self._console.print(line)
            self._last_line = time.monotonic()

    def clear(self) -> None:
        self._stage = None


class LiveProgress:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._spinner = Spinner("dots", style="cyan")
        self._rows: deque[Text] = deque(maxlen=LIVE_ROWS)
        self._stage = self._step = ""
        self._progress: Progress | None = None
        self._began = time.monotonic()
        self._live: Live | None = None

    def show(self, event: Event) -> None:
        match event:
            case Started():
                self._began = time.monotonic()
            case StageChanged():
                self._stage, self._step, self._progress = _stage(event), "", None
            case Selected():
                self._stage, self._progress = "measuring", Progress("load", 0, event.suspects, "")
            case Examined() if last := self._progress:
                done = last.done + 1
                self._progress = replace(last, done=done, text=f"{done:,} of {last.total:,}")
            case Judging(step):
                self._step = _STEPS.get(step, step)
            case Progress(kind=kind) if kind != "notice":
                self._progress = event
        if line := _lasting(event):
            self._console.print(line)
        if row := _row(event):
            self._rows.append(row.split()[0])
        if self._live is None:
            self._live = Live(
                console=self._console,
                get_renderable=self._draw,
                refresh_per_second=FRAMES_PER_SECOND,
                transient=True,
                redirect_stdout=False,
            )
            self._live.start()

    def clear(self) -> None:
        if self._live:
            self._live.stop()
        self._live = None
        self._rows.clear()

    def _draw(self) -> RenderableType:
        progress = self._progress
        detail = _amount(progress) if progress else self._step
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        status = Text.assemble(
            (f"{minutes}:{seconds:02} ", "dim"),
            literal(self._stage),
            literal(f"  {detail}", "dim"),
        )
        self._spinner.update(text=status)
        rows = [row.copy() for row in tuple(self._rows)]
        for row in rows:
            row.truncate(self._console.width, overflow="ellipsis")
        if progress and progress.total and progress.kind != "tokens":
            return Group(*rows, self._spinner, ProgressBar(progress.total, progress.done, width=40))
        return Group(*rows, self._spinner)


def open_progress(console: Console) -> PlainProgress | LiveProgress:
    return LiveProgress(console) if console.is_interactive else PlainProgress(console)


def activity(event: Event) -> str:
    """One line on what is being done, for a client's own display. Empty if the event has none."""
    match event:
        case StageChanged():
            return _stage(event)
        case Judging(step):
            return one_line(_STEPS.get(step, step))
        case Progress():
            return one_line(_amount(event))
    line = _row(event) or _lasting(event)
    return one_line(line.plain) if line else ""


def _stage(event: StageChanged) -> str:
    return f"[{event.round}] {_STAGES[event.stage]}" if event.round else _STAGES[event.stage]


def _amount(progress: Progress) -> str:
    if progress.kind == "tokens":
        return counted(progress.done, "token")
    if progress.kind == "download":
        total = f" of {byte_size(progress.total)}" if progress.total else ""
        return f"{progress.text}: {byte_size(progress.done)}{total}"
    return progress.text


def _lasting(event: Event) -> Text | None:
    match event:
        case Started():
            return Text.assemble(
                literal(event.target, "bold"),
                (f"  sandbox: {event.sandbox}", "dim"),
                *(literal(f"\n{note}", "yellow") for note in event.notes),
            )
        case Progress(kind="notice"):
            return literal(event.text, "yellow")
        case Selected() if event.suspects:
            return literal(f"measuring {counted(event.suspects, 'function')}", "dim")
        case Examined(findings=[first, *_], cached=False):
            return literal(one_line(f"flagged {first.path}:{first.line}: {first.message}"))
    return None


def _row(event: Event) -> Text | None:
    match event:
        case Judged(attempt):
            name = f"round {attempt.round}"
            if attempt.repeat_of is not None:
                earlier = f"round {attempt.repeat_of}" if attempt.repeat_of else "the original"
                name += f" (repeats {earlier})"
            return verdict_row(name, attempt.assessment)
        case Confirmed(number, assessment):
            return verdict_row(f"round {number} again", assessment)
        case Checked(candidate=candidate):
            return verdict_row(str(candidate.path), candidate)
        case Examined(cached=False):
            word = "flagged" if event.findings else "skipped" if event.obstacle else "fine"
            return literal(one_line(f"{word:<8}{event.target}"))
    return None
