"""The counts behind `seasoned status`. They use no records, because pydantic is slow to import."""

import hashlib
import json
from typing import Any, Literal

from seasoned.base.paths import EVERYWHERE
from seasoned.memory.store.database import Database

PROBLEMS_FACT, EVAL_FACT, NOTICES_FACT = "learning_problems", "last_eval", "notices"

# The memories that project ?1 sees, where ?2 is EVERYWHERE.
VISIBLE = (
    "FROM memories WHERE project = ?1 OR project = ?2 AND name NOT IN (SELECT name FROM memories WHERE project = ?1)"
)


def memory_digest(database: Database, project: str) -> str:
    """A hash of the text of every memory that the project sees."""
    sql = f"SELECT name, kind, description, body, triggers {VISIBLE} ORDER BY 1"
    return hashlib.sha256(repr(database.execute(sql, project, EVERYWHERE).fetchall()).encode()).hexdigest()[:16]


def count_memories(database: Database, project: str, by: Literal["kind", "evidence"]) -> dict[str, int]:
    return dict(database.execute(f"SELECT {by}, count(*) {VISIBLE} GROUP BY 1", project, EVERYWHERE))


def latest_release(database: Database, project: str) -> dict[str, Any] | None:
    """The `id`, `summary` and `created` of the newest release."""
    sql = "SELECT id, summary, created FROM releases WHERE project = ? ORDER BY rowid DESC LIMIT 1"
    return next(iter(database.query(sql, project)), None)


def release_changes(database: Database, release: str) -> list[dict[str, Any]]:
    """A release's changes as plain dictionaries."""
    return list(json.loads(database.value("SELECT changes FROM releases WHERE id = ?", release) or "[]"))


def count_candidates(database: Database, project: str) -> dict[str, int]:
    """The number of candidates in each state."""
    return dict(database.execute("SELECT state, count(*) FROM candidates WHERE project = ? GROUP BY 1", project))


def latest_waiting_reason(database: Database, project: str) -> tuple[str | None, str | None]:
    """Why the newest of the candidates that wait for the gate is waiting: the sentence and its code."""
    sql = "SELECT reason, reason_code FROM candidates WHERE project = ? AND state = 'waiting' ORDER BY rowid DESC"
    return database.execute(f"{sql} LIMIT 1", project).fetchone() or (None, None)


def count_jobs(database: Database, project: str) -> list[dict[str, Any]]:
    """The number of `jobs` that each `cause` holds up. An empty cause means that the worker has not tried them yet."""
    sql = "SELECT cause, count(*) AS jobs FROM jobs WHERE project = ? GROUP BY cause ORDER BY cause = '', 2 DESC"
    return database.query(sql, project)


def proven_by_replays(database: Database, project: str) -> dict[str, Any]:
    """How many `memories` in use won their replays, and their `cases_fixed`.

    A memory is matched to its decision by its text, which pinning, sharing and restoring leave as it was.
    """
    cases_fixed = """SELECT json_array_length(fixed) FROM candidates JOIN decisions ON candidate = candidates.id
        WHERE candidates.project IN (SELECT id FROM projects) AND json_extract(memory, '$.name') = +memories.name
        AND json_extract(memory, '$.body') = memories.body AND outcome = 'release' AND trials_with != '[]'
        ORDER BY candidates.project = ?1 DESC, decisions.created DESC LIMIT 1"""
    visible = f"SELECT evidence, ({cases_fixed}) AS fixed {VISIBLE}"
    return database.query(
        f"SELECT count(*) AS memories, coalesce(sum(fixed), 0) AS cases_fixed FROM ({visible}) "
        "WHERE evidence IN ('replayed', 'judged')",
        *(project, EVERYWHERE),
    )[0]
