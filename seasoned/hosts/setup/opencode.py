"""Where opencode keeps its servers. It has no command hooks, so a plugin passes its events on."""

import json
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from seasoned.hosts.setup.host import (
    SERVER_NAME,
    Host,
    Receipt,
    Registration,
    home_env,
    hook_command,
    peek,
    script,
    xdg_config,
)
from seasoned.hosts.setup.json_config import JsonConfig
from seasoned.hosts.setup.learn_command import for_opencode

NAME = "opencode"
MARK = "// Written by `seasoned init`"
COMMAND_LINE = re.compile(r"(?<=^const COMMAND = )\[.*\]", re.MULTILINE)
PROMPT_EVENT = "chat.message"
EVENTS = (PROMPT_EVENT, "tool.execute.before")  # those by which `doctor` tells a plugin that is out of date


@dataclass
class PluginFile:
    path: Path

    def connected(self, text: str, receipt: Receipt) -> str:
        if text and not self.registration(text):
            raise ValueError("it is a plugin that Seasoned did not write, and needs another name")
        plugin = files(__package__).joinpath("templates/opencode_plugin.js").read_text(encoding="utf-8")
        plugin = plugin.replace("OWN_COMMANDS = {}", f"OWN_COMMANDS = {for_opencode()}")
        return COMMAND_LINE.sub(lambda _: json.dumps(hook_command(NAME)), plugin)

    def disconnected(self, text: str, receipt: Receipt) -> str:
        return "" if self.registration(text) else text

    def registration(self, text: str) -> Registration:
        command = COMMAND_LINE.search(text) if MARK in text else None
        return Registration(
            hooks={each: json.loads(command[0]) for each in EVENTS if f'"{each}"' in text} if command else {}
        )


def describe() -> Host:
    folder = xdg_config() / "opencode"
    # opencode merges the two. Stay with the one that names us, or else take one that exists.
    config = max(
        (folder / "opencode.json", folder / "opencode.jsonc"),
        key=lambda path: (f'"{SERVER_NAME}"' in peek(path), path.exists()),
    )
    server = {"type": "local", "command": [script("seasoned"), "serve"], "environment": home_env()}
    prompt = {"message": {"id": "doctor"}, "parts": [{"type": "text", "text": "Is the hook working?"}]}
    return Host(
        NAME,
        "opencode",
        program="opencode",
        folder=folder,
        files=[JsonConfig(config, server, servers_key="mcp"), PluginFile(folder / "plugins" / "seasoned.js")],
        next_step="Restart it.",
        events=EVENTS,
        prompt_payload={"hook": PROMPT_EVENT, "input": {"sessionID": "doctor"}, "output": prompt},
    )
