"""The queries behind "Is it helping?". They use no records, because pydantic is slow to import."""

import json
from collections import defaultdict
from typing import Any, NamedTuple

from seasoned.base.paths import EVERYWHERE
from seasoned.memory.recall.trigger import STOPPING
from seasoned.memory.store.database import Database
from seasoned.memory.store.overview import VISIBLE

_STOPS = f"EXISTS (SELECT 1 FROM json_each(triggers) WHERE json_extract(value, '$.at') IN {STOPPING})"


class Sighting(NamedTuple):
    kind: str  # "said" or "failed"
    conversation: str
    time: float


class NameChange(NamedTuple):
    """What one release did with one name: +1 put it into use, -1 took it out, and 0 changed it in place."""

    release: str
    time: float
    name: str
    change: int
    is_reversed: bool  # the user has said the opposite of that lesson


def names_in_use(database: Database, project: str) -> set[str]:
    return {name for (name,) in database.execute(f"SELECT name {VISIBLE}", project, EVERYWHERE)}


def memories_to_count(database: Database, project: str, names: list[str]) -> list[dict[str, Any]]:
    """The named memories, and those that can stop the agent."""
    rows = database.query(
        f"SELECT name, kind, description, body, triggers, created, {_STOPS} AS has_trigger FROM (SELECT * {VISIBLE}) "
        "WHERE has_trigger OR name IN (SELECT value FROM json_each(?3))",
        *(project, EVERYWHERE, json.dumps(names)),
    )
    return [row | {"triggers": json.loads(row["triggers"])} for row in rows]


def sightings_by_lesson(database: Database, project: str) -> dict[str, list[Sighting]]:
    found = defaultdict(list)
    sql = "SELECT lesson, kind, conversation, time FROM citations WHERE project = ? AND kind IN ('said', 'failed')"
    for lesson, *sighting in database.execute(f"{sql} AND lesson != ''", project):
        found[lesson].append(Sighting(*sighting))
    return found


def procedures(database: Database) -> set[str]:
    """The names of the lessons that describe a kind of task. To ask for such a task again is to repeat no rule."""
    sql = "SELECT json_extract(memory, '$.name') FROM candidates WHERE found_as = 'procedure'"
    return {name for (name,) in database.execute(sql)}


def first_proposed(database: Database, project: str) -> dict[str, float]:
    sql = "SELECT json_extract(memory, '$.name'), min(created) FROM candidates WHERE project = ? GROUP BY 1"
    return dict(database.execute(sql, project))


def name_changes(database: Database, project: str) -> list[NameChange]:
    """The release line as this project saw it, oldest first. It includes what other projects shared."""
    seen = "coalesce(json_extract(value, '$.{}.project') IN (?1, ?2), 0)"
    after, before = seen.format("after"), seen.format("before")
    changes = f"""SELECT releases.id, created, sum({after} - {before}) AS change, releases.rowid AS position,
        coalesce(json_extract(value, '$.after.name'), json_extract(value, '$.before.name')) AS name
        FROM releases, json_each(changes) WHERE {after} OR {before} GROUP BY position, name"""
    opposed = "SELECT lesson FROM citations WHERE project = ?1 AND kind = 'opposed'"
    sql = f"SELECT id, created, name, change, name IN ({opposed}) FROM ({changes}) ORDER BY position"
    return list(map(NameChange._make, database.execute(sql, project, EVERYWHERE)))


def connected_conversations(database: Database, project: str, since: float) -> dict[str, tuple[float, float]]:
    """For each conversation that the hooks recorded at or after `since`, when its first and its last task began."""
    conversation = "iif(session = '', id, substr(session, 1, instr(session || '/', '/') - 1))"
    hooked = "FROM episodes WHERE project = ?1 AND source = 'hook'"
    sql = f"""SELECT {conversation} AS name, min(created), max(created) {hooked}
        AND name IN (SELECT {conversation} {hooked} AND updated >= ?2) GROUP BY 1"""
    return {conversation: (first, last) for conversation, first, last in database.execute(sql, project, since)}


def names_received(database: Database, project: str) -> set[str]:
    """The memories that an agent was shown, loaded, or was stopped by."""
    rows = database.execute(
        "SELECT shown, loaded FROM episodes WHERE project = ?1 "
        "UNION SELECT json_array(memory), '[]' FROM firings WHERE project = ?1",
        project,
    )
    return {name for row in rows for names in row for name in json.loads(names)}


def firing_outcomes(database: Database, project: str, names: list[str]) -> dict[str, int]:
    sql = "SELECT outcome, count(*) FROM firings WHERE project = ? AND memory IN (SELECT value FROM json_each(?))"
    return dict(database.execute(f"{sql} GROUP BY 1", project, json.dumps(names)))
