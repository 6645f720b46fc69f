"""Finding the user's own words in what a host sends as their message."""

import re

from seasoned.base.text import without_injected

# Blocks that a host or an app adds to a real request. The first kind goes wherever it stands.
DECORATIONS = ("ide_opened_file", "ide_selection", "environment_context", "session_context", "user_instructions")
WRAPPER_STARTS = ("system", "ide_", "codex_", "guardian_", "context_window", "current_time", "local_command_")
WRAPPER_ENDS = ("_instruction", "_instructions", "_notification", "_reminder", "_notice", "_guidance")
WRAPPERS = (
    *("attached_files", "additional_data", "user_info", "cursor_commands", "environment_details", "startup_context"),
    *("in_app_browser_context", "side_conversation", "collaboration_mode", "model_switch", "user_prompt_submit_hook"),
)
QUOTATIONS = ("user_query", "user-memory-input")  # these hold the request itself
FILE_LISTS = ("# Context from my IDE setup", "# Files mentioned by the user", "# In app browser", "# Selected text")
REQUEST_HEADING = r"(?m)^#{1,2} My request(?: for \w+)?:"
INTERRUPTION = "[Request interrupted"
# How messages begin that hold no word of the user's: other agents', the host's own, and the output of commands.
NOT_REQUESTS = (
    *("<local-command-", "<bash-", "<task-notification", "<teammate-message", "<user-prompt-submit-hook"),
    *("<turn_aborted", "<subagent_notification", "<user_shell_command", "<user_action", "<skill>", "<hook_prompt"),
    *("<cross-session-message", "<agent-message", "<channel source=", "<wake ", "<wake>", "<relay ", "<relay>"),
    *("<tick>", "<heartbeat>", "<scheduled-task", "<remote-review", "<fork-boilerplate", "<goal_context"),
    *("<state_snapshot", "<recommended_plugins", '{"task_id":', "# AGENTS.md instructions", "Stop hook feedback:"),
    *("Caveat: The messages below", "This session is being continued from", "Base directory for this skill:"),
    *("Another Claude session sent a message", "A peer session sent a message", "The coordinator sent a message"),
    *("The following is the Codex agent history", "Another language model started to solve this problem"),
    *("Warning: apply_patch was requested via", "Warning: The maximum number of unified exec processes"),
)
HOST_REMARKS = ("Tool loaded.", "Continue from where you left off.", "System: Please continue.", "(no content)")
CODEX_INIT = "Generate a file named AGENTS.md that serves as a contributor guide"
HOST_COMMANDS = frozenset(
    """/add-dir /agents /branch /btw /bug /chrome /clear /color /compact /config /context /copy /cost /diff /doctor
    /effort /exit /export /extra-usage /fast /feedback /fork /help /hooks /ide /keybindings /login /logout /mcp /memory
    /model /output-style /permissions /plugin /plugins /quit /rate-limit-options /release-notes /reload-plugins
    /remote-control /rename /resume /rewind /sandbox /skills /stats /status /tasks /terminal-setup /theme /todos
    /upgrade /usage /vim /voice""".split()
)


def own_words(message: str) -> str:
    """Empty if the user said none of it."""
    text = without_injected(without_injected(message), DECORATIONS).strip()
    if text.startswith(INTERRUPTION):
        text = text.partition("]")[2].strip()
    if text.startswith("<") or text.endswith(">"):
        text = _unwrapped(text)
    if text.startswith("<command-"):
        parts = (re.search(f"(?s)<command-{part}>(.*?)</command-{part}>", text) for part in ("name", "args"))
        text = " ".join(part[1].strip() for part in parts if part).strip()
    if text.startswith(FILE_LISTS):
        text = re.split(REQUEST_HEADING, text)[-1].strip()
    if not text or text.startswith(NOT_REQUESTS) or text in HOST_REMARKS or text.split(None, 1)[0] in HOST_COMMANDS:
        return ""
    return "/init" if text.startswith(CODEX_INIT) else text


def is_from_a_person(source: object, origin: object) -> bool:
    """By Claude Code's marks on a prompt. The source "sdk" may be a person's: editors and apps send theirs that way."""
    kind = origin.get("kind") if isinstance(origin, dict) else origin
    return kind in (None, "", "human", "user") and not str(source).endswith(("system", "_wakeup", "_event"))


def _unwrapped(text: str) -> str:
    """Only blocks at either end go, since one in the middle is something that the user quotes."""
    while (tag := re.match(r"<([\w-]{1,60})(?:\s[^<>]*)?>", text)) and _is_wrapper(tag[1]):
        if text.startswith(NOT_REQUESTS) or (end := text.find(f"</{tag[1]}>")) < 0:
            break
        text = text[end + len(tag[1]) + 3 :].lstrip()
    while (tag := re.search(r"</([\w-]{1,60})>$", text[-64:])) and _is_wrapper(tag[1]):
        if (start := text.rfind(f"\n<{tag[1]}")) < 0:
            break
        text = text[:start].rstrip()
    for name in QUOTATIONS:
        if text.startswith(f"<{name}>") and text.endswith(f"</{name}>"):
            return text[len(name) + 2 : -len(name) - 3].strip()
    return text


def _is_wrapper(tag: str) -> bool:
    name = tag.lower().replace("-", "_")
    return name in WRAPPERS or name.startswith(WRAPPER_STARTS) or name.endswith(WRAPPER_ENDS)
