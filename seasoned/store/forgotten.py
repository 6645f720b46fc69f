"""Remembering that something was forgotten: the hosts' transcripts still hold it, and must not bring it back."""

import time

from seasoned.base.marks import fingerprint
from seasoned.store.database import Database
from seasoned.store.records.episodes import Episode

# An episode that only our tools saw began before their first call, and ended after their last.
SECONDS_BEFORE, SECONDS_AFTER = 30 * 60, 2 * 60


def is_forgotten(database: Database, project: str, session: str, moment: float) -> bool:
    sql = "SELECT 1 FROM forgotten WHERE project = ? AND conversation IN ('', ?) AND ? BETWEEN since AND until"
    return bool(database.value(sql, project, fingerprint(session), moment))


def forgotten_spans(database: Database, project: str, session: str) -> list[tuple[float, float]]:
    sql = "SELECT since, until FROM forgotten WHERE project = ? AND conversation IN ('', ?)"
    return database.execute(sql, project, fingerprint(session)).fetchall()


def mark_episode(database: Database, episode: Episode) -> None:
    """A transcript may cut its episodes elsewhere than the hooks did, so all of the conversation so far is marked."""
    if episode.session:
        _mark(database, episode.project, fingerprint(episode.session), 0, max(time.time(), episode.updated))
    else:
        until = min(episode.updated + SECONDS_AFTER, time.time())
        _mark(database, episode.project, "", episode.created - SECONDS_BEFORE, until)


def mark_project(database: Database, project: str) -> None:
    database.execute("DELETE FROM forgotten WHERE project = ?", project)
    _mark(database, project, "", 0, time.time())


def _mark(database: Database, project: str, conversation: str, since: float, until: float) -> None:
    database.execute("REPLACE INTO forgotten VALUES (?, ?, ?, ?)", project, conversation, since, until)
