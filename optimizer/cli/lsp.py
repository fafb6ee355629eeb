"""`optimize lsp`."""

import sys
from typing import Any

import click

from optimizer.cli import options

EPILOG = """\b
Examples:
  optimize lsp
  optimize lsp --scan-on-save --model ollama_chat/qwen2.5-coder
"""


@click.command(epilog=EPILOG)
@click.option("--scan-on-save", is_flag=True, help="Scan each file when it is saved.")
# Language clients add this by themselves.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
@options.model_options
@options.budget_options
@options.criteria_options
@options.sandbox_options
@options.report_dir_option
@click.help_option("-h", "--help")
def lsp(scan_on_save: bool, **chosen: Any) -> int:
    """Serve an editor: optimize, verify and scan as code actions.

    It speaks the Language Server Protocol on standard input and output, for the project that the
    editor has open. Nothing runs until it is asked for.
    """
    from optimizer.api import Settings
    from optimizer.cli.output import claim_stdout
    from optimizer.servers.jobs import Jobs
    from optimizer.servers.lsp import EditorServer

    jobs, output = Jobs(Settings(**options.given(chosen))), claim_stdout().buffer
    server = EditorServer(jobs, scan_on_save=scan_on_save)
    return jobs.serve(lambda: server.start_io(sys.stdin.buffer, output))
