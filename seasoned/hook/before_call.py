"""Refuses a call once if a trigger is due before it. The same call goes through when the agent sends it again."""

import os

from seasoned.base.events import REFUSAL, Event, new_event, relative
from seasoned.base.injected import wrap
from seasoned.base.paths import Project
from seasoned.base.text import fingerprint
from seasoned.hook.state import TurnLog, open_database, portable_line, seen_by_agent
from seasoned.recall.due import MAX_LINE, is_due_before_command, is_due_before_edit
from seasoned.recall.edits import FileEdit, tool_edits
from seasoned.recall.globs import matches_globs
from seasoned.recall.triggered import TriggeredMemory, firing, triggered_memories

WAY_ON = "Follow the lesson. If it does not apply here, send the same call again and it will run."
LARGEST_COMPARED = 2**20  # bytes of a file that is about to be overwritten


def answer_call(event: Event, project: Project) -> tuple[str, Event | None]:
    """The reason for refusing the call, if any, and an event that records what the triggers did."""
    connection = open_database()
    due = _due_memories(triggered_memories(connection, project.id), event, project) if connection else {}
    if not due:
        return "", None
    seen, log = seen_by_agent(event, project), TurnLog(event["session"], project)
    if event["id"] and not seen.add(f"call {event['id']}"):
        return "", None  # the host runs our hook twice
    turn = max((entry["time"] for entry in log.entries("prompt")), default=0)
    refusing, firings = [], []
    for memory, (before, subject) in due.items():
        key, insisted = fingerprint(event["session"], event["agent"], memory.name, subject), f"{memory.name} {turn}"
        if key in seen:
            seen.add(insisted)
            firings.append(firing(key, memory.name, before, subject, "overrode"))
        # Without its mark the call would be refused again and again.
        elif insisted not in seen and seen.add(key) and key in seen:
            refusing.append(memory)
            firings.append(firing(key, memory.name, before))
    reason = wrap("\n".join([REFUSAL, *(memory.as_told() for memory in refusing), WAY_ON])) if refusing else ""
    if not firings:
        return "", None
    shown = [each.name for each in refusing]
    return reason, new_event("trigger", host=event["host"], session=event["session"], firings=firings, shown=shown)


def _due_memories(
    memories: list[TriggeredMemory], event: Event, project: Project
) -> dict[TriggeredMemory, tuple[str, str]]:
    """Each memory that is due, with its moment and what makes two calls the same for it: the line, or the files."""
    line = portable_line(event["input"][:MAX_LINE], event["cwd"], project) if event["kind"] == "shell" else ""
    edits = _edits(event, line, project) if any(due.at == "edit" for each in memories for due in each.triggers) else []
    found = {}
    for memory in memories:
        for due in memory.triggers:
            if due.at == "command" and line and not due.require:
                if is_due_before_command(due, line, event["cwd"], event["unsandboxed"]):
                    found[memory] = due.at, line.strip()
            elif due.at == "edit" and (named := [each for each in edits if matches_globs(due.paths, each.path)]):
                if due.adding:
                    named = [_with_old_text(each, project) for each in named]
                if is_due_before_edit(due, named):  # an agent rarely sends the very same text twice
                    found[memory] = due.at, "\n".join(sorted({each.path for each in named}))
    return found


def _edits(event: Event, line: str, project: Project) -> list[FileEdit]:
    if event["kind"] == "edit":
        edits, folder = tool_edits(event["arguments"]), os.path.join(project.root, event["cwd"])
    else:
        from seasoned.recall.shell_edits import shell_edits

        edits, folder = shell_edits(line, event["cwd"]), project.root
    for edit in edits:
        edit.path = relative(os.path.join(folder, edit.path), project.root).replace(os.sep, "/")
    return edits


def _with_old_text(edit: FileEdit, project: Project) -> FileEdit:
    """Writing a whole file adds only what it did not hold before."""
    path = os.path.join(project.root, edit.path)
    if edit.old is None and os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, encoding="utf-8", errors="replace") as file:
            edit.old = file.read(LARGEST_COMPARED)
    return edit
