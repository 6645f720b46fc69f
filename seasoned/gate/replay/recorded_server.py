"""A stdio MCP server that stands in for a real one: `python -m ... RECORDING SERVER`."""

import sys
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, Tool

from seasoned.gate.replay.recording import MISSES, NOT_RECORDED, Playback, Recording


class RecordedServer(MCPServer[None]):
    def __init__(self, file: Path, name: str) -> None:
        super().__init__(name, log_level="WARNING")
        self._recording = Recording.model_validate_json(file.read_bytes())
        self._playback, self._misses = Playback(self._recording), file.with_name(MISSES)

    async def list_tools(self) -> list[Tool]:
        schemas = self._recording.schemas(self.name)
        return [Tool(name=name, input_schema=schema) for name, schema in schemas.items()]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: object = None) -> CallToolResult:
        if call := self._playback.answer(self.name, name, arguments):
            return CallToolResult(content=[TextContent(text=call.output)], is_error=call.failed)
        self._misses.write_text(f"mcp__{self.name}__{name}", encoding="utf-8")
        return CallToolResult(content=[TextContent(text=NOT_RECORDED)], is_error=True)


if __name__ == "__main__":
    RecordedServer(Path(sys.argv[1]), sys.argv[2]).run("stdio")
