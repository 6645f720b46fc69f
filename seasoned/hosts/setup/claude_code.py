"""Where Claude Code keeps its servers and hooks."""

from pathlib import Path

from seasoned.hook.payloads import EVENTS
from seasoned.hosts.setup.host import (
    PLUGIN_ID,
    Host,
    folder_from,
    hook_handler,
    peek_setting,
    prompt_payload,
    server_entry,
)
from seasoned.hosts.setup.json_config import JsonConfig
from seasoned.hosts.setup.learn_command import CommandFile, for_claude_code

NAME = "claude-code"
MATCHERS = {"PreToolUse": "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit"}


def own_folder() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def describe() -> Host:
    folder = own_folder()
    settings = folder / "settings.json"
    return Host(
        NAME,
        "Claude Code",
        program="claude",
        folder=folder,
        files=[
            JsonConfig(folder_from("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json", server_entry(type="stdio")),
            JsonConfig(settings, hooks=dict.fromkeys(EVENTS[NAME], hook_handler(NAME)), matchers=MATCHERS),
            CommandFile(folder / "commands" / "seasoned" / "learn.md", for_claude_code()),
        ],
        next_step="Start a new conversation, and allow Seasoned's tools when it asks.",
        events=EVENTS[NAME],
        prompt_payload=prompt_payload("UserPromptSubmit"),
        has_plugin=peek_setting(settings, "enabledPlugins", PLUGIN_ID) is True,
        hooks_off=f"`disableAllHooks` in {settings}" if peek_setting(settings, "disableAllHooks") else "",
    )
