"""Reads opencode's database as if each session had been exported.

It is opened read-only. It also holds credentials, so only the four tables of conversations are ever asked.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from seasoned.base.text import fingerprint
from seasoned.base.tool_calls import as_object
from seasoned.hosts.transcripts.reader import TranscriptRecord, UnreadableError

WAIT_SECONDS = 2
UNKNOWN = "it is not a database of any known version of opencode"
SESSIONS = """
    SELECT session.*, project.worktree,
        (SELECT count(*) || ' ' || total(time_updated) FROM message WHERE session_id = session.id) AS messages,
        (SELECT count(*) FROM part WHERE session_id = session.id) AS parts
    FROM session LEFT JOIN project ON project.id = project_id ORDER BY session.time_created
"""
MESSAGES = """
    SELECT message.id, message.data, part.id, part.data FROM message LEFT JOIN part ON message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


class Session(NamedTuple):
    info: TranscriptRecord
    stamp: str  # changes whenever the conversation does


def sessions(path: Path) -> list[Session]:
    with _opened(path) as database:
        database.row_factory = sqlite3.Row
        rows = [dict(row) for row in database.execute(SESSIONS)]
        return [Session(_info(row), fingerprint(*row.values())) for row in rows]


def records(path: Path, session: Session) -> Iterator[TranscriptRecord]:
    yield {"info": session.info, "messages": []}
    with _opened(path) as database:
        for (name, info), rows in groupby(database.execute(MESSAGES, [session.info["id"]]), lambda row: row[:2]):
            parts = [as_object(data) | {"id": part} for _, _, part, data in rows if part]
            yield {"info": as_object(info) | {"id": name}, "parts": parts}


def _info(row: TranscriptRecord) -> TranscriptRecord:
    return {
        "id": row["id"],
        "projectID": row["project_id"],
        "parentID": row["parent_id"],
        "directory": row["directory"],
        "worktree": row["worktree"],
        "time": {"created": row["time_created"]},
        **{field: json.loads(row.get(field) or "null") for field in ("revert", "permission")},
    }


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    # To read beside a writer, SQLite needs a file of its own in the folder. In a read-only one there is no writer.
    mode = "mode=ro" if os.access(path.parent, os.W_OK) or os.path.exists(f"{path}-wal") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, timeout=WAIT_SECONDS)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            yield database
    except (sqlite3.Error, KeyError, ValueError) as error:
        if "locked" in str(error):
            raise UnreadableError(path, "the database is locked; close opencode, and try again") from error
        if isinstance(error, sqlite3.Error) and "no such" not in str(error):
            raise UnreadableError(path, f"the database cannot be read ({error})") from error
        raise UnreadableError(path, f"{UNKNOWN} ({error}); upgrade Seasoned, or use `opencode export`") from error
