"""Where Cursor keeps its servers and hooks."""

from pathlib import Path

from seasoned.hook.payloads import EVENTS
from seasoned.hosts.setup.host import Host, hook_handler, prompt_payload, server_entry
from seasoned.hosts.setup.json_config import JsonConfig

NAME = "cursor"


def describe() -> Host:
    folder = Path.home() / ".cursor"
    hooks = dict.fromkeys(EVENTS[NAME], hook_handler(NAME))
    return Host(
        NAME,
        "Cursor",
        program="cursor",
        folder=folder,
        files=[
            JsonConfig(folder / "mcp.json", server_entry(type="stdio")),
            JsonConfig(folder / "hooks.json", hooks=hooks, grouped=False, header={"version": 1}),
        ],
        next_step="Restart it, and see that `seasoned` is switched on in its MCP settings.",
        events=EVENTS[NAME],
        prompt_payload=prompt_payload("beforeSubmitPrompt", conversation_id="doctor", cursor_version="1"),
    )
