"""Keeping a project within its retention time and its disk cap."""

import time

from seasoned.base.spool import read_events
from seasoned.store.backup import UNDO_FOLDER
from seasoned.store.erasing import finish_scrubbing
from seasoned.store.retention import case_snapshots, episode_snapshots, expire
from seasoned.store.scope import Scope
from seasoned.workspace.disk import remove
from seasoned.workspace.snapshots import Snapshots

TIDIED_FACT = "tidied"
DAY_SECONDS = 86400
UNDO_DAYS = 30  # how long a restore can be undone
UNSTUDIED = "state = 'open' OR id IN (SELECT subject FROM jobs WHERE kind != 'reflect')"


def tidy(scope: Scope) -> None:
    """The caller holds the worker lock. The work is done at most once a day."""
    store, project = scope.store, scope.project
    finish_scrubbing(store)
    if 0 <= time.time() - store.fact(project.id, TIDIED_FACT, 0) < DAY_SECONDS:
        return
    expire(scope)
    needed = case_snapshots(store, project.id) | set(episode_snapshots(store, project, UNSTUDIED))
    needed |= {event["snapshot"] for event in read_events(store.home) if event["snapshot"]}
    Snapshots(project).collect(needed, episode_snapshots(store, project), scope.settings.storage.snapshot_mb * 2**20)
    for path in store.home.glob(f"{UNDO_FOLDER}/*"):
        if path.stat().st_mtime < time.time() - UNDO_DAYS * DAY_SECONDS:
            remove(path)
    store.set_fact(project.id, TIDIED_FACT, time.time())
