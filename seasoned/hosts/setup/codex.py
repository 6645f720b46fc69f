"""Where Codex keeps its servers and hooks."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seasoned.hook.payloads import EVENTS
from seasoned.hosts.setup.host import (
    PLUGIN_ID,
    SERVER_NAME,
    Host,
    Receipt,
    Registration,
    folder_from,
    hook_handler,
    is_our_server,
    peek_setting,
    prompt_payload,
    server_command,
    server_entry,
    updated_server,
)
from seasoned.hosts.setup.json_config import JsonConfig
from seasoned.hosts.setup.jsonc import newline_of
from seasoned.hosts.setup.learn_command import CommandFile, for_codex
from seasoned.hosts.setup.toml_edit import statements, with_table, without_table

NAME = "codex"
SERVERS = "mcp_servers"
INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md")  # the first hides the second
# Codex waits one second for a server, which is less than Python needs, and then sends its first request without it.
GRACE = "mcp_optional_startup_grace_ms"
GRACE_LINE = f"{GRACE} = 10000 # added by seasoned init"
CLOSING_SECONDS = 3  # the most that Codex allows a hook at SessionEnd
TRUST_STEP = "Start Codex, type /hooks and trust Seasoned's hooks. Until then Codex skips them without a word."


@dataclass
class TomlConfig:
    path: Path

    def connected(self, text: str, receipt: Receipt) -> str:
        current = _server(text)
        if (entry := updated_server(current, server_entry())) != current:
            text = with_table(text, SERVERS, SERVER_NAME, entry)
        if GRACE in tomllib.loads(text):
            return text
        first_line = text.index("\n") + 1 if text.startswith("#:schema") else 0  # editors look for that line on top
        return text[:first_line] + GRACE_LINE + newline_of(text) + text[first_line:]

    def disconnected(self, text: str, receipt: Receipt) -> str:
        ours = is_our_server(_server(text))
        text = "".join(part.text for part in statements(text) if part.text.rstrip() != GRACE_LINE)
        return without_table(text, SERVERS, SERVER_NAME) if ours else text

    def registration(self, text: str) -> Registration:
        entry = _server(text)
        return (
            Registration(server_command(entry), dict(entry.get("env", {}))) if is_our_server(entry) else Registration()
        )


def _server(text: str) -> Any:
    servers = tomllib.loads(text).get(SERVERS, {})
    if not isinstance(servers, dict):
        raise ValueError(f"{SERVERS!r} is not a table")
    return servers.get(SERVER_NAME)


def own_folder() -> Path:
    return folder_from("CODEX_HOME", Path.home() / ".codex")


def describe() -> Host:
    folder = own_folder()
    closing = hook_handler(NAME, timeout=CLOSING_SECONDS)
    hooks = {event: closing if event == "SessionEnd" else hook_handler(NAME) for event in EVENTS[NAME]}
    return Host(
        NAME,
        "Codex",
        program="codex",
        folder=folder,
        files=[
            TomlConfig(folder / "config.toml"),
            JsonConfig(folder / "hooks.json", hooks=hooks),
            CommandFile(folder / "skills" / "seasoned-learn" / "SKILL.md", for_codex()),
        ],
        next_step=TRUST_STEP,
        events=EVENTS[NAME],
        prompt_payload=prompt_payload("UserPromptSubmit"),
        has_plugin=peek_setting(folder / "config.toml", "plugins", PLUGIN_ID, "enabled") is True,
    )
