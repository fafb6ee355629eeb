"""`optimize apply`."""

from typing import Any

import click

from optimizer.cli import options

EPILOG = """\b
Examples:
  optimize apply
  optimize apply .optimize/runs/20270101-120000-3f9a
  optimize apply --branch faster-totals --pr
"""


@click.command(epilog=EPILOG)
@click.argument("run", type=click.Path(), required=False)
@click.option("--branch", metavar="NAME", help="Commit it on a new branch, and write no file.")
@click.option("--pr", is_flag=True, help="Push that branch, and open a pull request with gh.")
@options.json_option
@options.report_dir_option
@click.help_option("-h", "--help")
def apply(run: str | None, branch: str | None, pr: bool, as_json: bool, **chosen: Any) -> int:
    """Apply an earlier run's patch, by default the latest.

    RUN is a run's id or folder. Nothing is written if a file that the verdict rests on has
    changed since the run.
    """
    from optimizer import api
    from optimizer.cli.output import Output
    from optimizer.report.terminal.summary import diff_lines
    from optimizer.report.text import literal

    output = Output(as_json=as_json)

    def job() -> int:
        result = output.masked(api.apply(run, branch=branch, pr=pr, **options.given(chosen)))
        files = ", ".join(map(str, result.paths))
        if as_json:
            output.print_json(result)
        elif result.applied:
            done = f"Committed on the branch {branch}." if branch else f"Applied to {files}."
            if result.pull_request:
                done += f" The pull request is {result.pull_request}"
            output.console.print(*diff_lines(result.diff), literal(f"\n{done}", "green"), sep="\n")
        else:
            verb = "holds" if len(result.paths) == 1 else "hold"
            output.console.print(literal(f"{files} already {verb} this patch."))
        return 0

    output.attempt(job)
    return output.exit_code
