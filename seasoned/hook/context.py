"""The memory that an event calls for: the briefing, the skills that fit a prompt, or the tips for a call."""

import re
import sqlite3
from collections.abc import Sequence

from seasoned.base.events import INPUT_LIMIT, Event
from seasoned.base.paths import Project
from seasoned.base.tool_calls import EPISODE_TOOLS
from seasoned.hook.state import open_database, portable_line, seen_by_agent
from seasoned.recall.delivery import Delivery, briefing, skills_for, tips_after

COMPACTED, BRIEFED_AGAIN = "(compacted)", "(briefed again)"
RETRYING = "(retrying)"  # memory may be what misled the agent, so it gets none until it verifies again
ADVISES_A_RETRY = r'"action\\*": ?\\*"retry'


def respond(event: Event, project: Project, other_roots: Sequence[Project] = ()) -> Delivery:
    seen = seen_by_agent(event, project)
    if event["moment"] == "compact" or (event["moment"] == "start" and event["source"] != "resume"):
        seen.clear()  # the agent's context is new, so it has seen no tip
    if event["moment"] == "compact":
        seen.add(COMPACTED)
    if event["kind"] == "prompt" or event["tool"].endswith(EPISODE_TOOLS):
        seen.discard(RETRYING)
        if event["tool"].endswith("verify_subtask") and re.search(ADVISES_A_RETRY, event["output"]):
            seen.add(RETRYING)
    if RETRYING in seen or not event["answerable"] or not (connection := open_database()):
        return Delivery()
    parts = []
    # Some hosts send no start after compacting: there the briefing goes with the next reply.
    owed = event["host"] != "opencode" and COMPACTED in seen and seen.add(BRIEFED_AGAIN)
    if owed or event["moment"] in ("start", "brief"):
        parts += _briefings(connection, project, other_roots, described=event["host"] in ("cursor", "vscode"))
    if event["kind"] == "prompt":
        parts.append(skills_for(connection, project, event["input"][:INPUT_LIMIT]))
    elif event["tool"]:
        tool, command = ("shell", event["input"][:INPUT_LIMIT]) if event["kind"] == "shell" else (event["tool"], "")
        call = (tool, portable_line(command, event["cwd"], project), event["output"], event["failed"], event["cwd"])
        parts.append(tips_after(connection, project.id, *call, seen))
    text = "\n".join(part.text for part in parts if part.text)
    return Delivery(text, [name for part in parts for name in part.names])


def _briefings(
    connection: sqlite3.Connection, project: Project, other_roots: Sequence[Project], described: bool
) -> list[Delivery]:
    """The project's briefing. In a window with several roots, each root's briefing under its folder's name."""
    own = briefing(connection, project, described=described)
    if not other_roots:
        return [own]
    texts = {project.root: own.text} | {each.root: briefing(connection, each, False).text for each in other_roots}
    return [Delivery("\n".join(f"For work in {root}:\n{text}" for root, text in texts.items() if text), own.names)]
