"""The event: the one shape that every host's payloads and transcripts are turned into.

A prompt event holds only the user's own words, without what the host added to their message.
"""

import json
import os
import re
import time

from seasoned.base import windows_paths
from seasoned.base.capture_enabled import is_excluded
from seasoned.base.injected import without_injected
from seasoned.base.text import well_formed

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
REFUSAL = "Seasoned stopped this call once, before it ran, for a lesson that the user approved:"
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
LEARN_COMMANDS = ("/seasoned:learn", "$seasoned:learn", "[$seasoned:learn]")  # ours, and no task of the project's
CODEX_INIT = "Generate a file named AGENTS.md that serves as a contributor guide"
HOST_COMMANDS = frozenset(
    """/add-dir /agents /branch /btw /bug /chrome /clear /color /compact /config /context /copy /cost /diff /doctor
    /effort /exit /export /extra-usage /fast /feedback /fork /help /hooks /ide /keybindings /login /logout /mcp /memory
    /model /output-style /permissions /plugin /plugins /quit /rate-limit-options /release-notes /reload-plugins
    /remote-control /rename /resume /rewind /sandbox /skills /stats /status /tasks /terminal-setup /theme /todos
    /upgrade /usage /vim /voice""".split()
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, TypedDict, Unpack

    Json = Any
    EventPhase = Literal["start", "brief", "step", "before", "trigger", "compact", "turn_end", "end"]
    EventKind = Literal["prompt", "correction", "message", "shell", "edit", "read", "mcp", "memory", "other"]

    class Event(TypedDict, total=False):
        """One thing that happened in a conversation. The spool holds events as JSON, so a key is never renamed."""

        # Every event has these.
        moment: EventPhase  # where in the conversation it falls; nothing to do with the history's `Moment`
        kind: EventKind
        tool: str
        input: Json  # a text, or the arguments of an MCP or other call until `sanitised` encodes them
        output: str
        exit_code: int | None
        failed: bool | None  # None if the host did not say
        unsandboxed: bool  # the agent asked to run the call outside the host's sandbox
        cwd: str  # relative to the project's root
        snapshot: str | None
        time: float
        id: str  # the host's id for the call or prompt
        agent: str  # a subagent's id, or empty
        model: str
        shown: list[str]  # the memories in our reply
        loaded: list[str]  # the skills that the call read

        # Where the event happened.
        host: str
        session: str
        opened: str  # the folder that the host was started in
        folder: str  # the host's working directory, until `place` turns it into `cwd`
        workdir: str  # the call's own working directory, likewise
        project: str
        root: str

        # Only some events have these.
        joins: str  # the episode that one of our MCP tools named in its answer
        mid_turn: bool  # the prompt was typed while the agent worked
        answers: str  # what the user answered to the call's questions

        # From hooks only.
        name: str  # the host's name for the hook
        source: str  # why the conversation starts: "startup", "resume", "clear" or "compact"
        answerable: bool  # the host passes our reply on to the agent
        unattended: bool  # at a start or a stop: a script runs the host, so nobody may be reading
        roots: list[str]  # the folders of an editor's window, until the hook has chosen the project
        arguments: dict[str, Json]  # of an edit that is about to be made; never recorded
        prolonged: bool  # the agent stops again after some hook sent it back
        firings: list[dict[str, str]]  # the triggers that spoke, and what came of earlier ones
        committed: float  # when the checkout last committed

        # From transcripts only.
        thread: str  # the host's id for the file's conversation
        forked_from: str
        within: str  # the subagent whose file holds the event
        origin: str  # an id that the event shares with its copies in forks
        record: int  # the number of its record in the transcript
        copied: bool  # a fork copied the event from its parent
        counted: bool  # it counts as a tool call in an import's totals
        unanswered: bool  # the transcript has no result for the call yet
        wrapper: bool  # it is no step, such as a script whose inner calls are steps of their own
        key: str  # by which an import recognises the event
        row: int  # the id of its step in the record
        completes: bool  # it brings the result of a call that was imported as unanswered

else:  # importing typing would slow every hook
    Json, Event, EventKind, EventPhase = object, dict, str, str

INPUT_LIMIT = 8000
OUTPUT_LIMITS = {"read": 600, "memory": 600, "edit": 2000, "other": 2000}
OUTPUT_LIMIT = 6000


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
    if (
        not text
        or text.startswith(NOT_REQUESTS + LEARN_COMMANDS)
        or text in HOST_REMARKS
        or _is_an_apps_element(text)
        or text.split(None, 1)[0] in HOST_COMMANDS
    ):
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


def _is_an_apps_element(text: str) -> bool:
    """Apps keep inventing these, such as `<ci-monitor-event>`. A person who pastes one says something about it."""
    tag = text.startswith("<") and re.match(r"<(\w+(?:-\w+)+|\w+_(?:event|message|result|output))[\s>]", text)
    return bool(tag and text.endswith(f"</{tag[1]}>"))


def _is_wrapper(tag: str) -> bool:
    name = tag.lower().replace("-", "_")
    return name in WRAPPERS or name.startswith(WRAPPER_STARTS) or name.endswith(WRAPPER_ENDS)


def new_event(moment: EventPhase, /, **fields: "Unpack[Event]") -> Event:
    """An event with every common key set. One that is not a step looks like an empty message."""
    step: Event = {"kind": "message", "tool": "", "input": "", "output": "", "exit_code": None, "failed": False}
    rest: Event = {"snapshot": None, "time": time.time(), "id": "", "agent": "", "model": "", "shown": [], "loaded": []}
    return {"moment": moment, **step, "cwd": "", "unsandboxed": False, **rest, **fields}


def prompt_event(text: str) -> Event | None:
    """None if the user said none of it."""
    words = own_words(text)
    return new_event("step", kind="prompt", input=words) if words else None


def place(event: Event, root: str) -> None:
    """Make the event's paths relative to the project, so that they hold in any checkout, and its texts storable."""
    texts: Json = {
        field: well_formed(value) for field, value in event.items() if type(value) is str and not value.isascii()
    }
    event.update(texts)
    if not isinstance(event["input"], str) and not (given := json.dumps(event["input"], ensure_ascii=False)).isascii():
        event["input"] = json.loads(well_formed(given))
    join: Json = windows_paths.joined if windows_paths.is_windows(root) else os.path.join
    folder = os.path.normpath(join(event.pop("folder"), event.pop("workdir", "")))
    event["cwd"] = relative(folder, root)
    if event["kind"] in ("edit", "read") and isinstance(event["input"], str):
        event["input"] = "\n".join(relative(join(folder, path), root) for path in event["input"].splitlines())


def relative(path: str, root: str) -> str:
    """The path from the root; or else as it is, if it lies outside."""
    if windows_paths.is_windows(root):
        inside = windows_paths.under(path, root)
        if inside is None and os.name == "nt":  # a short name, a junction or a substituted drive
            inside = windows_paths.under(os.path.realpath(path.replace("\0", "")), root)
        return path if inside is None else inside
    prefix = root.rstrip(os.sep) + os.sep
    for resolve in (os.path.normpath, os.path.realpath):
        if (resolved := resolve(path.replace("\0", "")) + os.sep).startswith(prefix):
            return resolved[len(prefix) : -1]
    return path


def touches_excluded(event: Event, root: str, patterns: list[str]) -> bool:
    """Whether a placed event happened in an excluded folder, or is a call that names an excluded path."""
    if not patterns:
        return False
    given, paths = event["input"], [event["cwd"]]
    if isinstance(given, dict):
        paths += [value for key, value in given.items() if "path" in key.lower() and isinstance(value, str)]
    elif event["kind"] in ("edit", "read"):
        paths += given.splitlines()
    elif event["kind"] == "shell":
        from seasoned.base.shell import possible_paths  # most calls need no shell reader

        words = possible_paths(given[:INPUT_LIMIT].replace("\0", ""))
        paths += [os.path.join(event["cwd"], os.path.expanduser(os.path.expandvars(word))) for word in words]
    return any(is_excluded(path, root, patterns) for path in paths)


def sanitised(event: Event) -> Event:
    """The event as it may be written down."""
    from seasoned.base.redact import safe_clip  # the hook before a call does not need it

    given = event["input"]
    text = given if isinstance(given, str) else json.dumps(_clipped_texts(given), ensure_ascii=False)
    limit = OUTPUT_LIMIT if event["failed"] else OUTPUT_LIMITS.get(event["kind"], OUTPUT_LIMIT)
    if "answers" in event:
        event = event | {"answers": safe_clip(event["answers"], INPUT_LIMIT)}
    if "firings" in event:
        event = event | {"firings": [each | {"subject": safe_clip(each["subject"], 300)} for each in event["firings"]]}
    return event | {
        "input": safe_clip(without_injected(text), INPUT_LIMIT).strip(),
        "output": safe_clip(without_injected(event["output"]), limit).strip(),
        "failed": bool(event["failed"]),
        "loaded": [safe_clip(name, 200) for name in event["loaded"]],
    }


def _clipped_texts(value: Json) -> Json:
    """Redact before encoding too: JSON's escapes would hide where a secret begins."""
    from seasoned.base.redact import safe_clip

    if isinstance(value, dict):
        return {key: _clipped_texts(item) for key, item in list(value.items())[:100]}
    if isinstance(value, list):
        return [_clipped_texts(item) for item in value[:100]]
    return safe_clip(value, INPUT_LIMIT // 2) if isinstance(value, str) else value


def closes_episode(event: Event) -> bool:
    """Whether the event is a commit or a report of the outcome."""
    if event["failed"]:
        return False
    if event["kind"] == "shell" and "commit" in event["input"]:
        from seasoned.base.shell import is_commit

        return is_commit(event["input"][:INPUT_LIMIT])
    return bool(event["kind"] == "memory" and event["tool"].endswith("report_outcome"))
