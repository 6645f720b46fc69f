"""The memory that an event calls for: the briefing, the skills that fit a prompt, or the tips for a call."""

import re
import sqlite3
from collections.abc import Sequence
from functools import partial

from seasoned.base.events import INPUT_LIMIT, Event
from seasoned.base.paths import Project
from seasoned.base.tool_calls import EPISODE_TOOLS
from seasoned.hook.call import call_of
from seasoned.hook.payloads import DELEGATES
from seasoned.hook.state import open_database, seen_by_agent
from seasoned.memory.recall.triggered import Delivery, lessons_after

COMPACTED, BRIEFED = "(compacted)", "(briefed)"
SHOW_A_LINE_AT_THE_START = ("claude-code", "codex", "gemini-cli")
RETRYING = "(retrying)"  # memory may be what misled the agent, so it gets none until it verifies again
ADVISES_A_RETRY = r'"action\\*": ?\\*"retry'


def respond(event: Event, project: Project, other_roots: Sequence[Project] = ()) -> Delivery:
    seen, source = seen_by_agent(event, project), event.get("source")
    if event["moment"] == "compact" or (event["moment"] == "start" and source != "resume"):
        seen.clear()  # the agent's context is new, so it has seen no tip
    if event["moment"] == "compact":
        seen.add(COMPACTED)
    if event["kind"] == "prompt" or event["tool"].endswith(EPISODE_TOOLS):
        seen.discard(RETRYING)
        if event["tool"].endswith("verify_subtask") and re.search(ADVISES_A_RETRY, event["output"]):
            seen.add(RETRYING)
    if RETRYING in seen or not event["answerable"] or source == "task ended" or not (connection := open_database()):
        return Delivery()
    # Some hosts send no start after compacting, or none for a subagent: there the briefing goes with the next reply.
    is_owed = event["host"] != "opencode" and (bool(event["agent"]) or COMPACTED in seen) and seen.add(BRIEFED)
    parts = []
    if is_owed or event["moment"] in ("start", "brief"):
        parts += _briefings(connection, event, project, other_roots)
    if event["kind"] == "prompt":
        from seasoned.memory.recall.delivery import skills_for

        parts.append(skills_for(connection, project, event["input"][:INPUT_LIMIT]))
    elif event["tool"]:
        parts.append(lessons_after(connection, project.id, call_of(event, project), seen))
    text = "\n".join(part.text for part in parts if part.text)
    return Delivery(text, [name for part in parts for name in part.names])


def news_for_the_user(event: Event, project: Project) -> str:
    """At a start, where the host shows a hook's line. Elsewhere the briefing asks the agent to pass the news on."""
    is_shown = event["moment"] == "start" and not event["agent"] and event["host"] in SHOW_A_LINE_AT_THE_START
    if not is_shown or not (connection := open_database()):
        return ""
    from seasoned.memory.recall.delivery import news

    lines = news(connection, project, event["unattended"])
    return "\n".join(each if each.startswith("Seasoned") else f"Seasoned: {each}" for each in lines)


def _briefings(
    connection: sqlite3.Connection, event: Event, project: Project, other_roots: Sequence[Project]
) -> list[Delivery]:
    """The project's briefing. In a window with several roots, each root's briefing under its folder's name."""
    from seasoned.memory.recall.delivery import briefing

    is_subagent = bool(event["agent"]) or event.get("source") == DELEGATES
    told = partial(briefing, connection, hooked=True, with_news=not is_subagent and not event.get("unattended"))
    own = told(project, described=is_subagent or event["host"] in ("cursor", "vscode"))  # these get no prompt's skills
    if not other_roots:
        return [own]
    texts = {project.root: own.text} | {each.root: told(each, with_index=False).text for each in other_roots}
    return [Delivery("\n".join(f"For work in {root}:\n{text}" for root, text in texts.items() if text), own.names)]
