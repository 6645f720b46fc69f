"""The memories as the hook reads them, and the words with which a trigger brings one."""

import json
import sqlite3

from seasoned.base.files import SeenSet
from seasoned.base.injected import wrap
from seasoned.base.paths import EVERYWHERE
from seasoned.memory.recall.calls import Call
from seasoned.memory.recall.due import is_due_after
from seasoned.memory.recall.trigger import STOPPING, TriggerFields, triggers_in

LONGEST_LESSON = 1500
TIPS_AT_ONCE = 3


class Delivery:
    """Text for the agent, and the names of the memories in it."""

    __slots__ = ("names", "text")

    def __init__(self, text: str = "", names: list[str] | None = None) -> None:
        self.text = text
        self.names = names or []


class RecalledMemory:
    __slots__ = ("body", "description", "evidence", "kind", "name", "pinned", "triggers")

    def __init__(self, texts: tuple[str, ...], pinned: bool, triggers: list[TriggerFields]) -> None:
        self.name, self.kind, self.evidence, self.description, self.body = texts
        self.pinned, self.triggers = pinned, triggers

    def as_told(self, missing: str = "") -> str:
        """A list item with the lesson, which the user sees too. `missing` says what is not done yet."""
        from seasoned.memory.recall.lesson_text import as_list_item, lesson_text

        text = lesson_text(self.description, self.body)
        if len(text) > LONGEST_LESSON:
            text = f"{text[:LONGEST_LESSON]}… (Seasoned's load_skill gives the rest of {self.name})"
        return as_list_item(text + (f"\n{missing}" if missing else ""))


def stopping_memories(connection: sqlite3.Connection, project_id: str) -> list[RecalledMemory]:
    """Those that may stop the agent: a person approved them, and they are not quiet."""
    return visible_memories(connection, project_id, f"{due_at(*STOPPING)} AND evidence = 'approved' AND NOT quiet")


def lessons_after(connection: sqlite3.Connection, project_id: str, call: Call, seen: "set[str] | SeenSet") -> Delivery:
    """The lessons for a finished call that are not in `seen`, to which they are added. Any label will do."""
    lines, names = list[str](), list[str]()
    for memory in visible_memories(connection, project_id, due_at("after", "file")):
        is_due = len(names) < TIPS_AT_ONCE and any(is_due_after(each, call) for each in memory.triggers)
        # SeenSet.add is False if a parallel hook has just shown the lesson. A set's add returns None.
        if is_due and memory.name not in seen and seen.add(memory.name) is not False:
            label = "Tip" if memory.kind == "tip" else "Lesson"
            rest = "… (read the rest with Seasoned's load_skill)" * (len(memory.body) > LONGEST_LESSON)
            lines.append(f"{label} {memory.name} [{memory.evidence}]: {memory.body[:LONGEST_LESSON]}{rest}")
            names.append(memory.name)
    return Delivery(wrap("\n".join(lines)), names)


def visible_memories(
    connection: sqlite3.Connection, project_id: str, which: str, order: str = "created DESC"
) -> list[RecalledMemory]:
    """Pinned first. A project's own memory hides a shared one of the same name."""
    rows = connection.execute(
        f"SELECT name, kind, evidence, description, body, pinned, triggers FROM memories WHERE {which} "
        "AND project IN (:own, :shared) "
        "AND (project = :own OR name NOT IN (SELECT name FROM memories WHERE project = :own)) "
        f"ORDER BY pinned DESC, {order}",
        {"own": project_id, "shared": EVERYWHERE},
    ).fetchall()
    stored = json.loads(f"[{','.join(row[-1] for row in rows)}]")  # one call is quicker than one for each
    return [RecalledMemory(row[:5], row[5], triggers_in(each)) for row, each in zip(rows, stored, strict=True)]


def due_at(*moments: str) -> str:
    """The condition for memories with a trigger at one of these moments."""
    at_a_moment = " OR ".join(f"""instr(triggers, '"at": "{each}"')""" for each in moments)
    return f"triggers != '[]' AND ({at_a_moment})"


def firing(key: str, memory: str, before: str, subject: str = "", outcome: str = "") -> dict[str, str]:
    """The fields of a `store.records.Firing` that a hook knows."""
    return {"id": key, "memory": memory, "before": before, "subject": subject, "outcome": outcome}
