"""The memories whose triggers may stop the agent, as the hook reads them."""

import json
import sqlite3

from seasoned.base.paths import EVERYWHERE
from seasoned.recall.trigger import TriggerLike, triggers_in

LONGEST_LESSON = 1500


class TriggeredMemory:
    __slots__ = ("body", "description", "name", "triggers")

    def __init__(self, name: str, description: str, body: str, triggers: list[TriggerLike]) -> None:
        self.name, self.description, self.body, self.triggers = name, description, body, triggers

    def as_told(self, missing: str = "") -> str:
        """A list item with the lesson. `missing` says what is not done yet."""
        from seasoned.recall.lesson_text import as_list_item, lesson_text

        text = lesson_text(self.description, self.body)
        if len(text) > LONGEST_LESSON:
            text = f"{text[:LONGEST_LESSON]}… (read the rest with Seasoned's load_skill)"
        return as_list_item(f"{self.name}: {text}" + (f"\n{missing}" if missing else ""))


def triggered_memories(connection: sqlite3.Connection, project_id: str) -> list[TriggeredMemory]:
    """Those that a person approved and that are not quiet. A project's own hides a shared one of the same name."""
    rows = connection.execute(
        "SELECT name, description, body, triggers FROM memories WHERE triggers != '[]' AND evidence = 'approved' AND "
        "NOT quiet AND (project = :own OR project = :shared AND name NOT IN (SELECT name FROM memories WHERE project "
        "= :own))",
        {"own": project_id, "shared": EVERYWHERE},
    ).fetchall()
    stored = json.loads(f"[{','.join(row[3] for row in rows)}]")  # one call is quicker than one for each
    return [
        TriggeredMemory(row[0], row[1], row[2], triggers_in(triggers))
        for row, triggers in zip(rows, stored, strict=True)
    ]


def firing(key: str, memory: str, before: str, subject: str = "", outcome: str = "") -> dict[str, str]:
    """The fields of a `store.records.Firing` that a hook knows."""
    return {"id": key, "memory": memory, "before": before, "subject": subject, "outcome": outcome}
