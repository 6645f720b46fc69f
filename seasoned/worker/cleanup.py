"""Removes what is past its retention time, or over the disk cap."""

import time
from pathlib import Path

from seasoned.base.durations import DAY
from seasoned.base.paths import PAUSED, Project
from seasoned.base.spool import read_events
from seasoned.checks.sandbox.files import remove
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.memory.store.backup import UNDO_FOLDER
from seasoned.memory.store.forget import finish_scrubbing
from seasoned.memory.store.projects import GONE_FACT, project_in
from seasoned.memory.store.retention import (
    case_snapshots,
    episode_snapshots,
    expire,
    expire_deleted_project,
    shrink,
    trusted_time,
    unstudied_snapshots,
)
from seasoned.memory.store.store import Scope

TIDIED_FACT = "tidied"
UNDO_DAYS = 30  # how long a restore can be undone


def tidy(scope: Scope) -> None:
    """Remove what has expired, at most once a day. The caller holds the worker lock."""
    store, project = scope.store, scope.project
    finish_scrubbing(store)
    now, is_gone = trusted_time(store), not project_in(project.root, project.id)
    gone_since = store.fact(project.id, GONE_FACT)
    if is_gone != bool(gone_since):
        store.set_fact(project.id, GONE_FACT, gone_since := time.time() if is_gone else None)
    if 0 <= time.time() - store.fact(project.id, TIDIED_FACT, 0) < DAY:
        return
    expired = expire(scope, now)
    if gone_since and now - gone_since > scope.settings.storage.retention_days * DAY:
        remove_state(project)
        expire_deleted_project(store, project.id)
    else:
        _collect_snapshots(scope, is_gone, force=bool(expired))
    shrink(store)
    for path in store.home.glob(f"{UNDO_FOLDER}/*"):
        if path.stat().st_mtime < now - UNDO_DAYS * DAY:
            remove(path)
    store.set_fact(project.id, TIDIED_FACT, time.time())


def _collect_snapshots(scope: Scope, is_gone: bool, force: bool) -> None:
    store, project = scope.store, scope.project
    if is_gone:  # these caches only speed up the next snapshot and the next check
        remove(Path(project.in_state("snapshots", "indexes")))
        remove(Path(project.in_state("checkouts")))
    needed = case_snapshots(store, project.id) | set(unstudied_snapshots(store, project))
    needed |= {event["snapshot"] for event in read_events(store.home) if event["snapshot"]}
    cap_bytes = scope.settings.storage.snapshot_mb * 2**20
    Snapshots(project).collect(needed, episode_snapshots(store, project), cap_bytes, force=force)


def remove_state(project: Project) -> None:
    for path in Path(project.in_state()).glob("*"):
        if path.name != PAUSED:  # removing data must not switch recording back on
            remove(path)
