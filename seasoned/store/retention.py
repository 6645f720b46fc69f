"""What is old enough to go, and which snapshots are still of use."""

import json
import time
from collections.abc import Collection

from seasoned.base.paths import Project
from seasoned.base.snapshot import settled
from seasoned.store.database import Database
from seasoned.store.store import Scope

UNDECIDED = "state NOT IN ('released', 'rejected')"


def expire(scope: Scope) -> int:
    """Delete the episodes past `storage.retention_days` that nothing needs, and trials that no decision cites."""
    store, project = scope.store, scope.project.id
    oldest = time.time() - scope.settings.storage.retention_days * 86400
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
        store.trials.delete(
            "project = ? AND created < ? AND id NOT IN (SELECT value FROM decisions, json_each(trials_with) "
            "UNION SELECT value FROM decisions, json_each(trials_without))",
            *(project, oldest),
        )
    return expired


def case_snapshots(database: Database, project: str, without: Collection[str] = ()) -> set[str]:
    """Those of active cases, and of tips that have yet to be proven, leaving out what came from some episodes."""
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
