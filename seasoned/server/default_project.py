"""Chooses the project for a call that names none.

That is usually the working directory. But an editor may start its servers in the home folder, and its window may have
several roots. The editor's variables, its MCP roots and its latest hook then show where the agent is working.
"""

import os
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import anyio
from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp.types import InputRequiredResult, ListRootsRequest, ListRootsResult
from pydantic import ValidationError

from seasoned.base.editor_window import latest_window
from seasoned.base.paths import find_checkout, is_frozen, is_too_wide

WORKING_DIRECTORY = "."
FOLDERS_VARIABLE = "WORKSPACE_FOLDER_PATHS"  # Cursor sets it, with commas between the folders
TERMINAL_HOSTS = ("claude-code", "codex", "gemini-cli", "opencode")  # they start a server where the user started them
ROOTS_SECONDS = 2
ROOTS_KEY = "roots"
NO_PROJECT = "This server was started outside any project. Call again with `project` set to the checkout's path."


class DefaultProject:
    def __init__(self, folder: str) -> None:
        # A relative path is kept as it is, so that it follows a working directory that is renamed.
        self._started_in, self.host = folder, ""
        self._client_roots: list[str] | None = None
        self._latest = ""

    def folders(self) -> list[str]:
        """The project's folder, and then the other roots of the editor's window."""
        if not self._may_differ():
            return [self._started_in]
        own, window = find_checkout(self._started_in).root, latest_window()
        named = self._client_roots or _from_variable()
        if not named and (self.host == "cursor" or is_too_wide(own)):
            named = window
        roots = list(dict.fromkeys(find_checkout(each).root for each in named if os.path.isdir(each)))
        if not roots or (own not in roots and not is_too_wide(own)):
            return [self._started_in]
        # The latest hook may be another window's. The root that was chosen before then stays.
        self._latest = next(each for each in (*window[:1], self._latest, own, roots[0]) if each in roots)
        return [self._latest, *(each for each in roots if each != self._latest)]

    def hint(self) -> str:
        """A line for the agent, if the project that it is being served may be the wrong one."""
        first, *others = self.folders()
        if others:
            return f"This is for {first}. For work in {' or '.join(others)}, pass that folder as `project`."
        return NO_PROJECT if self._may_differ() and is_too_wide(find_checkout(first).root) else ""

    async def ask_client(self, context: Context[None, Any]) -> InputRequiredResult | None:
        """Ask once for the client's roots, if they are needed. The newer protocol asks through the call's result."""
        has_roots = context.client_capabilities and context.client_capabilities.roots is not None
        if not has_roots or self._client_roots or not self._may_differ():
            return None
        if isinstance(answer := (context.input_responses or {}).get(ROOTS_KEY), ListRootsResult):
            self._client_roots = _paths(answer)
        elif self._client_roots is None and is_too_wide(find_checkout(self._started_in).root):
            self._client_roots = []
            if not context.session.can_send_request:
                return InputRequiredResult(input_requests={ROOTS_KEY: ListRootsRequest()})
            with anyio.move_on_after(ROOTS_SECONDS), suppress(MCPError, ValidationError):
                self._client_roots = _paths(await context.session.send_request(ListRootsRequest(), ListRootsResult))
        return None

    def _may_differ(self) -> bool:
        return self._started_in == WORKING_DIRECTORY and self.host not in TERMINAL_HOSTS and not is_frozen()


def _from_variable() -> list[str]:
    value = os.environ.get(FOLDERS_VARIABLE, "")
    return [value] if os.path.isdir(value) else [each.strip() for each in value.split(",") if each.strip()]


def _paths(answer: ListRootsResult) -> list[str]:
    return [unquote(urlsplit(str(root.uri)).path) for root in answer.roots]
