"""The MCP server: registers the tools, limits the size of arguments, and passes errors on to the agent."""

import json
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, Tool, ToolAnnotations

from seasoned import __version__
from seasoned.base.errors import SeasonedError
from seasoned.server.handshake import run_over_stdio
from seasoned.server.learning import LARGEST_RESULT
from seasoned.server.skills_extension import skills_extension
from seasoned.server.tools import Tools, host_of

INSTRUCTIONS = Path(__file__).parent / "templates" / "instructions.md"
MAX_ARGUMENT_CHARS = 100_000
MAX_STEPS_CHARS = 2_000_000

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# A check runs on a scratch copy with no network, unless the user has trusted that very command.
RECORDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


class Server(MCPServer[None]):
    def __init__(self, tools: Tools, **options: Any) -> None:
        super().__init__(
            "seasoned",
            version=__version__,
            instructions=INSTRUCTIONS.read_text(encoding="utf-8").strip(),
            extensions=[skills_extension(tools.sessions)],
            log_level="WARNING",
            **options,
        )
        self._default_project = tools.sessions.default
        for reader in (tools.list_skills, tools.load_skill):
            self._register(reader, READS, structured_output=False, meta={"anthropic/alwaysLoad": True})
        for recorder in (tools.plan_task, tools.verify_subtask, tools.report_outcome):
            self._register(recorder, RECORDS)
        self._register(tools.remember, RECORDS, structured_output=False)
        whole = {"anthropic/maxResultSizeChars": LARGEST_RESULT}
        self._register(tools.learn, RECORDS, structured_output=False, meta=whole)

    def _register(self, tool: Callable[..., object], annotations: ToolAnnotations, **options: Any) -> None:
        self.add_tool(tool, description=" ".join(str(tool.__doc__).split()), annotations=annotations, **options)

    async def run_stdio_async(self) -> None:
        await run_over_stdio(self._lowlevel_server)

    async def list_tools(self) -> list[Tool]:
        """List the tools with compact schemas, because the list takes up context in every conversation."""
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _compact(tool.input_schema)}) for tool in tools]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        _refuse_oversized(arguments)
        if context:
            self._default_project.host = host_of(context)
            if not arguments.get("project") and (question := await self._default_project.ask_client(context)):
                return question
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            # The SDK shows the agent only a ToolError's message, so our own errors are converted.
            if isinstance(error.__cause__, SeasonedError):
                raise ToolError(str(error.__cause__)) from None
            if isinstance(error.__cause__, OSError | sqlite3.DatabaseError):
                raise ToolError(f"Seasoned failed: {error.__cause__}. Ask the user to run `seasoned doctor`.") from None
            raise


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    """Drop what tells an agent nothing from a JSON schema: titles, empty defaults, and that a value may be null."""
    kept = {key: value for key, value in schema.items() if key != "title" and (key != "default" or value)}
    for key in kept.keys() & {"properties", "$defs"}:
        kept[key] = {name: _compact(part) for name, part in kept[key].items()}
    if len(options := [each for each in kept.get("anyOf", ()) if each != {"type": "null"}]) == 1:
        return {key: value for key, value in (kept | options[0]).items() if key != "anyOf"}
    return kept


def _refuse_oversized(arguments: dict[str, Any]) -> None:
    for name, value in arguments.items():
        limit = MAX_STEPS_CHARS if name in ("steps", "answer") else MAX_ARGUMENT_CHARS
        size = len(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        if size > limit:
            raise ToolError(f"`{name[:40]}` has {size:,} characters, and the limit is {limit:,}. Send a shorter one.")
