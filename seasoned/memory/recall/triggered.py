"""The memories that have triggers, as the hook reads them, and the words with which they come."""

import json
import sqlite3

from seasoned.base.files import SeenSet
from seasoned.base.injected import wrap
from seasoned.base.paths import EVERYWHERE
from seasoned.memory.recall.calls import Call
from seasoned.memory.recall.due import is_due_after
from seasoned.memory.recall.trigger import STOPPING, TriggerLike, triggers_in

LONGEST_LESSON = 1500
TIPS_AT_ONCE = 3


class Delivery:
    """Text for the agent, and the names of the memories in it."""

    __slots__ = ("names", "text")

    def __init__(self, text: str = "", names: list[str] | None = None) -> None:
        self.text = text
        self.names = names or []


class TriggeredMemory:
    __slots__ = ("body", "description", "evidence", "kind", "name", "triggers")

    def __init__(self, texts: tuple[str, ...], triggers: list[TriggerLike]) -> None:
        self.name, self.kind, self.evidence, self.description, self.body = texts
        self.triggers = triggers

    def as_told(self, missing: str = "") -> str:
        """A list item with the lesson, which the user sees too. `missing` says what is not done yet."""
        from seasoned.memory.recall.lesson_text import as_list_item, lesson_text

        text = lesson_text(self.description, self.body)
        if len(text) > LONGEST_LESSON:
            text = f"{text[:LONGEST_LESSON]}… (Seasoned's load_skill gives the rest of {self.name})"
        return as_list_item(text + (f"\n{missing}" if missing else ""))


def stopping_memories(connection: sqlite3.Connection, project_id: str) -> list[TriggeredMemory]:
    """Those that may stop the agent: a person approved them, and they are not quiet."""
    return _with_triggers(connection, project_id, STOPPING, "evidence = 'approved' AND NOT quiet")


def lessons_after(connection: sqlite3.Connection, project_id: str, call: Call, seen: "set[str] | SeenSet") -> Delivery:
    """The lessons for a finished call that are not in `seen`, to which they are added. Any label will do."""
    lines, names = list[str](), list[str]()
    for memory in _with_triggers(connection, project_id, ("after", "file"), "1"):
        is_due = len(names) < TIPS_AT_ONCE and any(is_due_after(each, call) for each in memory.triggers)
        # SeenSet.add is False if a parallel hook has just shown the lesson. A set's add returns None.
        if is_due and memory.name not in seen and seen.add(memory.name) is not False:
            label = "Tip" if memory.kind == "tip" else "Lesson"
            rest = "… (read the rest with Seasoned's load_skill)" * (len(memory.body) > LONGEST_LESSON)
            lines.append(f"{label} {memory.name} [{memory.evidence}]: {memory.body[:LONGEST_LESSON]}{rest}")
            names.append(memory.name)
    return Delivery(wrap("\n".join(lines)), names)


def _with_triggers(
    connection: sqlite3.Connection, project_id: str, moments: tuple[str, ...], condition: str
) -> list[TriggeredMemory]:
    """Pinned first, then the newest. A project's own memory hides a shared one of the same name."""
    at_a_moment = " OR ".join(f"""instr(triggers, '"at": "{each}"')""" for each in moments)
    rows = connection.execute(
        f"SELECT name, kind, evidence, description, body, triggers FROM memories WHERE triggers != '[]' "
        f"AND ({at_a_moment}) AND {condition} AND project IN (:own, :shared) "
        "AND (project = :own OR name NOT IN (SELECT name FROM memories WHERE project = :own)) "
        "ORDER BY pinned DESC, created DESC",
        {"own": project_id, "shared": EVERYWHERE},
    ).fetchall()
    stored = json.loads(f"[{','.join(row[-1] for row in rows)}]")  # one call is quicker than one for each
    return [TriggeredMemory(row[:-1], triggers_in(triggers)) for row, triggers in zip(rows, stored, strict=True)]


def firing(key: str, memory: str, before: str, subject: str = "", outcome: str = "") -> dict[str, str]:
    """The fields of a `store.records.Firing` that a hook knows."""
    return {"id": key, "memory": memory, "before": before, "subject": subject, "outcome": outcome}
