"""`optimize mcp`."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any

import click

from optimizer.cli import options

EPILOG = """\b
Examples:
  claude mcp add optimize -- optimize mcp
  optimize mcp --install-skill .claude/skills
"""


@click.command(epilog=EPILOG)
@click.argument("folder", type=click.Path(exists=True, file_okay=False), default=".")
@click.option(
    "--install-skill",
    "skills",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the skill into this folder of skills, and exit.",
)
@options.setting(
    "--wait-time",
    type=options.seconds,
    default="45s",
    metavar="TIME",
    help="After this, a call returns a job to wait for. Default: 45s.",
)
@options.criteria_options
@options.sandbox_options
@options.report_dir_option
@click.help_option("-h", "--help")
def mcp(folder: str, skills: Path | None, wait_time: float, **chosen: Any) -> int:
    """Serve profile, scan and verify to a coding agent.

    It speaks the Model Context Protocol on standard input and output, for the project of FOLDER.
    That is by default the working directory, and other paths start there. It writes no source.
    """
    if skills:
        return _install_skill(skills / "optimize" / "SKILL.md")

    from optimizer.api import Settings
    from optimizer.servers.jobs import Jobs
    from optimizer.servers.mcp import AgentServer, Tools

    os.chdir(folder)
    jobs = Jobs(Settings(**options.given(chosen)))
    return jobs.serve(AgentServer(Tools(jobs, wait_time)).run)


def _install_skill(file: Path) -> int:
    skill = files("optimizer.servers").joinpath("skill", file.name).read_bytes()
    try:
        if file.exists() and file.read_bytes() != skill:
            raise click.UsageError(f"{file} holds another text. Remove it first.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(skill)
    except OSError as error:
        raise click.UsageError(f"{file} cannot be written: {error.strerror}.") from error
    click.echo(f"Wrote {file}")
    return 0
