"""The counts behind `seasoned status`. They use no records, because pydantic is slow to import."""

import hashlib
from collections import Counter
from typing import Any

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


def learned(database: Database, project: str) -> dict[str, Any]:
    """The memories in use, counted by `kinds` and by `evidence`, and the `latest` release with its raw changes."""
    kinds, evidence = (
        dict(database.execute(f"SELECT {column}, count(*) {VISIBLE} GROUP BY 1", project, EVERYWHERE))
        for column in ("kind", "evidence")
    )
    latest = "SELECT id, summary, created, changes FROM releases WHERE project = ? ORDER BY rowid DESC LIMIT 1"
    return {"kinds": kinds, "evidence": evidence, "latest": next(iter(database.query(latest, project)), None)}


def waiting(database: Database, project: str) -> dict[str, Any]:
    """The candidates that wait for a person or the gate, why the gate's newest does, and the `jobs` by their `cause`.

    An empty cause means that the worker has not tried them yet.
    """
    states = Counter(state for (state,) in database.execute("SELECT state FROM candidates WHERE project = ?", project))
    why = "SELECT reason, reason_code FROM candidates WHERE project = ? AND state = 'waiting' ORDER BY rowid DESC"
    reason, reason_code = database.execute(f"{why} LIMIT 1", project).fetchone() or (None, None)
    jobs = "SELECT cause, count(*) AS jobs FROM jobs WHERE project = ? GROUP BY cause ORDER BY cause = '', 2 DESC"
    return {
        "review": states["review"] + states["quarantined"],
        "quarantined": states["quarantined"],
        "gate": states["new"] + states["waiting"],
        "gate_reason": reason,
        "gate_reason_code": reason_code,
        "jobs": database.query(jobs, project),
    }


def measured(database: Database, project: str) -> dict[str, Any]:
    """What replays have shown. The last `eval` counts only until memory changes."""
    last = database.fact(project, EVAL_FACT)
    outdated = bool(last) and last.get("memory") != memory_digest(database, project)
    return {"eval": None if outdated else last, "eval_outdated": outdated, "proven": _proven(database, project)}


def _proven(database: Database, project: str) -> dict[str, Any]:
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
