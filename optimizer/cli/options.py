"""The options that several commands share. Their names are the fields of `Settings`."""

import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from optimizer.errors import BadInput

Command = TypeVar("Command", bound=Callable[..., Any])


class Lines(click.types.StringParamType):
    """Python holds spaces, so a variable gives several values on several lines."""

    def split_envvar_value(self, rv: str) -> list[str]:
        return [line for line in rv.splitlines() if line.strip()]


class Finite(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value!r} is not a finite number.", param, ctx)
        return number


def seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smh]?)", text.strip())
    if not match or not float(match[1]):
        raise ValueError(f"{text!r} is not a time such as 90, 90s, 10m or 1h.")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


def setting(flag: str, **details: Any) -> Callable[[Command], Command]:
    """An option that an OPTIMIZE_* variable can also set."""
    variable = "OPTIMIZE_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, **details)


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def read_stdin() -> bytes:
    hint = "Pipe the file's text to the command, or leave out --stdin."
    if sys.stdin is None:
        raise BadInput("Standard input is closed.", hint)
    try:
        return sys.stdin.buffer.read()
    except OSError as error:
        raise BadInput(f"Standard input cannot be read: {error.strerror}.", hint) from error


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


model_options = _together(
    setting("--model", metavar="NAME", help="A litellm model or cmd:COMMAND. Default: embedded."),
    setting("--api-base", metavar="URL", help="The model's server."),
)

budget_options = _together(
    setting("--rounds", type=click.IntRange(min=1), metavar="N", help="Proposals. Default: 5."),
    setting(
        "--max-time",
        type=seconds,
        metavar="TIME",
        help="Such as 90s or 1h, not counting a download. Default: 10m.",
    ),
    setting("--max-cost", type=Finite(min=0), metavar="USD", help="Stop at this cost."),
    setting("--max-calls", type=click.IntRange(min=0), metavar="N", help="Stop at N model calls."),
)

criteria_options = _together(
    setting(
        "--example",
        type=Lines(),
        multiple=True,
        metavar="CALL",
        help="A real call, such as 'f([3, 1], 2)'. Repeats.",
    ),
    setting(
        "--assume",
        type=Lines(),
        multiple=True,
        metavar="EXPR",
        help="A precondition, such as 'k <= len(xs)'. Repeats.",
    ),
    setting(
        "--allow",
        multiple=True,
        metavar="KIND",
        help="A difference to accept: rounding, non-finite, order, errors or state:NAME. Repeats.",
    ),
    setting(
        "--tests",
        metavar="COMMAND",
        help="Such as 'pytest tests/x'. Its calls become inputs, and what passed must still pass.",
    ),
    setting(
        "--workload",
        metavar="COMMAND",
        help="Such as 'python app.py'. Its calls become inputs, and alone decide what is faster.",
    ),
    setting(
        "--min-speedup",
        type=Finite(min=1),
        metavar="RATIO",
        help="What the low end of the 95% interval must pass. Default: 1.1.",
    ),
    setting(
        "--float-tolerance",
        type=Finite(min=0, max=1, max_open=True),
        metavar="REL",
        help="Relative; 0 is exact. Default: 1e-9.",
    ),
    setting("--setup", metavar="CODE", help="Python to run before the project is imported."),
    setting(
        "--search-time",
        type=seconds,
        metavar="TIME",
        help="The most that the search for a difference may take.",
    ),
    setting("--seed", type=int, metavar="N", help="The same seed gives the same inputs."),
)

sandbox_options = _together(
    setting(
        "--env",
        type=Lines(),
        multiple=True,
        metavar="NAME[=VALUE]",
        help="A variable for the sandbox. Repeats.",
    ),
    setting(
        "--sandbox",
        type=click.Choice(["auto", "docker", "local", "none"]),
        help="Default: auto, which takes docker where an engine answers, else local.",
    ),
    setting(
        "--python",
        type=click.Path(path_type=Path),
        help="The project's interpreter. Default: its virtual environment.",
    ),
    setting("--image", metavar="NAME", help="A Docker image that holds the interpreter."),
)

report_dir_option = setting(
    "--report-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where runs are recorded. Default: .optimize/runs.",
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
events_option = click.option("--events", is_flag=True, help="Print JSON Lines as things happen.")

run_options = _together(
    click.option("--stdin", is_flag=True, help="Read the target's file from standard input."),
    json_option,
    events_option,
    report_dir_option,
)
