"""`optimize mcp`, through the client of the `mcp` package."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest
import yaml
from mcp import Client, StdioServerParameters

from tests.cli.project import ORIGINAL, PATCHED, RIGHT, TARGET, WRONG
from tests.servers.project import FILE_REORDERS, NAP, is_napping, kill_sandboxes, until

pytestmark = pytest.mark.anyio

# Starts the server as a client does, and passes its input on. So the server's input ends with it.
RELAY = """
import subprocess, sys
server = subprocess.Popen(["optimize", "mcp"], stdin=subprocess.PIPE)
print(server.pid, file=sys.stderr, flush=True)
for line in sys.stdin.buffer:
    server.stdin.write(line)
    server.stdin.flush()
"""


@pytest.fixture(scope="module")
async def client(shared):
    arguments = ["mcp", str(shared.root), "--wait-time", "2s"]
    server = StdioServerParameters(command="optimize", args=arguments, env=shared.env)
    async with Client(server) as client:
        yield client
    await until(lambda: not [*shared.scratch.iterdir()])


async def call(client, tool, steps=None, **arguments):
    """The result, however many waits it takes."""

    async def note(progress, total, message):
        if steps is not None:
            steps.append(message)

    result = await client.call_tool(tool, arguments, progress_callback=note)
    while "job" in (result.structured_content or {}):
        result = await client.call_tool("wait", result.structured_content, progress_callback=note)
    return result


async def verdict(client, **arguments):
    result = await call(client, "verify", timing=False, **arguments)
    assert not result.is_error, text_of(result)
    document = result.structured_content
    return document.get("candidates", [document])[0]["verdict"]


def text_of(result):
    return result.content[0].text


async def test_listing_the_tools_starts_no_sandbox(client, project):
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == ["profile", "scan", "verify", "wait", "cancel"]
    assert not [*project.scratch.iterdir()]


async def test_a_wrong_edit_gets_a_counterexample_and_its_repair_is_accepted(client, project):
    project.source.write_text(FILE_REORDERS)
    steps = []
    wrong = await call(client, "verify", steps, since="HEAD")
    example = wrong.structured_content["counterexample"]
    assert wrong.structured_content["verdict"] == "different"
    assert f"call: {example['call']}\noriginal: {example['original']}\n" in text_of(wrong)
    assert text_of(wrong).endswith(f"next: {wrong.structured_content['next']}")
    assert steps

    project.source.write_text(PATCHED)
    assert await verdict(client, since="HEAD") == "same"


async def test_an_unreached_line_is_named_with_what_would_reach_it(client, project):
    rare = "    if len(items) < 0:\n        return []\n    return list"
    project.source.write_text(PATCHED.replace("    return list", rare))
    result = await call(client, "verify", timing=False, search_time=2)
    assert result.structured_content["verdict"] == "unverified"
    assert "unjudged: slow.py:5: no input made" in text_of(result)
    assert "`example`" in result.structured_content["next"]


async def test_no_edit_is_not_passed_off_as_a_safe_one(client, project):
    assert "Nothing was compared" in text_of(await call(client, "verify"))


async def test_code_is_judged_and_not_written_while_two_calls_take_turns(client, project):
    verdicts = [verdict(client, target=TARGET, code=code) for code in (WRONG, RIGHT)]
    assert await asyncio.gather(*verdicts) == ["different", "same"]
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=project.root)
    assert (status, project.source.read_text()) == (b"", ORIGINAL)


async def test_a_killed_sandbox_is_replaced(client, project):
    assert await verdict(client, target=TARGET, code=WRONG) == "different"
    kill_sandboxes(project)
    assert await verdict(client, target=TARGET, code=RIGHT) == "same"


async def test_a_cancelled_call_stops_its_sandbox(client, project):
    handed_out = await client.call_tool("profile", {"workload": NAP})
    await until(is_napping)
    waiting = asyncio.create_task(client.call_tool("wait", handed_out.structured_content))
    await asyncio.sleep(0)
    # An answer to a later request shows that the server has the earlier one.
    await client.call_tool("cancel", {"job": "none"})
    waiting.cancel()
    await until(lambda: not is_napping())


@pytest.mark.parametrize("tool", ["profile", "scan"])
async def test_the_cancel_tool_stops_a_job_and_the_next_one_works(client, project, tool):
    job = (await client.call_tool(tool, {"workload": NAP})).structured_content
    await until(is_napping)
    await client.call_tool("cancel", job)
    await until(lambda: not is_napping())
    assert "no job" in text_of(await client.call_tool("wait", job))
    assert not (await call(client, "profile", workload="true")).is_error


async def test_the_profile_names_the_hot_path(client, project):
    workload = "python -c 'import slow; slow.dedupe(list(range(6000)))'"
    result = await call(client, "profile", workload=workload)
    assert result.structured_content["paths"][0]["function"] == TARGET
    assert TARGET in text_of(result)


@pytest.mark.parametrize(
    ("tool", "arguments", "complaint"),
    [
        ("verify", {"sandbox": "none"}, "takes no `sandbox`"),
        ("profile", {"workload": "true", "env": ["HOME"]}, "takes no `env`"),
        ("verify", {"target": TARGET}, "`target` and `code`"),
        ("verify", {"target": "../other.py::f", "code": RIGHT}, "is outside"),
        ("verify", {"target": "../other.py:3", "code": RIGHT}, "is outside"),
        ("verify", {"target": "slow.py::dedup", "code": RIGHT}, "Did you mean"),
        ("verify", {"since": "nowhere"}, "does not know the ref"),
        ("scan", {"paths": [".."]}, "is outside"),
    ],
)
async def test_a_bad_call_is_told_why(client, tool, arguments, complaint):
    result = await call(client, tool, **arguments)
    assert result.is_error
    assert complaint in text_of(result)


async def test_a_link_that_leads_outside_is_not_followed(client, project, tmp_path):
    (tmp_path / "other.py").write_text(ORIGINAL)
    link = project.root / "link.py"
    link.symlink_to(tmp_path / "other.py")
    result = await call(client, "verify", target="link.py::dedupe", code=RIGHT)
    link.unlink()
    assert "is outside" in text_of(result)


async def test_a_credential_of_the_project_is_masked(client, project):
    secret = "q7x2m9k4w1z8r5t3"
    settings = project.write("settings.py", f'API_TOKEN = "{secret}"\n')
    workload = "python -c 'import settings; raise ValueError(settings.API_TOKEN)'"
    result = await call(client, "profile", workload=workload)
    settings.unlink()
    assert "ValueError: <masked-1>" in text_of(result)


@pytest.mark.parametrize("ending", ["the client is killed", "the server is told to stop"])
async def test_nothing_is_left_after_an_end_in_mid_call(own_project, ending):
    own_project.env["OPTIMIZE_SANDBOX"] = "auto"
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": hello | {"clientInfo": {"name": "a", "version": "1"}},
        },
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "profile", "arguments": {"workload": NAP}},
        },
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    relay = [sys.executable, "-c", RELAY]
    with subprocess.Popen(
        relay, cwd=own_project.root, env=own_project.env, text=True, **pipes
    ) as client:
        server = int(client.stderr.readline())
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=client.stdin, flush=True)
        await until(is_napping)
        if ending == "the client is killed":
            client.kill()
        else:
            os.kill(server, signal.SIGTERM)
        await until(lambda: not own_project.leftovers(server) and not is_napping())
        client.kill()
        # The server shares this pipe, so its end is the server's.
        assert "Traceback" not in client.stderr.read()


def test_the_skill_is_installed_and_an_edited_one_is_kept(own_project):
    assert own_project.run("mcp", "--install-skill", ".agents/skills").code == 0
    skill = own_project.root / ".agents/skills/optimize/SKILL.md"
    front = yaml.safe_load(skill.read_text().split("---")[1])
    assert front["name"] == skill.parent.name
    assert 0 < len(front["description"]) <= 1024

    skill.write_text("mine")
    assert own_project.run("mcp", "--install-skill", ".agents/skills").code == 2
    assert skill.read_text() == "mine"
