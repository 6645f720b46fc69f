"""The memories whose triggers may stop the agent, as the hook reads them."""

import json
import sqlite3
from collections.abc import Sequence

from seasoned.base.paths import EVERYWHERE
from seasoned.recall.due import DueLike, all_in_words, dues_in

LONGEST_LESSON = 1500


class TriggeredMemory:
    __slots__ = ("body", "description", "dues", "name")

    def __init__(self, name: str, description: str, body: str, dues: list[DueLike]) -> None:
        self.name, self.description, self.body, self.dues = name, description, body, dues

    def as_told(self, missing: str = "") -> str:
        """A list item with the lesson. `missing` says what is not done yet."""
        from seasoned.recall.lesson_text import as_list_item, lesson_text

        text = lesson_text(self.description, self.body)
        if len(text) > LONGEST_LESSON:
            text = f"{text[:LONGEST_LESSON]}… (read the rest with Seasoned's load_skill)"
        return as_list_item(f"{self.name}: {text}" + (f"\n{missing}" if missing else ""))


def triggered_memories(connection: sqlite3.Connection, project_id: str) -> list[TriggeredMemory]:
    """Those that a person approved and that are not quiet. A project's own hides a shared one of the same name."""
    try:
        rows = connection.execute(
            "SELECT name, description, body, due FROM memories WHERE due != '[]' AND evidence = 'approved' AND NOT "
            "quiet AND (project = :own OR project = :shared AND name NOT IN (SELECT name FROM memories WHERE project "
            "= :own))",
            {"own": project_id, "shared": EVERYWHERE},
        ).fetchall()
    except sqlite3.OperationalError as error:
        if "no such column" in str(error):
            return []  # an earlier release's database, which the next worker migrates
        raise
    stored = json.loads(f"[{','.join(row[3] for row in rows)}]")  # one call is quicker than one for each
    return [TriggeredMemory(row[0], row[1], row[2], dues_in(dues)) for row, dues in zip(rows, stored, strict=True)]


def firing(key: str, memory: str, before: str, subject: str = "", outcome: str = "") -> dict[str, str]:
    """The fields of a `store.records.Firing` that a hook knows."""
    return {"id": key, "memory": memory, "before": before, "subject": subject, "outcome": outcome}


def proposal_text(rule: str, dues: Sequence[DueLike]) -> str:
    """All that a person agrees to when they keep a proposed rule."""
    return rule + (f"\nIt stops the agent once {all_in_words(dues)}." if dues else "")
