"""The record of a project's conversations: its steps, and the threads and transcripts that they came from.

A step belongs to an episode, to a thread that a transcript tells of, or to both. With neither, it is deleted.
A thread is one agent's part of a conversation, and a source is a transcript as it was when last read.
"""

import json
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from seasoned.memory.store.database import Database
from seasoned.memory.store.records import StepKind

Span = tuple[float, float]
CLOCKS_DIFFER_SECONDS = 15 * 60  # a transcript dates a call by its start, and a hook by its end
HEADER = "session, own_id, forked_from, opening, started, length, host, root"
CONTENT = "kind, time, tool, input, output, failed, unsandboxed, cwd, findings"
# A long output is read only if a moment needs it.
READ = CONTENT.replace("output", "iif(failed OR findings IS NOT '[]', output, '')") + ", steps.id, thread, episode"


class StepRow(NamedTuple):
    """A step as the history reads it. Its texts are redacted already."""

    kind: StepKind
    time: float
    tool: str
    input: str
    output: str
    failed: bool
    unsandboxed: bool
    cwd: str
    findings: str | None  # as JSON
    id: int = 0
    thread: int | None = None
    episode: str | None = None
    root: str = ""
    taken_back: bool = False


class ThreadHeader(NamedTuple):
    session: str
    own_id: str  # a subagent's id, or else the session's
    forked_from: str
    opening: str  # identifies the first prompt, which a fork copies
    started: float
    length: int
    host: str
    root: str


class Telling(NamedTuple):
    """What one transcript tells of a thread: a row of `threads`. Steps that only hooks saw have none."""

    id: int
    source: str
    header: ThreadHeader
    covers: Span
    rewound: list[Span]


def source_stamps(database: Database, project: str) -> dict[str, str]:
    """The stamp that each source had when it was read."""
    return dict(database.execute("SELECT source, stamp FROM sources WHERE project = ?", project))


def save_source(database: Database, project: str, source: str, stamp: str, path: str) -> None:
    sql = "INSERT INTO sources VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET stamp = ?3, path = ?4, taken = ?5"
    database.execute(sql, project, source, stamp, path, time.time())


def tellings(database: Database, project: str, **columns: str) -> list[Telling]:
    """Those of the project whose columns have these values."""
    where = "".join(f" AND {column} = ?" for column in columns)
    sql = f"SELECT id, source, covers, rewound, {HEADER} FROM threads WHERE project = ?{where} ORDER BY id"
    return [
        Telling(key, source, ThreadHeader(*header), tuple(json.loads(covers)), list(map(tuple, json.loads(rewound))))
        for key, source, covers, rewound, *header in database.execute(sql, project, *columns.values())
    ]


def save_telling(database: Database, project: str, telling: Telling) -> int:
    """Returns its id, which is new if it had none."""
    columns = f"project, source, covers, rewound, {HEADER}"
    values = (project, telling.source, json.dumps(telling.covers), json.dumps(telling.rewound), *telling.header)
    marks = ", ".join(f"?{number}" for number in range(2, len(values) + 2))
    sql = f"INSERT INTO threads (id, {columns}) VALUES (?1, {marks}) ON CONFLICT DO UPDATE SET ({columns}) = ({marks})"
    return int(database.value(f"{sql} RETURNING id", telling.id or None, *values))


def thread_steps(database: Database, project: str, header: ThreadHeader) -> list[StepRow]:
    """What transcripts tell of a thread, and the other steps of its episodes, without the orders to a subagent."""
    rows = database.execute(
        f"SELECT {READ}, root, taken_back FROM threads JOIN steps ON thread = threads.id "
        "WHERE project = ?1 AND own_id = ?2 UNION ALL "
        f"SELECT {READ}, root, taken_back FROM episodes JOIN steps ON episode = episodes.id WHERE episodes.id IN "
        "(SELECT id FROM episodes WHERE project = ?1 AND session IN (?2, ?3 || '/' || ?2) "
        "UNION SELECT id FROM episodes WHERE id = ?2 AND session = '') "
        "AND thread IS NULL AND NOT (instr(session, '/') AND kind IN ('prompt', 'correction'))",
        *(project, header.own_id, header.session),
    )
    return sorted(map(StepRow._make, rows), key=lambda step: (step.time, step.id))


def save_told_step(database: Database, step: StepRow, thread: int) -> int:
    """Store a transcript's excerpt of a step, and return its id. An episode's step stays whole."""
    if step.episode:
        sql = "UPDATE steps SET thread = ?, findings = ?, taken_back = 0 WHERE id = ?"
        database.execute(sql, thread, step.findings, step.id)
        return step.id
    sql = f"REPLACE INTO steps (id, thread, {CONTENT}) VALUES (?, ?{', ?' * 9})"
    return database.execute(sql, step.id or None, thread, *step[:9]).lastrowid or 0


def replace_excerpt(database: Database, excerpt: StepRow, step: int, keep_findings: bool) -> None:
    """Put an episode's step in the place of its excerpt."""
    sql = "UPDATE steps SET thread = ?, time = ?, findings = iif(?, ?, findings) WHERE id = ?"
    database.execute(sql, excerpt.thread, excerpt.time, keep_findings, excerpt.findings, step)
    database.execute("DELETE FROM steps WHERE id = ?", excerpt.id)


def update_steps(database: Database, column: str, values: Iterable[tuple[Any, int]]) -> None:
    """Set one column. Each value comes with its step's id."""
    with database.transaction():
        database.connection.executemany(f"UPDATE steps SET {column} = ? WHERE id = ?", values)


def unexamined_steps(database: Database, project: str, limit: int) -> list[StepRow]:
    sql = (
        f"SELECT {READ}, root, taken_back FROM steps INDEXED BY unexamined_steps "
        "CROSS JOIN episodes ON episode = episodes.id WHERE findings IS NULL AND project = ? LIMIT ?"
    )
    return list(map(StepRow._make, database.execute(sql, project, limit)))


def advanced_sessions(database: Database, project: str) -> dict[str, bool]:
    """The conversations that have a step which is not examined yet, each with whether hooks recorded it."""
    sql = (
        "SELECT session, max(source = 'hook') FROM episodes WHERE +project = ? AND session != '' "
        "AND id IN (SELECT episode FROM steps WHERE findings IS NULL) GROUP BY session"
    )
    return dict(database.execute(sql, project))


def record_state(database: Database, project: str) -> tuple[object, ...]:
    """Values that change whenever the project's record does."""
    sql = (
        "SELECT count(*), max(steps.id), (SELECT json_array(count(*), max(taken)) FROM sources "
        "WHERE project = ?1 AND path != '') FROM episodes JOIN steps ON episode = episodes.id WHERE project = ?1"
    )
    return tuple(database.execute(sql, project).fetchone())


def note_headless(database: Database, project: str, session: str, is_headless: bool) -> None:
    added, removed = "REPLACE INTO headless VALUES (?, ?)", "DELETE FROM headless WHERE project = ? AND session = ?"
    database.execute(added if is_headless else removed, project, session)


def headless_sessions(database: Database, project: str) -> set[str]:
    return {session for (session,) in database.execute("SELECT session FROM headless WHERE project = ?", project)}


def recorded_conversations(database: Database, project: str) -> list[tuple[str, float, str]]:
    """For the episodes of each conversation: its session or else the episode's id, its start and its host."""
    return database.execute(
        "SELECT iif(session = '', id, session) AS conversation, min(created), max(host) FROM episodes "
        "WHERE project = ? AND EXISTS (SELECT 1 FROM steps WHERE episode = episodes.id) GROUP BY conversation",
        project,
    ).fetchall()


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
