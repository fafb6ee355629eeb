"""`optimize scan`."""

import re
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from optimizer.cli import options

if TYPE_CHECKING:
    from optimizer.scan.types import Scan

FORMATS = ("text", "json", "sarif", "github", "markdown")

EPILOG = """\b
Examples:
  optimize scan
  optimize scan --since origin/main --format github --also sarif=scan.sarif
  optimize scan shop --workload 'python -m shop' --fail-on growth
  optimize scan shop --fix --model ollama_chat/qwen2.5-coder

The comment `# optimize: ignore` on a function silences it.

\b
Exit codes: 0 nothing flagged, 1 something flagged, 2 bad input or a file that
cannot be read, 3 too little could be measured, 130 interrupted.
"""


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"{text!r} is not I/N with I from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


def _report(text: str) -> tuple[str, Path]:
    form, _, file = text.partition("=")
    if form not in FORMATS or not file:
        raise ValueError(f"{text!r} is not FORMAT=FILE, with one of {', '.join(FORMATS)}.")
    return form, Path(file)


@click.command(epilog=EPILOG)
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="[PATH]...")
@options.setting("--since", metavar="REF", help="Only what changed since the merge base with REF.")
@options.setting("--format", type=click.Choice(FORMATS), default="text", help="Default: text.")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write that format here, and text to standard output.",
)
@click.option(
    "--also", type=_report, multiple=True, metavar="FORMAT=FILE", help="A further report. Repeats."
)
@options.setting(
    "--fail-on",
    multiple=True,
    metavar="KIND",
    help="growth, hot, regression, rows, queries, any or none. Repeats. Default: any.",
)
@options.setting(
    "--exclude",
    type=options.Lines(),
    multiple=True,
    metavar="PATTERN",
    help="Files to leave out, as in .gitignore. Repeats.",
)
@options.setting("--shard", type=_shard, metavar="I/N", help="The I-th of N shares of the files.")
@options.setting(
    "--jobs", type=click.IntRange(1, 64), metavar="N", help="Workers. Timings never overlap."
)
@options.setting("--scheduler", metavar="ADDRESS", help="Measure on this Dask cluster.")
@options.setting(
    "--import-time", type=options.seconds, metavar="TIME", help="For each import. Default: 20s."
)
@options.setting(
    "--cache-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Default: .optimize/cache.",
)
@options.setting("--no-cache", is_flag=True, help="Measure everything again, and store nothing.")
@click.option("--fix", is_flag=True, help="Optimize what is flagged, and give one patch.")
@click.option("--apply", "write", is_flag=True, help="With --fix, write the patch to the source.")
@options.model_options
@options.budget_options
@options.criteria_options
@options.sandbox_options
@options.json_option
@options.events_option
@options.report_dir_option
@click.help_option("-h", "--help")
def scan(
    paths: tuple[str, ...],
    format: str,
    output: Path | None,
    also: tuple[tuple[str, Path], ...],
    no_cache: bool,
    fix: bool,
    write: bool,
    as_json: bool,
    events: bool,
    **chosen: Any,
) -> int:
    """Flag slow functions by measuring them, with no model.

    A static pass picks suspects under each PATH, by default this folder. The sandbox runs each on
    growing inputs. --max-time bounds the scan, which otherwise has no limit.
    """
    form = "json" if as_json else format
    reports = [*also, (form, output)] if output else list(also)
    form = "text" if output else form
    if write and not fix:
        raise click.UsageError("--apply needs --fix.")
    if form not in ("text", "json") and (fix or events):
        raise click.UsageError(f"With --fix or --events, write {form} to a file with --output.")
    for _, file in reports:
        if not file.parent.is_dir():
            raise click.UsageError(f"There is no folder {file.parent} to write {file.name} in.")
        if any(name.lower().endswith((".py", ".pyi")) for name in (file.name, realpath(file))):
            raise click.UsageError(f"{file} names Python source. Write the report elsewhere.")

    from dataclasses import fields

    from optimizer import api
    from optimizer.cli.output import Output
    from optimizer.events import Ended, Event
    from optimizer.scan.types import Scan

    own = options.given({each.name: chosen.pop(each.name) for each in fields(api.ScanOptions)})
    if no_cache:
        own["cache_dir"] = None
    scope = api.ScanOptions(**own)
    settings = api.Settings(**options.given(chosen))
    streams = Output(as_json=form == "json", events=events, scan_format=form)

    def show(event: Event) -> None:
        # The stream ends in a result or an error, never both, so what can fail goes first.
        if isinstance(event, Ended) and isinstance(event.result, Scan):
            for each in reports:
                _write(streams.masked(event.result), *each)
        streams.show(event)

    def job() -> int:
        if fix:
            return api.fix(paths, settings, scope, apply=write, on_event=show).exit_code
        return api.scan(paths, settings, scope, on_event=show).exit_code

    streams.attempt(job)
    return streams.exit_code


def _write(result: "Scan", form: str, file: Path) -> None:
    from optimizer.errors import BadInput
    from optimizer.events import Fixed
    from optimizer.report.scan.formats import RENDERERS

    try:
        file.write_text(RENDERERS[form](result), encoding="utf-8")
    except OSError as error:
        hint = ""
        if isinstance(result, Fixed) and result.patch:
            hint = f"The patch is in {result.patch}{', and was applied' if result.applied else ''}."
        raise BadInput(f"{file} cannot be written: {error.strerror}.", hint) from error
