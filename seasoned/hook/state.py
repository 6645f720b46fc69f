"""What a hook can know: the database, read-only, and what earlier hooks of the conversation noted."""

import json
import os
import sqlite3

from seasoned.base.events import Event, Json
from seasoned.base.files import SeenSet, write_whole
from seasoned.base.paths import CONVERSATIONS, DATABASE, TURN_LOG, Project, in_home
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
    from seasoned.recall.written_triggers import add_conversions

    add_conversions(connection)
    has_due = any(column[1] == "due" for column in connection.execute("PRAGMA table_info(memories)"))
    added = 'triggers_from("trigger", due)' if has_due else "0 AS quiet, triggers_from(\"trigger\", '[]')"
    connection.execute(f"CREATE TEMP VIEW memories AS SELECT *, {added} AS triggers FROM main.memories")


def seen_by_agent(event: Event, project: Project) -> SeenSet:
    """What this agent or subagent has been told since its context was last new."""
    return SeenSet(in_home(CONVERSATIONS, fingerprint(project.id, event["session"], event["agent"])))


def portable_line(line: str, cwd: str, project: Project) -> str:
    """The line with the checkout's path made relative, since a memory holds in any checkout."""
    return line.replace(project.root, os.path.relpath(project.root, os.path.join(project.root, cwd)))


class TurnLog:
    """What has happened in a conversation since its turn began. Each entry has a kind under "is", and a "time".

    Hooks run side by side, so an entry is one appended line. Calls are dropped when the turn ends.
    """

    def __init__(self, session: str, project: Project) -> None:
        self._path = in_home(CONVERSATIONS, fingerprint(session), TURN_LOG, project.id)

    def entries(self, *kinds: str) -> list[Json]:
        """The entries of these kinds, or all, oldest first."""
        if not os.path.isfile(self._path):
            return []
        found = []
        with open(self._path, "rb") as file:
            for line in file:
                try:
                    found.append(json.loads(line))
                except ValueError:
                    continue  # half a line, from a full disk
        return [entry for entry in found if not kinds or entry["is"] in kinds]

    def add(self, kind: str, time: float, **fields: Json) -> None:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        with open(self._path, "ab", buffering=0) as file:
            file.write(json.dumps({"is": kind, "time": time, **fields}).encode() + b"\n")

    def keep_only(self, *kinds: str) -> None:
        """Keep the latest entry of each of these kinds."""
        if os.path.exists(self._path):
            latest = {entry["is"]: entry for entry in self.entries(*kinds)}
            write_whole(self._path, "".join(json.dumps(entry) + "\n" for entry in latest.values()))
