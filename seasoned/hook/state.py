"""What a hook can know: the database, read-only, and what earlier hooks of the conversation noted."""

import os
import sqlite3

from seasoned.base.events import Event
from seasoned.base.files import SeenSet
from seasoned.base.paths import CONVERSATIONS, DATABASE, Project, in_home
from seasoned.base.text import fingerprint

BUSY_SECONDS = 0.3


def open_database() -> sqlite3.Connection | None:
    """None if nothing has been stored yet."""
    if not os.path.exists(path := in_home(DATABASE)):
        return None
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    connection = sqlite3.connect(f"file:{escaped}?mode=ro", uri=True, timeout=BUSY_SECONDS)
    try:
        connection.execute("SELECT triggers FROM memories LIMIT 0")
    except sqlite3.OperationalError as error:
        if "no such column" not in str(error):
            raise
        _read_as_migrated(connection)
    return connection


def _read_as_migrated(connection: sqlite3.Connection) -> None:
    """A hook never writes, so the first conversation after an upgrade reads its memories through a view."""
    from seasoned.memory.recall.written_triggers import add_conversions

    add_conversions(connection)
    has_due = any(column[1] == "due" for column in connection.execute("PRAGMA table_info(memories)"))
    added = 'triggers_from("trigger", due)' if has_due else "0 AS quiet, triggers_from(\"trigger\", '[]')"
    connection.execute(f"CREATE TEMP VIEW memories AS SELECT *, {added} AS triggers FROM main.memories")


def seen_by_agent(event: Event, project: Project) -> SeenSet:
    """What this agent or subagent has been told since its context was last new."""
    return SeenSet(in_home(CONVERSATIONS, fingerprint(project.id, event["session"], event["agent"])))


def refusals_in_turn(session: str) -> SeenSet:
    """The calls that were refused since the turn began. These marks are made even while nothing is recorded."""
    return SeenSet(in_home(CONVERSATIONS, fingerprint(session), "refusals"))
