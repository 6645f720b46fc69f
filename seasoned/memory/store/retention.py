"""Deletes the rows that are past their retention time, and lists the snapshots that are still needed."""

import json
import time
from collections.abc import Collection

from seasoned.base.durations import DAY
from seasoned.base.paths import EVERYWHERE, Project
from seasoned.base.snapshot import settled
from seasoned.memory.store.database import Database
from seasoned.memory.store.store import Scope, Store

UNDECIDED = "state NOT IN ('released', 'rejected')"
CLOCK_FACT = "clock"
TRUSTED_STEP = 7 * DAY  # a larger jump of the clock is believed once the clock has run on for this long
LONGEST_CONFIRMATION = 90 * DAY  # a later reading is a second jump, and confirms nothing
WORTH_SHRINKING = 0.1  # the share of the file that must be unused


def trusted_time(store: Store) -> float:
    """The time by which ages are measured. It lags behind a clock that has jumped ahead, which may be wrong."""
    now, clock = time.time(), store.fact(EVERYWHERE, CLOCK_FACT) or {}
    trusted, jumped_to = clock.get("trusted") or _last_known_time(store), clock.get("jumped_to")
    since_jump = now - jumped_to if jumped_to else -1
    if now < trusted - TRUSTED_STEP:
        # What was stored by a clock that is behind must not look old once the clock is put right.
        for table, column in (("episodes", "taken_in"), ("sources", "taken")):
            store.execute(f"UPDATE {table} SET {column} = ? WHERE abs({column} - ?) < ?", trusted, now, TRUSTED_STEP)
    elif now <= trusted + TRUSTED_STEP or TRUSTED_STEP <= since_jump <= LONGEST_CONFIRMATION:
        trusted, jumped_to = now, None
    elif not 0 <= since_jump < TRUSTED_STEP:
        jumped_to = now
    store.set_fact(EVERYWHERE, CLOCK_FACT, {"trusted": trusted, "jumped_to": jumped_to})
    return min(now, float(trusted))


def _last_known_time(database: Database) -> float:
    """Before the clock was first noted: the latest clean-up, or else the making of the database."""
    tidied = database.value("SELECT max(json_extract(value, '$.value')) FROM facts WHERE key = 'tidied'")
    return float(tidied or database.value("SELECT strftime('%s', min(applied_at)) FROM _sqlite_migrations"))


def shrink(database: Database) -> None:
    """Give the space of deleted rows back to the disk. SQLite would only keep it for later rows."""
    if database.value("PRAGMA freelist_count") > WORTH_SHRINKING * database.value("PRAGMA page_count"):
        database.execute("VACUUM")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def expire_deleted_project(store: Store, project: str) -> None:
    """Delete a project's work. Its memories, releases and decisions are small, and stay for a later clone."""
    with store.transaction():
        for table in ("trials", "probes", "cases", "jobs", "episodes", "sources", "conversations", "tried_commits"):
            store.execute(f"DELETE FROM {table} WHERE project = ?", project)
        store.candidates.delete(f"project = ? AND {UNDECIDED}", project)


def expire(scope: Scope, now: float) -> int:
    """Delete the episodes past `storage.retention_days` that nothing needs, and trials that no decision cites."""
    store, project = scope.store, scope.project.id
    oldest = now - scope.settings.storage.retention_days * DAY
    with store.transaction():
        expired = store.episodes.delete(
            "project = ?1 AND max(updated, taken_in) < ?2 AND state = 'closed' AND id NOT IN ("
            "SELECT episode FROM cases WHERE episode NOT NULL AND state = 'active' "
            "UNION SELECT value FROM memories, json_each(sources) "
            f"UNION SELECT value FROM candidates, json_each(episodes) WHERE {UNDECIDED} "
            'OR candidates.id IN (SELECT candidate FROM releases WHERE id IN (SELECT "release" FROM memories)))',
            *(project, oldest),
        )
        # The source's row stays, so that a transcript that its host has kept is not read again.
        aged = "SELECT source FROM sources WHERE project = ?1 AND taken < ?2 AND path != ''"
        store.execute(f"DELETE FROM threads WHERE project = ?1 AND source IN ({aged})", project, oldest)
        store.execute("DELETE FROM jobs WHERE project = ? AND subject NOT IN (SELECT id FROM episodes)", project)
        store.execute("UPDATE firings SET subject = '' WHERE project = ? AND created < ?", project, oldest)
        in_use = "subject IN (SELECT name FROM memories WHERE evidence = 'probed')"
        store.probes.delete(f"project = ? AND created < ? AND NOT {in_use}", project, oldest)
        current = f"SELECT json_extract(memory, '$.name') FROM candidates WHERE memory NOT NULL AND {UNDECIDED}"
        store.citations.delete(
            f"project = ? AND created < ? AND lesson NOT IN (SELECT name FROM memories UNION {current})",
            project,
            oldest,
        )
        store.trials.delete(
            "project = ? AND created < ? AND id NOT IN (SELECT value FROM decisions, json_each(trials_with) "
            "UNION SELECT value FROM decisions, json_each(trials_without))",
            *(project, oldest),
        )
    return expired


def case_snapshots(database: Database, project: str, without: Collection[str] = ()) -> set[str]:
    """The snapshots of active cases and unproven tips, leaving out those made from the episodes in `without`."""
    rows = database.execute(
        "WITH gone AS (SELECT value FROM json_each(?2)), kept AS (SELECT * FROM cases WHERE project = ?1 "
        "AND state = 'active' AND coalesce(episode, '') NOT IN gone) "
        'SELECT start FROM kept UNION SELECT "end" FROM kept UNION '
        f"SELECT value FROM candidates, json_each(rerun, '$.snapshots') WHERE project = ?1 AND {UNDECIDED} "
        "AND NOT EXISTS (SELECT 1 FROM json_each(episodes) WHERE value IN gone)",
        *(project, json.dumps(list(without))),
    )
    return {tree for (tree,) in rows if tree}


def episode_snapshots(database: Database, project: Project, without: Collection[str] = ()) -> list[str]:
    """The snapshots of the project's episodes, newest first, leaving out the episodes in `without`."""
    return _snapshots(database, project, "id NOT IN (SELECT value FROM json_each(?))", json.dumps(list(without)))


def unstudied_snapshots(database: Database, project: Project) -> list[str]:
    """The snapshots of the episodes that may still become a case or prove a tip."""
    return _snapshots(database, project, "state = 'open' OR id IN (SELECT subject FROM jobs WHERE kind != 'reflect')")


def _snapshots(database: Database, project: Project, where: str, *values: object) -> list[str]:
    rows = database.execute(
        f"WITH chosen AS (SELECT * FROM episodes WHERE project = ? AND ({where})) "
        "SELECT start_snapshot, updated FROM chosen UNION SELECT end_snapshot, updated FROM chosen "
        "UNION SELECT snapshot, updated FROM chosen JOIN steps ON episode = chosen.id "
        "UNION SELECT json_extract(value, '$.snapshot'), updated FROM chosen, json_each(checks) ORDER BY 2 DESC",
        *(project.id, *values),
    ).fetchall()
    trees = (settled(project, reference) for reference in dict.fromkeys(reference for reference, _ in rows))
    return list(dict.fromkeys(filter(None, trees)))
