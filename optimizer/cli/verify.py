"""`optimize verify`."""

from pathlib import Path
from typing import Any

import click

from optimizer.cli import options

EPILOG = """\b
Examples:
  optimize verify cart.py::total --candidate faster.py
  optimize verify cart.py::total --candidate a.py --candidate b.py --json
  optimize verify cart.py::total --candidate c.py --allow order --apply
  optimize verify --since origin/main

\b
Exit codes: 0 every candidate is faster or same, 1 one is different,
invalid or not_faster, 2 bad input, 3 could not judge, 130 interrupted.
"""


@click.command(epilog=EPILOG)
@click.argument("target", type=click.Path(readable=False), required=False)
@click.option(
    "--candidate",
    "candidates",
    type=click.Path(path_type=Path, readable=False),
    multiple=True,
    metavar="FILE",
    help="The rewrite, or a diff. Repeats.",
)
@click.option("--since", metavar="REF", help="Judge all that has changed since the merge base.")
@click.option("--no-timing", is_flag=True, help="Ask only whether the behaviour is the same.")
@click.option("--apply", "write", is_flag=True, help="Write the best accepted candidate.")
@click.option("--model", metavar="NAME", help="One that suggests further inputs. Default: none.")
@click.option("--api-base", metavar="URL", help="The model's server.")
@options.criteria_options
@options.sandbox_options
@options.run_options
@click.help_option("-h", "--help")
def verify(
    target: str | None,
    candidates: tuple[Path, ...],
    since: str | None,
    no_timing: bool,
    write: bool,
    stdin: bool,
    as_json: bool,
    events: bool,
    **chosen: Any,
) -> int:
    """Judge rewrites: are they the same, and faster?

    TARGET is file.py::func, file.py::Class, file.py::Class.method, file.py:LINE or file.py. A
    candidate file holds the changed definitions, an edited copy of the module, or a unified diff.
    """
    if since is None and not (target and candidates):
        raise click.UsageError("Give a TARGET and its --candidate, or --since REF.")
    if since is not None and (target or candidates or write or stdin):
        raise click.UsageError("--since takes no TARGET, --candidate, --apply or --stdin.")

    from optimizer import api
    from optimizer.cli.output import Output

    output = Output(as_json=as_json, events=events)

    def job() -> int:
        settings = api.Settings(**options.given(chosen))
        if target is None:
            return api.verify_since(
                since or "", settings, timing=not no_timing, on_event=output.show
            ).exit_code
        return api.verify(
            target,
            candidates,
            settings,
            timing=not no_timing,
            apply=write,
            buffer=options.read_stdin() if stdin else None,
            on_event=output.show,
        ).exit_code

    output.attempt(job, target)
    return output.exit_code
