"""What readings have covered: how far each conversation was read, and the id under which each item was shown."""

import json
import time
from collections.abc import Iterable, Mapping

from seasoned.memory.store.database import Database

READING_FACT, SHOWN_FACT, ANSWER_FACT = "reading", "reading_shown", "reading_answer"
ISSUED_FACT = "reading_issued"  # the ids of the latest prompts that were handed out


def read_until(database: Database, project: str) -> dict[str, float]:
    """For each conversation, the time up to which the present pass over the history has read it."""
    sql = "SELECT conversation, until FROM conversations_read WHERE project = ? AND NOT stale"
    return dict(database.execute(sql, project))


def read_spans(database: Database, project: str) -> dict[str, tuple[float, float]]:
    """For each conversation that was ever read, when it began and how far it was read."""
    rows = database.execute("SELECT conversation, began, until FROM conversations_read WHERE project = ?", project)
    return {conversation: (began, until) for conversation, began, until in rows}


def checked_times(database: Database, project: str) -> dict[str, float]:
    """When each conversation was last read from its start. A lesson that came later was not looked for there."""
    return dict(database.execute("SELECT conversation, checked FROM conversations_read WHERE project = ?", project))


def mark_read(database: Database, project: str, spans: Mapping[str, tuple[float, float]]) -> None:
    sql = """INSERT INTO conversations_read VALUES (?1, ?2, ?3, ?4, 0, ?5) ON CONFLICT (project, conversation)
        DO UPDATE SET began = ?3, until = ?4, stale = 0, checked = iif(stale, ?5, checked)"""
    with database.transaction():
        for conversation, span in spans.items():
            database.execute(sql, project, conversation, *span, time.time())


def start_afresh(database: Database, project: str) -> None:
    database.execute("UPDATE conversations_read SET stale = 1 WHERE project = ?", project)


def read_again(database: Database, project: str, lesson: str) -> None:
    """Have the next reading see what else showed a lesson that is being erased, so that it can be found anew."""
    cited = "SELECT conversation FROM citations WHERE project = ?1 AND lesson = ?2 AND kind != 'used'"
    sql = f"UPDATE conversations_read SET stale = 1 WHERE project = ?1 AND conversation IN ({cited})"
    database.execute(sql, project, lesson)


def item_ids(database: Database, project: str) -> dict[str, str]:
    """By key, the id of each item that a prompt has shown."""
    return dict(database.execute('SELECT "key", id FROM reading_items WHERE project = ?', project))


def number_items(database: Database, project: str, keys: Iterable[str]) -> dict[str, str]:
    """Give ids to the keys that lack one. An id starts with its key's letter, and lasts, so a late answer fits."""
    with database.transaction():
        ids, last = item_ids(database, project), dict[str, int]()
        for taken in ids.values():
            last[taken[0]] = max(last.get(taken[0], 0), int(taken[1:]))
        for key in keys:
            if key not in ids:
                last[key[0]] = last.get(key[0], 0) + 1
                ids[key] = f"{key[0]}{last[key[0]]}"
                database.execute("INSERT INTO reading_items VALUES (?, ?, ?, 0)", project, key, ids[key])
    return ids


def settled_items(database: Database, project: str) -> set[str]:
    """The keys of the items that an answer has cited or dismissed."""
    return {
        key for (key,) in database.execute('SELECT "key" FROM reading_items WHERE project = ? AND settled', project)
    }


def settle_items(database: Database, project: str, ids: Iterable[str]) -> None:
    sql = "UPDATE reading_items SET settled = 1 WHERE project = ? AND id IN (SELECT value FROM json_each(?))"
    database.execute(sql, project, json.dumps(list(ids)))


def forget_reading(database: Database, project: str, conversation: str) -> None:
    """An answer that is not applied yet may quote the conversation. Its other conversations are then read again."""
    database.execute("DELETE FROM conversations_read WHERE project = ? AND conversation = ?", project, conversation)
    database.execute("DELETE FROM facts WHERE project = ? AND key IN (?, ?)", project, SHOWN_FACT, ANSWER_FACT)
