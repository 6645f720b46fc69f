"""Queries behind the dashboard's pages, the commands that list things, and tab completion.

This module does not import pydantic, because `seasoned status` and tab completion load it.
"""

import json
import sqlite3
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from seasoned.base.paths import EVERYWHERE

if TYPE_CHECKING:
    from seasoned.memory.store.database import Database

# The episodes that count in a pass rate. The agent's word is no verdict. Tests that ran while the agent only answered
# a question say nothing about its work, unless they failed on a task for which it reported an outcome.
_VERIFIED = "basis != 'claimed' AND (edited IS NOT 0 OR verdict = 'failed' AND outcome NOT NULL)"
# An episode's verdict as a pass rate counts it.
_RESULT = f"iif({_VERIFIED}, verdict, 'unknown')"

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


def review_reason(database: "Database", episode: str) -> str:
    """Why the reviewing model gave the episode its verdict. Empty if no model reviewed it."""
    return str(database.value("SELECT reason FROM reviews WHERE id = ?", episode) or "")


def recent_use(database: "Database", project: str, limit: int) -> Iterator[tuple[list[str], list[str], str, int]]:
    """The latest episodes, grouped: the names shown, the names loaded, the verified verdict, and how many episodes."""
    latest = f"SELECT shown, loaded, {_RESULT} AS result FROM episodes WHERE project = ? ORDER BY created DESC LIMIT ?"
    sql = f"SELECT shown, loaded, result, count(*) FROM ({latest}) GROUP BY 1, 2, 3"
    for shown, loaded, result, episodes in database.execute(sql, project, limit):
        yield json.loads(shown), json.loads(loaded), result, episodes


def uses_memory(given_in_full: bool) -> str:
    """The condition that an episode used the memory named by parameter ?2: it loaded it, or was shown all of it."""
    columns = ("loaded", "shown") if given_in_full else ("loaded",)
    return "(" + " OR ".join(f"?2 IN (SELECT value FROM json_each({column}))" for column in columns) + ")"


def episodes_using(
    database: "Database", project: str, name: str, given_in_full: bool, among_latest: int
) -> dict[str, str]:
    """The id and verified verdict of each episode that used a memory, newest first."""
    latest = f"SELECT id, shown, loaded, {_RESULT} AS result FROM episodes WHERE project = ?1 ORDER BY created DESC"
    sql = f"SELECT id, result FROM ({latest} LIMIT ?3) WHERE {uses_memory(given_in_full)}"
    return dict(database.execute(sql, project, name, among_latest))


def rollbacks_of(database: "Database", release: str) -> list[str]:
    """The ids of the release that undid this one, of the release that undid that one, and so on."""
    chain = []
    while release := database.value("SELECT id FROM releases WHERE undoes = ?", release):
        chain.append(release)
    return chain


def rolled_back_by(database: "Database", release: str) -> str | None:
    """The id of the rollback that keeps a release out of effect. None if the release is in effect, or was restored."""
    chain = rollbacks_of(database, release)
    return chain[-1] if len(chain) % 2 else None


def release_of(database: "Database", candidate: str) -> str | None:
    """The id of the release that put a candidate into use."""
    release: str | None = database.value("SELECT id FROM releases WHERE candidate = ?", candidate)
    return release


def episode_briefs(database: "Database", episodes: list[str]) -> list[dict[str, Any]]:
    """The `id`, `task`, `verdict` and `basis` of each of these episodes that is still stored."""
    sql = "SELECT id, task, verdict, basis FROM episodes WHERE id = ?"
    return [row for episode in episodes for row in database.query(sql, episode)]


def trial_briefs(database: "Database", trials: list[str]) -> list[dict[str, Any]]:
    """The `id`, `passed`, `steps` and `case_id` of each trial, with its case's `task` if the case is still stored."""
    sql = "SELECT t.id, passed, steps, case_id, task FROM trials t LEFT JOIN cases c ON c.id = case_id WHERE t.id = ?"
    return [row for trial in trials for row in database.query(sql, trial)]
