"""The `optimize` command. Modules here import late, so that `--help` is quick."""

import io
import sys

import click

from optimizer.cli.optimize import optimize
from optimizer.cli.signals import interrupt_on_signals


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    interrupt_on_signals()
    try:
        code = optimize.main(prog_name="optimize", standalone_mode=False)
    except click.UsageError as error:
        code = _refuse(error)
    except click.Abort:
        code = 130
    sys.exit(code)


def _refuse(error: click.UsageError) -> int:
    from optimizer.cli.output import Output
    from optimizer.refine.types import Failure

    command = error.ctx.command_path if error.ctx else "optimize"
    # The options could not be parsed, and a program that asked for JSON still needs it.
    output = Output(as_json="--json" in sys.argv, events="--events" in sys.argv)
    output.fail(Failure(error.format_message(), f"See `{command} --help`.", error.exit_code))
    return error.exit_code
