"""The conversations that `scan` compares, stored as threads of moments.

A source is what threads were read from: a transcript file, or the episodes of one conversation.
"""

import json
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from seasoned.store.database import Database


class ThreadHeader(NamedTuple):
    session: str
    own_id: str  # a subagent's id, or else the session's
    forked_from: str
    opening: str  # identifies the first prompt, which a fork copies
    started: float
    length: int


class StoredThread(NamedTuple):
    id: int
    source: str
    header: ThreadHeader


class RecordedThread(NamedTuple):
    id: str  # the session, or the episode if it has no session
    episodes: list[str]
    steps: int
    root: str


def source_stamps(database: Database, project: str, prefix: str = "") -> dict[str, str]:
    """The stamp that each source had when it was read, for the sources whose name starts with `prefix`."""
    sql = "SELECT source, stamp FROM sources WHERE project = ? AND instr(source, ?) = 1"
    return dict(database.execute(sql, project, prefix))


def save_source(
    database: Database, project: str, source: str, stamp: str, path: str, threads: Iterable[tuple[ThreadHeader, object]]
) -> None:
    """Replace a source's threads. Each comes with its moments, which must be redacted already."""
    with database.transaction():
        remove_source(database, project, source)
        database.execute("INSERT INTO sources VALUES (?, ?, ?, ?, ?)", project, source, stamp, path, time.time())
        for header, moments in threads:
            database.execute(
                "INSERT INTO threads VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(project, source, *header, json.dumps(moments, separators=(",", ":"))),
            )


def remove_source(database: Database, project: str, source: str) -> None:
    database.execute("DELETE FROM sources WHERE project = ? AND source = ?", project, source)


def thread_ids(database: Database, project: str) -> list[tuple[int, str]]:
    """Each thread's id and source. A thread that is read again gets a new id."""
    return database.execute("SELECT id, source FROM threads WHERE project = ?", project).fetchall()


def longest_threads(database: Database, project: str) -> list[StoredThread]:
    """The longest stored copy of each thread, oldest first."""
    rows = database.execute(
        "SELECT id, source, session, own_id, forked_from, opening, started, max(length) FROM threads "
        "WHERE project = ? GROUP BY own_id ORDER BY started, length",
        project,
    )
    return [StoredThread(row[0], row[1], ThreadHeader._make(row[2:])) for row in rows]


def thread_moments(database: Database, thread: int) -> list[list[Any]]:
    return list(json.loads(database.value("SELECT moments FROM threads WHERE id = ?", thread)))


def recorded_threads(database: Database, project: str) -> list[RecordedThread]:
    """The project's episodes grouped by conversation."""
    rows = database.execute(
        "SELECT iif(session = '', episodes.id, session) AS thread, json_group_array(episodes.id), "
        "sum((SELECT count(*) FROM steps WHERE episode = episodes.id)), min(root) FROM episodes WHERE project = ? "
        "GROUP BY thread",
        project,
    )
    return [RecordedThread(thread, json.loads(episodes), steps, root) for thread, episodes, steps, root in rows]


def recorded_sessions(database: Database, project: str) -> list[str]:
    """The conversations that the project's episodes belong to."""
    rows = database.execute("SELECT DISTINCT session FROM episodes WHERE project = ? AND session != ''", project)
    return list(dict.fromkeys(session.partition("/")[0] for (session,) in rows))


def episodes_of(database: Database, project: str, sessions: list[str]) -> list[str]:
    """The ids of the episodes of these conversations, including their subagents'."""
    rows = database.execute("SELECT id, session FROM episodes WHERE project = ?", project)
    return [episode for episode, session in rows if session.partition("/")[0] in sessions]


def episode_at(database: Database, project: str, conversation: str, moment: float) -> str | None:
    """The id of the conversation's episode that has a step at this time."""
    episode: str | None = database.value(
        "SELECT episode FROM steps WHERE time = ?3 AND episode IN "
        "(SELECT id FROM episodes WHERE project = ?1 AND (session = ?2 OR id = ?2))",
        *(project, conversation, moment),
    )
    return episode


def transcript_paths(database: Database, project: str, conversations: list[str]) -> list[str]:
    """The scanned files that hold these conversations, in their order."""
    sql = "SELECT DISTINCT path FROM sources JOIN threads USING (project, source) WHERE project = ? AND own_id = ?"
    return [path for each in conversations for (path,) in database.execute(sql, project, each).fetchall() if path]
