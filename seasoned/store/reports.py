"""Queries behind the dashboard's pages, the commands that list things, and tab completion.

This module does not import pydantic, because `seasoned --help` and `seasoned status` load it.
"""

import json
import sqlite3
from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

from seasoned.base.paths import EVERYWHERE

if TYPE_CHECKING:
    from seasoned.store.database import Database
    from seasoned.store.records import DecisionRecord
    from seasoned.store.store import Store

# How a memory reached the agent. Each is a column of `episodes` that lists the memories' names.
UseColumn = Literal["shown", "loaded"]

COMPLETIONS = {
    "memories": f"SELECT DISTINCT name FROM memories WHERE project IN (?, '{EVERYWHERE}') ORDER BY name",
    "releases": "SELECT id FROM releases WHERE project = ? ORDER BY rowid DESC",
    "episodes": "SELECT id FROM episodes WHERE project = ? ORDER BY created DESC",
    "candidates": "SELECT id FROM candidates WHERE project = ? AND state NOT IN ('released', 'rejected')",
}


def completions(connection: sqlite3.Connection, project: str, table: str) -> list[str]:
    """The names or ids that tab completion offers for one table."""
    return [word for (word,) in connection.execute(COMPLETIONS[table], [project])]


def episode_rows(database: "Database", project: str, limit: int) -> list[dict[str, Any]]:
    """The columns that `seasoned episodes` lists, newest first. A limit of -1 gives every episode."""
    return database.query(
        "SELECT id, task, verdict, basis, state, outcome, source, host, created, updated, loss FROM episodes "
        "WHERE project = ? ORDER BY created DESC, rowid DESC LIMIT ?",
        *(project, limit),
    )


def episode_ids(database: "Database", project: str) -> list[str]:
    return completions(database.connection, project, "episodes")


def first_episode_time(database: "Database", project: str) -> float | None:
    first: float | None = database.value("SELECT min(created) FROM episodes WHERE project = ?", project)
    return first


def review_reason(database: "Database", episode: str) -> str:
    """Why the reviewing model gave the episode its verdict. Empty if no model reviewed it."""
    return str(database.value("SELECT reason FROM reviews WHERE id = ?", episode) or "")


def verdicts_between(database: "Database", project: str, start: float, end: float) -> tuple[int, int]:
    """How many episodes of a period passed, and how many failed."""
    sql = "SELECT count(*) FROM episodes WHERE project = ? AND verdict = ? AND created >= ? AND created < ?"
    return database.value(sql, project, "passed", start, end), database.value(sql, project, "failed", start, end)


def calls_in_passed_episodes(database: "Database", project: str, start: float, end: float, limit: int) -> list[int]:
    """The number of tool calls in each of a period's latest passed episodes."""
    sql = """SELECT (
        SELECT count(*) FROM steps WHERE episode = episodes.id AND kind NOT IN ('prompt', 'correction', 'message')
    ) FROM episodes WHERE project = ? AND verdict = 'passed' AND created >= ? AND created < ?
    ORDER BY created DESC LIMIT ?"""
    return [calls for (calls,) in database.execute(sql, project, start, end, limit)]


def spent_between(database: "Database", project: str, first: date, end: date) -> tuple[float, int]:
    """The dollars and tokens that a project spent from the day `first` up to, but not including, the day `end`."""
    sql = "SELECT total(usd), coalesce(sum(tokens), 0) FROM ledger WHERE project = ? AND day >= ? AND day < ?"
    usd, tokens = database.execute(sql, project, str(first), str(end)).fetchone()
    return usd, tokens


def recent_use(database: "Database", project: str, limit: int) -> Iterator[tuple[list[str], list[str], str, int]]:
    """The latest episodes, grouped: the names shown, the names loaded, the verdict, and the number of episodes."""
    latest = "SELECT shown, loaded, verdict FROM episodes WHERE project = ? ORDER BY created DESC LIMIT ?"
    sql = f"SELECT shown, loaded, verdict, count(*) FROM ({latest}) GROUP BY 1, 2, 3"
    for shown, loaded, verdict, episodes in database.execute(sql, project, limit):
        yield json.loads(shown), json.loads(loaded), verdict, episodes


def use_of(database: "Database", project: str, name: str, column: str) -> dict[str, int]:
    """How many episodes used a memory, and how many of those passed and failed."""
    return database.query(
        "SELECT count(*) AS episodes, count(*) FILTER (WHERE verdict = 'passed') AS passed, "
        "count(*) FILTER (WHERE verdict = 'failed') AS failed FROM episodes "
        f"WHERE project = ? AND ? IN (SELECT value FROM json_each({column}))",
        *(project, name),
    )[0]


def rollbacks(database: "Database", project: str) -> dict[str, str]:
    """For each release that was rolled back, the id of the release that did it."""
    return dict(database.execute("SELECT undoes, id FROM releases WHERE project = ? AND undoes NOT NULL", project))


def replayed_decisions(store: "Store", project: str, limit: int) -> list["DecisionRecord"]:
    """The latest decisions that rest on replays, newest first."""
    return store.decisions.find("project = ? AND trials_with != '[]'", project, order="created DESC", limit=limit)


def last_replayed_decision(store: "Store", candidate: str) -> "DecisionRecord | None":
    """The latest decision about a candidate that rests on replays."""
    found = store.decisions.find("candidate = ? AND trials_with != '[]'", candidate, order="rowid DESC", limit=1)
    return next(iter(found), None)


def project_at(database: "Database", root: str) -> str | None:
    """The id of the project that was recorded in this folder."""
    project: str | None = database.value("SELECT id FROM projects WHERE root = ?", root)
    return project
