"""`optimize doctor`."""

from typing import Any

import click

from optimizer.cli import options

EPILOG = """\b
Examples:
  optimize doctor
  optimize doctor --model openai/coder --api-base http://localhost:8080/v1

Exit codes: 0, or 3 if no sandbox works or a named model does not.
"""


@click.command(epilog=EPILOG)
@options.model_options
@options.sandbox_options
@options.json_option
@click.help_option("-h", "--help")
def doctor(as_json: bool, **chosen: Any) -> int:
    """Say what works on this machine, and how to fix what does not.

    It starts each sandbox, and sends a named model one short request that holds no code.
    """
    from optimizer import api
    from optimizer.cli.output import Output
    from optimizer.report.terminal.summary import labelled
    from optimizer.report.text import literal

    output = Output(as_json=as_json)

    def job() -> int:
        diagnosis = output.masked(api.doctor(api.Settings(**options.given(chosen))))
        if as_json:
            output.print_json(diagnosis)
            return diagnosis.exit_code
        for check in diagnosis.checks:
            mark = literal("ok      ", "green") if check.works else literal("no      ", "red")
            output.console.print(mark + labelled(check.name, check.detail))
            if check.fix:
                output.console.print(labelled("fix", check.fix, indent=len(mark)))
        if diagnosis.ready:
            verdict = f"Ready. Code will run in the {diagnosis.sandbox} sandbox."
        elif diagnosis.sandbox:
            verdict = "`optimize verify` works. The main job needs a model."
        else:
            verdict = "Nothing can be judged until a sandbox works."
        output.console.print(literal(f"\n{verdict}", "bold"))
        return diagnosis.exit_code

    output.attempt(job)
    return output.exit_code
