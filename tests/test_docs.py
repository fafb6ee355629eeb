"""The commands and the links in the README and the docs."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks import tables
from optimizer.cli.optimize import optimize
from tests.cli.project import make_project

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))
}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
PLACEHOLDER = re.compile(r"\b[A-Z]{3,}\b|\.\.\.|file\.py")
# These need a cluster, a remote, a real model, a client or an earlier run, or only name a command.
NOT_ALONE = re.compile(
    r"--model|--resume|--scheduler|origin/|^optimize (apply|mcp|lsp|verify$|scan --fix$)"
)


def commands(text: str) -> list[str]:
    """Those in code spans and in shell blocks, without the program's folder."""
    found = re.findall(r"`([^`]+)`", FENCE.sub("", text))
    for language, block in FENCE.findall(text):
        if language in ("sh", "console"):
            found += re.split(r"\n|&&", block.replace("\\\n", ""))
    calls = (re.fullmatch(r"(?:\$ )?(?:\S*/)?(optimize .+)", " ".join(c.split())) for c in found)
    return [shlex.join(shlex.split(call[1], comments=True)) for call in calls if call]


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


COMMANDS = sorted({command for text in PAGES.values() for command in commands(text)})


# Parsing --help exits. It is run below.
@pytest.mark.parametrize("command", [each for each in COMMANDS if "--help" not in each])
def test_a_command_parses(command):
    words = shlex.split(command)[1:]
    with optimize.make_context("optimize", list(words)) as context:
        targets = context.params.get("targets", ())
    # The main job would take a misspelt command for a target.
    assert all(".py" in each or PLACEHOLDER.search(each) for each in targets)


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`]+`", "", FENCE.sub("", PAGES[page]))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        name, _, heading = link.partition("#")
        file = (ROOT / page).parent / name if name else ROOT / page
        if not file.exists() or (heading and heading not in anchors(file)):
            broken.append(link)
    assert not broken


def folder_for(command: str) -> str | None:
    """Where a command can run as it is written, or None if it needs the reader's own files."""
    if PLACEHOLDER.search(command) or NOT_ALONE.search(command):
        return None
    files = re.findall(r"[\w/]+\.py", command)
    places = ("fixtures/shop", ".")
    return next((p for p in places if all((ROOT / p / name).exists() for name in files)), None)


@pytest.mark.parametrize(
    "command", [each for each in COMMANDS if folder_for(each) and f"{each} --apply" not in COMMANDS]
)
def test_a_command_runs_on_the_fixtures(command, tmp_path, model_server):
    folder = tmp_path / folder_for(command)
    folder.mkdir(parents=True, exist_ok=True)
    with make_project(folder) as project:
        shutil.copytree(ROOT / "fixtures", tmp_path / "fixtures", dirs_exist_ok=True)
        app = tmp_path / "fixtures" / "shop" / "app.py"
        # The same program on fewer orders, to keep the suite quick.
        app.write_text(app.read_text().replace("8000", "2000"))
        git = "git -c user.name=a -c user.email=a@example.com"
        setup = f"git init -qb main && git add . && {git} commit -qm first"
        subprocess.run(setup, shell=True, cwd=project.root, check=True)
        project.script(model_server, "I see nothing to gain.")
        project.env |= {"OPTIMIZE_ROUNDS": "1", "OPTIMIZE_SEARCH_TIME": "3"}
        finished = project.run(*shlex.split(command)[1:])
    assert finished.code in (0, 1), finished.stderr


def test_the_page_of_benchmarks_is_made_from_the_current_reports():
    assert tables.PAGE.read_text(encoding="utf-8") == tables.page()
