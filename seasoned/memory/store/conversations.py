"""Capture's progress: each conversation's current episode, and the transcripts and events that were already read."""

import json
from typing import NamedTuple

from seasoned.memory.store.database import Database


class ConversationState(NamedTuple):
    episode: str | None
    briefed: list[str]  # the names of the memories in its briefing


class TranscriptState(NamedTuple):
    stamp: str  # changes whenever the file does
    cut_short: str | None  # the episode that was still going on at the file's end


def conversation_state(database: Database, session: str, project: str) -> ConversationState:
    sql = "SELECT episode, briefed FROM conversations WHERE session = ? AND project = ?"
    row = database.execute(sql, session, project).fetchone()
    return ConversationState(row[0], json.loads(row[1])) if row else ConversationState(None, [])


def save_conversation(database: Database, session: str, project: str, state: ConversationState, hooked: bool) -> None:
    """`hooked` says that hooks recorded steps of the conversation. Once set, it stays set."""
    database.execute(
        "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4, ?5) "
        "ON CONFLICT DO UPDATE SET episode = ?3, briefed = ?4, hooked = hooked OR ?5",
        *(session, project, state.episode, json.dumps(state.briefed), hooked),
    )


def is_hooked(database: Database, session: str) -> bool:
    return bool(database.value("SELECT 1 FROM conversations WHERE session = ? AND hooked", session))


def transcript_state(database: Database, name: str) -> TranscriptState | None:
    row = database.execute("SELECT stamp, cut_short FROM transcripts WHERE path = ?", name).fetchone()
    return TranscriptState(*row) if row else None


def save_transcript(database: Database, name: str, state: TranscriptState) -> None:
    database.execute("REPLACE INTO transcripts VALUES (?, ?, ?)", name, *state)


def note_spooled_event(database: Database, key: str, expires: float) -> bool:
    """Remember a hook's event until `expires`. False if the event was known already."""
    return bool(database.execute("INSERT OR IGNORE INTO taken_events VALUES (?, ?, 0)", key, expires).rowcount)


def note_imported_event(database: Database, key: str, unanswered: bool) -> None:
    database.execute("REPLACE INTO taken_events VALUES (?, NULL, ?)", key, unanswered)


def was_unanswered(database: Database, key: str) -> bool | None:
    """Whether the event was a call without a result when it was imported. None if it was never imported."""
    unanswered = database.value("SELECT unanswered FROM taken_events WHERE key = ?", key)
    return None if unanswered is None else bool(unanswered)


def correct_imported_events(database: Database, present: list[tuple[str, bool]], missing: list[str]) -> None:
    """Note the keys of events that episodes hold, each with whether it is unanswered, and drop those of others."""
    if present or missing:
        with database.transaction():
            database.connection.executemany("INSERT OR IGNORE INTO taken_events VALUES (?, NULL, ?)", present)
            database.connection.executemany("DELETE FROM taken_events WHERE key = ?", zip(missing))


def imported_spans(database: Database, session: str) -> list[tuple[float, float]]:
    sql = "SELECT created, updated FROM episodes WHERE session = ? AND source = 'import'"
    return database.execute(sql, session).fetchall()


def imported_times(database: Database) -> set[float]:
    """The time of every imported step."""
    sql = "SELECT time FROM steps WHERE episode IN (SELECT id FROM episodes WHERE source = 'import')"
    return {time for (time,) in database.execute(sql)}


def delete_expired_events(database: Database, now: float) -> None:
    database.execute("DELETE FROM taken_events WHERE expires < ?", now)
