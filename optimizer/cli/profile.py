"""`optimize profile`."""

from typing import Any

import click

from optimizer.cli import options

EPILOG = """\b
Examples:
  optimize profile --workload 'python app.py'
  optimize profile --workload 'python manage.py report' --json

Exit codes: 0, 2 if the command fails, or 3 if no sandbox works.
"""


@click.command(epilog=EPILOG)
@options.setting("--workload", metavar="COMMAND", help="Such as 'python app.py'.")
@options.setting("--setup", metavar="CODE", help="Python to run first in each of its processes.")
@options.sandbox_options
@options.json_option
@click.help_option("-h", "--help")
def profile(as_json: bool, **chosen: Any) -> int:
    """Show where a command spends its time. Needs no model.

    It runs twice in the sandbox, on a copy of the project: once to be sampled by call path and
    line, and once to count its calls and its SQL statements.
    """
    from optimizer import api
    from optimizer.cli.output import Output
    from optimizer.report.text import literal
    from optimizer.timing.command_profile import profile_lines

    output = Output(as_json=as_json)

    def job() -> int:
        found = output.masked(api.profile(api.Settings(**options.given(chosen))))
        if as_json:
            output.print_json(found)
        else:
            output.console.print(*map(literal, profile_lines(found)), sep="\n")
        return 0

    output.attempt(job)
    return output.exit_code
