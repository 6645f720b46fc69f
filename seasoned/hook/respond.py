"""Which memory a hook hands its host, and remembering what each conversation has been shown."""

import os
import sqlite3

from seasoned.base.events import INPUT_LIMIT, Event
from seasoned.base.marks import Marks, fingerprint
from seasoned.base.paths import CONVERSATIONS, DATABASE, in_home
from seasoned.base.project import Project
from seasoned.recall.delivery import Delivery, briefing, skills_for, tips_after

COMPACTED, BRIEFED_AGAIN = "(compacted)", "(briefed again)"
BUSY_SECONDS = 0.3


def respond(event: Event, project: Project) -> Delivery:
    seen = Marks(in_home(CONVERSATIONS, fingerprint(project.id, event["session"], event["agent"])))
    if event["moment"] == "compact" or (event["moment"] == "start" and event["source"] != "resume"):
        seen.clear()  # the agent's context is new, so it has seen no tip
    if event["moment"] == "compact":
        seen.add(COMPACTED)
    if not event["answerable"] or not os.path.exists(in_home(DATABASE)):
        return Delivery()
    connection, parts = _read_only(in_home(DATABASE)), []
    # Some hosts send no start after compacting: there the briefing goes with the next reply.
    owed = event["host"] != "opencode" and COMPACTED in seen and seen.add(BRIEFED_AGAIN)
    if owed or event["moment"] in ("start", "brief"):
        parts.append(briefing(connection, project, described=event["host"] in ("cursor", "vscode")))
    if event["kind"] == "prompt":
        parts.append(skills_for(connection, project, event["input"][:INPUT_LIMIT]))
    elif event["tool"]:
        tool, command = ("shell", event["input"][:INPUT_LIMIT]) if event["kind"] == "shell" else (event["tool"], "")
        # Tips hold in any checkout, so they are matched against relative paths.
        command = command.replace(project.root, os.path.relpath(project.root, os.path.join(project.root, event["cwd"])))
        call = (tool, command, event["output"], event["failed"], event["cwd"])
        parts.append(tips_after(connection, project.id, *call, seen))
    text = "\n".join(part.text for part in parts if part.text)
    return Delivery(text, [name for part in parts for name in part.names])


def is_answered_elsewhere(registered_as: str, event: Event) -> bool:
    """Cursor runs Claude Code's hooks beside its own. If we are in both, only its own replies."""
    if event["host"] != "cursor" or registered_as == "cursor":
        return False
    try:
        with open(os.path.expanduser("~/.cursor/hooks.json"), "rb") as hooks:
            return b"seasoned" in hooks.read()
    except OSError:
        return False


def _read_only(path: str) -> sqlite3.Connection:
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return sqlite3.connect(f"file:{escaped}?mode=ro", uri=True, timeout=BUSY_SECONDS)
