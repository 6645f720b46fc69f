"""Where Gemini CLI keeps its servers and hooks."""

from pathlib import Path

from seasoned.hook.payloads import EVENTS
from seasoned.hosts.setup import hook_line
from seasoned.hosts.setup.host import (
    HOOK_SECONDS,
    SERVER_NAME,
    Host,
    folder_from,
    hook_handler,
    peek_setting,
    prompt_payload,
    server_entry,
)
from seasoned.hosts.setup.json_config import JsonConfig
from seasoned.hosts.setup.learn_command import CommandFile, for_gemini_cli

NAME = "gemini-cli"
MATCHERS = {"BeforeTool": "run_shell_command|write_file|replace|invoke_agent"}


def own_folder() -> Path:
    return folder_from("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def describe() -> Host:
    folder = own_folder()
    settings = folder / "settings.json"
    switched_off = peek_setting(settings, "hooksConfig", "enabled") is False
    handler = hook_handler(NAME, name=SERVER_NAME, timeout=HOOK_SECONDS * 1000)
    if not hook_line.is_windows():  # Gemini CLI blocks every prompt and call if the program is gone
        handler["command"] += hook_line.GUARD
    return Host(
        NAME,
        "Gemini CLI",
        program="gemini",
        folder=folder,
        files=[
            JsonConfig(settings, server_entry(), hooks=dict.fromkeys(EVENTS[NAME], handler), matchers=MATCHERS),
            CommandFile(folder / "commands" / "seasoned" / "learn.toml", for_gemini_cli()),
        ],
        next_step="Restart it in a folder that you have trusted.",
        events=EVENTS[NAME],
        prompt_payload=prompt_payload("BeforeAgent"),
        hooks_off=f"`hooksConfig.enabled` in {settings}" if switched_off else "",
    )
