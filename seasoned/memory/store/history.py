"""The conversations that `scan` compares, stored as threads of moments.

A source is what threads were read from: a transcript file, or the episodes of one conversation.
"""

import json
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from seasoned.memory.store.database import Database

Span = tuple[float, float]
CLOCKS_DIFFER_SECONDS = 15 * 60  # a transcript dates a call by its start, and a hook by its end
HEADER = "session, own_id, forked_from, opening, started, length, host"


class ThreadHeader(NamedTuple):
    session: str
    own_id: str  # a subagent's id, or else the session's
    forked_from: str
    opening: str  # identifies the first prompt, which a fork copies
    started: float
    length: int
    host: str


class StoredThread(NamedTuple):
    source: str
    header: ThreadHeader


class StoredCopy(NamedTuple):
    """What one source tells of a thread."""

    moments: Sequence[Sequence[Any]]  # redacted already
    covers: Span | None  # the period that a transcript tells of; None for episodes
    rewound: list[Span]


class RecordedThread(NamedTuple):
    id: str  # the session, or the episode if it has no session
    episodes: list[str]
    steps: int
    root: str
    host: str
    is_hooked: bool


def source_stamps(database: Database, project: str, prefix: str = "") -> dict[str, str]:
    """The stamp that each source had when it was read, for the sources whose name starts with `prefix`."""
    sql = "SELECT source, stamp FROM sources WHERE project = ? AND instr(source, ?) = 1"
    return dict(database.execute(sql, project, prefix))


def save_source(
    database: Database,
    project: str,
    source: str,
    stamp: str,
    path: str,
    threads: Iterable[tuple[ThreadHeader, StoredCopy]],
) -> None:
    """Replace a source's threads."""
    sql = f"INSERT INTO threads (project, source, {HEADER}, moments, covers, rewound) VALUES (?{', ?' * 11})"
    with database.transaction():
        remove_source(database, project, source)
        database.execute("INSERT INTO sources VALUES (?, ?, ?, ?, ?)", project, source, stamp, path, time.time())
        for header, copy in threads:
            database.execute(sql, project, source, *header, *(json.dumps(part, separators=(",", ":")) for part in copy))


def remove_source(database: Database, project: str, source: str) -> None:
    database.execute("DELETE FROM sources WHERE project = ? AND source = ?", project, source)


def thread_ids(database: Database, project: str) -> list[tuple[int, str]]:
    """Each thread's id and source. A thread that is read again gets a new id."""
    return database.execute("SELECT id, source FROM threads WHERE project = ?", project).fetchall()


def thread_headers(database: Database, project: str) -> list[StoredThread]:
    """For each thread the header of a transcript's copy, or else of its episodes'. Oldest first."""
    rows = database.execute(
        f"SELECT source, {HEADER}, max(length + 1e9 * (covers != 'null')) FROM threads "
        "WHERE project = ? GROUP BY own_id ORDER BY started, length",
        project,
    )
    return [StoredThread(row[0], ThreadHeader._make(row[1:-1])) for row in rows]


def source_headers(database: Database, project: str, source: str) -> list[ThreadHeader]:
    rows = database.execute(f"SELECT {HEADER} FROM threads WHERE project = ? AND source = ?", project, source)
    return list(map(ThreadHeader._make, rows))


def thread_copies(database: Database, project: str, own_id: str) -> dict[str, StoredCopy]:
    """By source."""
    sql = "SELECT source, moments, covers, rewound FROM threads WHERE project = ? AND own_id = ? ORDER BY id"
    return {row[0]: StoredCopy(*map(json.loads, row[1:])) for row in database.execute(sql, project, own_id)}


def note_headless(database: Database, project: str, session: str, is_headless: bool) -> None:
    added, removed = "REPLACE INTO headless VALUES (?, ?)", "DELETE FROM headless WHERE project = ? AND session = ?"
    database.execute(added if is_headless else removed, project, session)


def headless_sessions(database: Database, project: str) -> set[str]:
    return {session for (session,) in database.execute("SELECT session FROM headless WHERE project = ?", project)}


def recorded_threads(database: Database, project: str) -> list[RecordedThread]:
    """The project's episodes grouped by conversation."""
    rows = database.execute(
        "SELECT iif(session = '', episodes.id, session) AS thread, json_group_array(episodes.id), "
        "sum((SELECT count(*) FROM steps WHERE episode = episodes.id)), min(root), max(host), max(source = 'hook') "
        "FROM episodes WHERE project = ? GROUP BY thread",
        project,
    )
    return [RecordedThread(thread, json.loads(episodes), *rest) for thread, episodes, *rest in rows]


def hooked_roots(database: Database, project: str) -> list[str]:
    """The checkouts in which hooks recorded the project's work."""
    rows = database.execute("SELECT DISTINCT root FROM episodes WHERE project = ? AND source = 'hook'", project)
    return [root for (root,) in rows]


def recorded_sessions(database: Database, project: str) -> list[str]:
    """The conversations that the project's episodes belong to."""
    rows = database.execute("SELECT DISTINCT session FROM episodes WHERE project = ? AND session != ''", project)
    return list(dict.fromkeys(session.partition("/")[0] for (session,) in rows))


def episodes_of(database: Database, project: str, sessions: list[str]) -> list[str]:
    """The ids of the episodes of these conversations, including their subagents'."""
    rows = database.execute("SELECT id, session FROM episodes WHERE project = ?", project)
    return [episode for episode, session in rows if session.partition("/")[0] in sessions]


def episode_at(database: Database, project: str, conversation: str, moment: float) -> str | None:
    """The id of the conversation's episode with the step nearest to this time, which may be by another clock."""
    row = database.execute(
        "SELECT episode, min(abs(time - ?3)) FROM steps WHERE abs(time - ?3) <= ?4 AND episode IN "
        "(SELECT id FROM episodes WHERE project = ?1 AND (session = ?2 OR id = ?2))",
        *(project, conversation, moment, CLOCKS_DIFFER_SECONDS),
    ).fetchone()
    episode: str | None = row[0]
    return episode
