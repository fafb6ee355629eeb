"""`optimize TARGET...`, which is also the way in to the other commands."""

from functools import partial
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from optimizer.cli import options
from optimizer.cli.apply import apply
from optimizer.cli.doctor import doctor
from optimizer.cli.lsp import lsp
from optimizer.cli.mcp import mcp
from optimizer.cli.profile import profile
from optimizer.cli.scan import scan
from optimizer.cli.verify import verify

COMMANDS = {
    "verify": verify,
    "scan": scan,
    "profile": profile,
    "apply": apply,
    "doctor": doctor,
    "mcp": mcp,
    "lsp": lsp,
}

EPILOG = """\b
Examples:
  optimize shop/cart.py::total
  optimize shop/cart.py:42 --model ollama_chat/qwen2.5-coder --apply
  optimize top.py::top_k --example 'top_k([3, 1], 1)' --assume 'k >= 0'
  optimize --workload 'python app.py' --tests pytest --apply
  optimize verify shop/cart.py::total --candidate faster.py
  optimize scan --since origin/main

Options can be set as variables too, such as OPTIMIZE_MODEL.

\b
Exit codes: 0 improved, 1 no improvement found, 2 bad input,
3 could not judge, 130 interrupted.
"""


class MainCommand(click.Command):
    """Takes arguments of its own as well as subcommands, which a click.Group cannot."""

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: Any,
    ) -> click.Context:
        if args and args[0] in COMMANDS:
            name = f"{info_name} {args[0]}"
            return COMMANDS[args[0]].make_context(name, args[1:], parent, **extra)
        return super().make_context(info_name, args, parent, **extra)

    def invoke(self, ctx: click.Context) -> Any:
        return super().invoke(ctx) if ctx.command is self else ctx.command.invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Other commands"):
            formatter.write_dl(
                [(name, command.get_short_help_str(70)) for name, command in COMMANDS.items()]
            )
        super().format_options(ctx, formatter)


def _complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    first = typed and not ctx.params.get("targets")
    commands = [CompletionItem(name) for name in COMMANDS if first and name.startswith(typed)]
    return commands or [CompletionItem(typed, type="file")]


@click.command(cls=MainCommand, epilog=EPILOG)
@click.argument("targets", nargs=-1, metavar="TARGET...", shell_complete=_complete)
@click.option("--apply", "write", is_flag=True, help="Write the winner to the source file.")
@click.option("--resume", is_flag=True, help="Go on with the latest run of TARGET, or with a run.")
@options.model_options
@options.budget_options
@options.criteria_options
@options.sandbox_options
@options.run_options
@click.version_option(package_name="grounded-optimizer", message="%(prog)s %(version)s")
@click.help_option("-h", "--help")
def optimize(
    targets: tuple[str, ...],
    write: bool,
    resume: bool,
    stdin: bool,
    as_json: bool,
    events: bool,
    **chosen: Any,
) -> int:
    """Find a faster version of Python code, with evidence that it behaves the same.

    TARGET is file.py::func, file.py::Class, file.py::Class.method or file.py:LINE. A model proposes
    changes, and only measurements in a sandbox decide. The source changes only with --apply. With
    --workload, TARGET may be a script, or be left out for all that the command runs. Otherwise a
    bare file.py stands for the functions that a scan of it flags.
    """
    if stdin and (len(targets) > 1 or not (targets or resume)):
        raise click.UsageError("--stdin holds one file, so it takes one TARGET.")

    files = [each for each in targets if each.endswith(".py") and not resume]
    if files and stdin:
        raise click.UsageError("With --stdin, name the function: file.py::func or file.py:LINE.")

    from optimizer.api import Optimizer, Settings, fix, hottest
    from optimizer.api.profiling import required_workload
    from optimizer.cli.output import Output

    output = Output(as_json=as_json, events=events)
    settings = Settings(**options.given(chosen))
    optimizer = Optimizer(settings, output.show)
    hot: list[str] = []

    def whole_program() -> int:
        required_workload(settings, Path.cwd())
        if not optimizer.model.small:
            return optimizer.optimize_program(apply=write).exit_code
        # It rewrites one function at a time.
        hot.extend(hotspot.label for hotspot in hottest(settings))
        return 0

    def job(target: str | None) -> int:
        if target in files:
            if files == [target] and settings.workload and not optimizer.model.small:
                return optimizer.optimize(target, apply=write).exit_code
            return fix(files, settings, apply=write, on_event=output.show).exit_code
        buffer = options.read_stdin() if stdin else None
        if target is None or resume:
            return optimizer.resume(target, apply=write, buffer=buffer).exit_code
        if hot:
            return optimizer.optimize_on_top(target, apply=write).exit_code
        return optimizer.optimize(target, apply=write, buffer=buffer).exit_code

    if not targets and not resume:
        output.attempt(whole_program)
        if not (targets := tuple(hot)):
            return output.exit_code
    if write and len(targets) > 1:
        targets = tuple(map(_by_name, targets))
    # All the files share one budget and one patch, so the first stands for the rest.
    targets = (*(each for each in targets if each not in files), *files[:1])
    for target in targets or (None,):
        output.attempt(partial(job, target), target)
        if output.exit_code == 130:
            break
    return output.exit_code


def _by_name(target: str) -> str:
    """A patch moves the lines below it, so a later `file.py:LINE` is looked up before any."""
    from optimizer.errors import BadInput
    from optimizer.source.target import find_target

    try:
        return find_target(target).label
    except BadInput:
        # It is reported when its turn comes.
        return target
