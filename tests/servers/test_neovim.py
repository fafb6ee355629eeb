"""`optimize lsp` in headless Neovim, set up as docs/editors.md prints it."""

import asyncio
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.project import ORIGINAL, PATCHED, RIGHT, fenced
from tests.servers.project import PATIENCE, kill_sandboxes, until

PAGE = (Path(__file__).parents[2] / "docs" / "editors.md").read_text()

# Writes the first word of each answer, with the number of diagnostics.
USER = f"""
local said, wanted = {{}}, nil
vim.lsp.handlers["window/showMessage"] = function(_, result) table.insert(said, result.message) end
vim.ui.select = function(items, options, take)
  for _, item in ipairs(items) do
    if vim.startswith(options.format_item(item), wanted) then wanted = nil return take(item) end
  end
end
local function await(condition) assert(vim.wait({PATIENCE}000, condition, 20)) end
local function choose(title)
  wanted = title
  vim.api.nvim_win_set_cursor(0, {{5, 0}})
  vim.lsp.buf.code_action()
  await(function() return not wanted end)
end
local function report(line) io.stdout:write(line .. "\\n") io.stdout:flush() end
local function answer()
  await(function() return #said > 0 end)
  report(table.remove(said):match("^%a+") .. " " .. #vim.diagnostic.get(0))
end

vim.cmd("edit slow.py")
await(function() return #vim.lsp.buf_get_clients(0) > 0 end)
vim.api.nvim_buf_set_lines(0, 4, -1, true, {{"    return sorted(set(items))"}})
choose("Verify the unsaved edit")
answer()
await(function() return vim.fn.filereadable(".git/killed") == 1 end)
vim.cmd("undo")
choose("Optimize")
choose("Stop")
answer()
choose("Optimize")
answer()
vim.cmd("write .git/buffer")
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="Neovim is not installed")
def test_a_wrong_edit_a_killed_sandbox_a_cancel_and_a_winner(own_project):
    project, aside = own_project, own_project.root / ".git"
    (aside / "reply").write_text(fenced(RIGHT))
    project.env |= {"OPTIMIZE_MODEL": f"cmd:cat {aside / 'reply'}", "OPTIMIZE_ROUNDS": "1"}
    [setup] = re.findall(r"```lua\n(.*?)```", PAGE, re.S)
    (aside / "init.lua").write_text(setup + USER)
    command = ["nvim", "--headless", "--clean", "-n", "+luafile .git/init.lua", "+quitall!"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=project.root, env=project.env, text=True, **streams) as nvim:
        assert nvim.stdout.readline() == "different 1\n"
        kill_sandboxes(project)
        (aside / "killed").touch()
        assert nvim.stdout.read() == "Stopped 0\nimproved 0\n"
    asyncio.run(until(lambda: not [*project.scratch.iterdir()]))
    assert ((aside / "buffer").read_text(), project.source.read_text()) == (PATCHED, ORIGINAL)
