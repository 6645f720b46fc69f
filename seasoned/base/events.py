"""The one shape that every host's payloads and transcripts are turned into.

An event is a dict with the fields of a Step, and with these:

    moment   "start", "brief", "compact", "step", "turn_end" or "end"
    session  the conversation; `agent` names a subagent in it
    id       the host's id for the call or the prompt, if it has one
    folder   the conversation's working directory; `place` makes `cwd` of it and of the call's own `workdir`
    shown, loaded, joins   memories delivered, skills read, and the episode that one of our tools named

An event from a transcript also has these:

    thread   the host's id for the file's own conversation, and `forked_from` for the one it copies, if it says
    within   the subagent whose file it is. The user's words there have this, but no `agent`
    origin   the same for an event and its copies in forks; empty where the host gives no means to tell
    mid_turn   on a prompt: it was typed while the agent worked
"""

import json
import os
import time

from seasoned.base.commands import is_commit, possible_paths
from seasoned.base.prompts import own_words
from seasoned.base.switches import is_excluded
from seasoned.base.text import clip, well_formed, without_injected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = Any
else:
    Json = object  # importing typing would slow every hook
Event = dict[str, Json]

INPUT_LIMIT = 8000
OUTPUT_LIMITS = {"read": 600, "memory": 600, "edit": 2000, "other": 2000}
OUTPUT_LIMIT = 6000


def new_event(moment: str, **fields: Json) -> Event:
    """An event that is no step reads as an empty message."""
    step = {"kind": "message", "tool": "", "input": "", "output": "", "exit_code": None, "failed": False, "cwd": ""}
    rest: Event = {"snapshot": None, "time": time.time(), "id": "", "agent": "", "model": "", "shown": [], "loaded": []}
    return {"moment": moment, **step, "unsandboxed": False, **rest, **fields}


def prompt_event(text: str, **fields: Json) -> Event | None:
    """None if the user said none of it."""
    words = own_words(text)
    return new_event("step", kind="prompt", input=words, **fields) if words else None


def place(event: Event, root: str) -> None:
    """Make the event's paths relative to the project, so that they hold in any checkout, and its texts storable."""
    event.update({field: well_formed(value) for field, value in event.items() if isinstance(value, str)})
    folder = os.path.normpath(os.path.join(event.pop("folder"), event.pop("workdir", "")))
    event["cwd"] = relative(folder, root)
    if event["kind"] in ("edit", "read") and isinstance(event["input"], str):
        event["input"] = "\n".join(relative(os.path.join(folder, path), root) for path in event["input"].splitlines())


def relative(path: str, root: str) -> str:
    """The path from the root; or else as it is, if it lies outside."""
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
        paths += [
            well_formed(value) for key, value in given.items() if "path" in key.lower() and isinstance(value, str)
        ]
    elif event["kind"] in ("edit", "read"):
        paths += given.splitlines()
    elif event["kind"] == "shell":
        words = possible_paths(given[:INPUT_LIMIT].replace("\0", ""))
        paths += [os.path.join(event["cwd"], os.path.expanduser(os.path.expandvars(word))) for word in words]
    return any(is_excluded(path, root, patterns) for path in paths)


def sanitised(event: Event) -> Event:
    """The event as it may be written down."""
    given = event["input"]
    text = given if isinstance(given, str) else json.dumps(_clipped_texts(given), ensure_ascii=False)
    limit = OUTPUT_LIMIT if event["failed"] else OUTPUT_LIMITS.get(event["kind"], OUTPUT_LIMIT)
    return event | {
        "input": clip(without_injected(text), INPUT_LIMIT).strip(),
        "output": clip(without_injected(event["output"]), limit).strip(),
        "failed": bool(event["failed"]),
        "loaded": [clip(name, 200) for name in event["loaded"]],
    }


def _clipped_texts(value: Json) -> Json:
    """Redact before encoding too: JSON's escapes would hide where a secret begins."""
    if isinstance(value, dict):
        return {key: _clipped_texts(item) for key, item in list(value.items())[:100]}
    if isinstance(value, list):
        return [_clipped_texts(item) for item in value[:100]]
    return clip(value, INPUT_LIMIT // 2) if isinstance(value, str) else value


def closes_episode(event: Event) -> bool:
    """Whether the event is a commit or a report of the outcome."""
    if event["failed"]:
        return False
    if event["kind"] == "shell":
        return is_commit(event["input"][:INPUT_LIMIT])
    return bool(event["kind"] == "memory" and event["tool"].endswith("report_outcome"))
