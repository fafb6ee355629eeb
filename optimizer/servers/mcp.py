"""The server for coding agents, on the Model Context Protocol."""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from optimizer import api
from optimizer.servers import answers
from optimizer.servers.answers import ToolAnswer
from optimizer.servers.jobs import Jobs, ServerJob
from sandbox import Cancelled

# Of the jobs that were handed out and have ended. A client may never ask for their results.
_KEPT_JOBS = 32

_INSTRUCTIONS = (
    "Use this when you make Python code faster. `profile` shows where a command spends its time."
    " After editing, `verify` runs the old and the new code side by side in a sandbox, searches for"
    " an input on which they differ, and times both. Passing tests do not show an edit to be safe."
    " Report a gain only after the verdict `faster`."
)

Workload = Annotated[
    str | None, Field(description="A shell command that runs the program: 'python app.py in.csv'.")
]
Tests = Annotated[
    str | None, Field(description="Such as 'pytest tests/test_cart.py'. By default they are found.")
]
Examples = Annotated[
    list[str] | str | None, Field(description="Real calls, as Python: ['total([(2, 9.5)], 0.2)'].")
]
Assumptions = Annotated[
    list[str] | str | None,
    Field(description="What every caller guarantees of the parameters: ['k <= len(xs)']."),
]
Allowed = Annotated[
    list[str] | str | None,
    Field(
        description="What the user lets differ: rounding, non-finite, order, errors, state:NAME."
    ),
]
Setup = Annotated[str | None, Field(description="Python to run before the project is imported.")]
SearchTime = Annotated[
    float | None,
    Field(gt=0, allow_inf_nan=False, description="The most seconds to search for a difference."),
]
JobId = Annotated[str | int, Field(description="The `job` that an earlier call returned.")]
Call = Context[Any, Any]


class Tools:
    """Each public method is a tool, and its docstring is what the model reads."""

    def __init__(self, jobs: Jobs, wait_time: float) -> None:
        self._jobs, self._wait_time = jobs, wait_time
        self._numbers = itertools.count(1)
        self._handed_out: dict[str, ServerJob[ToolAnswer]] = {}

    async def profile(
        self, call: Call, workload: Workload = None, setup: Setup = None
    ) -> CallToolResult:
        """Show where a command spends its time, by call path and by line, with counts of calls and
        of SQL statements. It runs in a sandbox, on a copy of the files as they are now."""
        settings = self._settings(workload=workload, setup=setup)

        def work(job: ServerJob[ToolAnswer]) -> ToolAnswer:
            job.activity = "running the workload"
            found = api.profile(settings, workspace=self._jobs.workspace)
            return answers.of_profile(job.mask.shareable(found))

        return await self._start(work, call)

    async def scan(
        self,
        call: Call,
        paths: Annotated[list[str] | str, Field(description="Files or folders.")] = ".",
        since: Annotated[str | None, Field(description="Only what changed since this ref.")] = None,
        workload: Workload = None,
        example: Examples = None,
        assume: Assumptions = None,
        setup: Setup = None,
    ) -> CallToolResult:
        """Find slow functions by running suspects on growing inputs. Use it where there is no
        command to profile."""
        settings = self._settings(workload=workload, example=example, assume=assume, setup=setup)

        def work(job: ServerJob[ToolAnswer]) -> ToolAnswer:
            found = self._jobs.scan(job, _several(paths), settings, since)
            return answers.of_scan(job.mask.shareable(found))

        return await self._start(work, call)

    async def verify(
        self,
        call: Call,
        since: Annotated[
            str | None, Field(description="The git ref of the original. Default: HEAD.")
        ] = None,
        target: Annotated[
            str | None, Field(description="With `code`: file.py::func or file.py::Class.method.")
        ] = None,
        code: Annotated[
            str | None, Field(description="The target's new definition, with imports and helpers.")
        ] = None,
        workload: Workload = None,
        tests: Tests = None,
        example: Examples = None,
        assume: Assumptions = None,
        allow: Allowed = None,
        setup: Setup = None,
        timing: Annotated[bool, Field(description="False asks only if it is the same.")] = True,
        search_time: SearchTime = None,
    ) -> CallToolResult:
        """Judge an edit: does it behave as the original does, and is it faster? With `since`, all
        the files that differ from that ref are judged, committed or not. With `target` and `code`,
        a rewrite of one function is judged against the file as it is, and nothing is written. The
        verdict is faster, same, not_faster, different (with a counterexample), unverified or
        invalid. Give the same arguments each time: the original's results are then reused."""
        if (target is None) != (code is None) or (since and target):
            raise ToolError("Give `since` for edits in the files, or else `target` and `code`.")
        settings = self._settings(
            workload=workload,
            tests=tests,
            example=example,
            assume=assume,
            allow=allow,
            setup=setup,
            search_time=search_time,
        )

        def work(job: ServerJob[ToolAnswer]) -> ToolAnswer:
            if target is None or code is None:
                review = self._jobs.review(job, since or "HEAD", settings, timing=timing)
                return answers.of_review(job.mask.shareable(review))
            result = self._jobs.verification(job, target, code.encode(), settings, timing=timing)
            return answers.of_verification(job.mask.shareable(result))

        return await self._start(work, call)

    async def wait(self, call: Call, job: JobId) -> CallToolResult:
        """Get the result of a call that returned a `job`. It may return the `job` again."""
        return await self._follow(self._known(job), str(job), call)

    async def cancel(self, job: JobId) -> CallToolResult:
        """Stop a job, and what it runs in the sandbox."""
        self._known(job).cancellation.set()
        del self._handed_out[str(job)]
        return _result(ToolAnswer(f"Job {job} is cancelled.", {"cancelled": str(job)}))

    def _settings(self, **given: Any) -> api.Settings:
        """The server's, with those of the call in their place."""
        chosen: dict[str, Any] = {
            name: _several(value) if name in ("example", "assume", "allow") else value
            for name, value in given.items()
            if value is not None
        }
        return replace(self._jobs.settings, **chosen)

    def _known(self, name: str | int) -> ServerJob[ToolAnswer]:
        if str(name) not in self._handed_out:
            raise ToolError(f"There is no job {name}. Make the call again.")
        return self._handed_out[str(name)]

    async def _start(
        self, work: Callable[[ServerJob[ToolAnswer]], ToolAnswer], call: Call
    ) -> CallToolResult:
        ended = [name for name, job in self._handed_out.items() if job.future.done()]
        for name in ended[:-_KEPT_JOBS]:
            del self._handed_out[name]
        return await self._follow(self._jobs.submit(work), str(next(self._numbers)), call)

    async def _follow(self, job: ServerJob[ToolAnswer], name: str, call: Call) -> CallToolResult:
        deadline, count = time.monotonic() + self._wait_time, itertools.count(1)
        with job.cancelled_with_caller():
            async for activity in job.activities(deadline):
                await call.report_progress(next(count), message=activity)
        if not job.future.done():
            self._handed_out[name] = job
            step = f"Call wait with job {name}, and edit no file meanwhile."
            text = f"Job {name} is under way: {job.activity}.\nnext: {step}"
            return _result(ToolAnswer(text, {"job": name}))
        try:
            return _result(await job.result())
        except api.OptimizeError as error:
            raise ToolError(f"{error.message}\n{error.hint}".strip()) from None
        except Cancelled:
            raise ToolError(f"Job {name} was cancelled.") from None


class AgentServer(MCPServer[None]):
    def __init__(self, tools: Tools) -> None:
        super().__init__(
            "optimize",
            instructions=_INSTRUCTIONS,
            version=version("grounded-optimizer"),
            log_level="WARNING",
        )
        harmless = ToolAnnotations(read_only_hint=True, open_world_hint=False)
        for tool in (tools.profile, tools.scan, tools.verify, tools.wait, tools.cancel):
            self.add_tool(
                tool, description=" ".join((tool.__doc__ or "").split()), annotations=harmless
            )

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """An unknown argument is refused, lest the caller believe that it had an effect."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := [key for key in arguments if key not in known]):
                raise ToolError(
                    f"{name} takes no `{unknown[0]}`, only {', '.join(known)}. The rest is fixed"
                    " when the server starts."
                )
        return await super().call_tool(name, arguments, context)


def _several(value: list[str] | str) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _result(answer: ToolAnswer) -> CallToolResult:
    text = TextContent(type="text", text=answer.text)
    return CallToolResult(content=[text], structured_content=answer.document)
