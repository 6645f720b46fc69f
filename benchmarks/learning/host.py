"""A small coding host. It reaches Seasoned as any other does: through `seasoned-hook` and the MCP tools."""

import json
import os
import subprocess
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.types import TextContent

from seasoned.base.errors import SeasonedError
from seasoned.replay.builtin_agent import Shell, Toolbox
from seasoned.server.app import Server
from seasoned.server.session import ProjectSessions
from seasoned.server.tools import Tools
from seasoned.store.records import Step
from seasoned.store.store import Scope

CallTool = Callable[[str, dict[str, Any]], str]


@contextmanager
def connect(folder: Path) -> Iterator[CallTool]:
    """An MCP session with a server on the present Seasoned home."""
    with (
        closing(ProjectSessions(os.fspath(folder))) as sessions,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(Server(Tools(sessions)))) as client,
    ):

        def call(tool: str, arguments: dict[str, Any]) -> str:
            result = portal.call(client.call_tool, tool, arguments)
            text = "\n".join(block.text for block in result.content if isinstance(block, TextContent))
            if result.is_error:
                raise SeasonedError(text)
            return text

        yield call


class HostedToolbox(Toolbox):
    """One conversation. It has the built-in agent's tools, but nothing in it reads the store."""

    def __init__(self, scope: Scope, shell: Shell, call_tool: CallTool, instructions: str = "") -> None:
        """`instructions` stand for an AGENTS.md."""
        super().__init__(scope, shell)
        self._call_tool, self._instructions = call_tool, instructions
        self._conversation = {"session_id": uuid.uuid4().hex, "cwd": scope.project.root}

    def hook(self, event: str, **fields: object) -> str:
        """Send an event in Claude Code's format. Returns the context that the hook adds, or its refusal."""
        payload = json.dumps({"hook_event_name": event, **self._conversation, **fields})
        done = subprocess.run(["seasoned-hook", "claude-code"], input=payload, capture_output=True, text=True)
        reply = json.loads(done.stdout or "{}")
        said = reply | reply.get("hookSpecificOutput", {})
        return str(said.get("additionalContext") or said.get("permissionDecisionReason") or said.get("reason") or "")

    def use_tool(self, tool: str, arguments: dict[str, Any]) -> str:
        text = self._call_tool(tool, arguments)
        self._after_call("PostToolUse", f"mcp__seasoned__{tool}", arguments, tool_response=text)
        return text

    def opening(self) -> str:
        return f"{self._instructions}\n\n{self.hook('SessionStart', source='startup')}".strip()

    def at_prompt(self, task: str) -> str:
        return self.hook("UserPromptSubmit", prompt=task)

    def _run(self, arguments: dict[str, Any]) -> Step:
        if refusal := self.hook("PreToolUse", tool_name="Bash", tool_input=arguments, tool_use_id=uuid.uuid4().hex):
            return Step(kind="other", tool="refused", input=arguments["command"], output=refusal, failed=True)
        return super()._run(arguments)

    def _list(self, arguments: dict[str, Any]) -> Step:
        text = self._call_tool("list_skills", arguments)
        return Step(kind="memory", tool="list_skills", input=json.dumps(arguments), output=text)

    def _load(self, arguments: dict[str, Any]) -> Step:
        arguments = arguments | {"name": arguments["name"].strip()}
        text = self._call_tool("load_skill", arguments)
        return Step(kind="memory", tool="load_skill", input=json.dumps(arguments), output=text)

    def _memory_after(self, step: Step) -> str:
        if step.kind == "other":
            return ""
        if step.kind == "memory":
            tool = f"mcp__seasoned__{step.tool}"
            return self._after_call("PostToolUse", tool, json.loads(step.input), tool_response=step.output)
        given = {"command": step.input}
        if step.failed:
            error = f"Exit code {step.exit_code}\n{step.output}"
            return self._after_call("PostToolUseFailure", "Bash", given, error=error)
        return self._after_call("PostToolUse", "Bash", given, tool_response={"stdout": step.output})

    def _after_call(self, event: str, tool: str, given: dict[str, Any], **result: object) -> str:
        return self.hook(event, tool_name=tool, tool_input=given, tool_use_id=uuid.uuid4().hex, **result)
