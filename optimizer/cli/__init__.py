"""The `optimize` command. Modules here import late, so that `--help` is quick."""

import gc
import io
import sys
from itertools import pairwise

import click

from optimizer.cli.optimize import optimize
from optimizer.cli.signals import interrupt_on_signals

# Syntax trees and inputs are millions of objects with few cycles. By default, collecting takes as
# long as making them.
_YOUNG_OBJECTS = 100_000


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    interrupt_on_signals()
    gc.set_threshold(_YOUNG_OBJECTS)
    try:
        code = optimize.main(prog_name="optimize", standalone_mode=False)
    except (click.UsageError, click.Abort) as error:
        code = _report(error)
    # With litellm loaded, the interpreter's last collections would delay the exit by seconds.
    gc.freeze()
    sys.exit(code)


def _report(error: click.UsageError | click.Abort) -> int:
    from optimizer.cli.output import Output
    from optimizer.events import INTERRUPTED
    from optimizer.refine.types import Failure

    failure = INTERRUPTED
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "optimize"
        failure = Failure(error.format_message(), f"See `{command} --help`.", error.exit_code)
    # The options may not have been parsed, and a program that asked for JSON still needs it.
    as_json = bool({"--json", "--format=json"} & {*sys.argv, *map("=".join, pairwise(sys.argv))})
    Output(as_json=as_json, events="--events" in sys.argv).fail(failure)
    return failure.exit_code
