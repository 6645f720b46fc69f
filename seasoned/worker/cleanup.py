"""Removes a project's data: what is past its retention time or disk cap, and what a person asks to forget.

Forgetting removes the files before the rows, so an interrupted attempt can be repeated. Its caller holds the worker
lock, because a running job could otherwise write the data back.
"""

import time
from collections.abc import Sequence
from pathlib import Path

from seasoned.base.durations import DAY
from seasoned.base.editor_window import WINDOW_FILE
from seasoned.base.paths import CONVERSATIONS, HELD, PAUSED, TURN_LOG, Project, in_home, locations, vacated_locations
from seasoned.base.spool import read_event, read_events, spooled_files
from seasoned.checks.sandbox.files import remove
from seasoned.checks.sandbox.scratch import remove_abandoned
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.memory.store.backup import UNDO_FOLDER
from seasoned.memory.store.forget import Lineage, erase_conversation, erase_episodes, erase_project, finish_scrubbing
from seasoned.memory.store.projects import GONE_FACT, project_in
from seasoned.memory.store.records import Episode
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
from seasoned.worker.crashes import CRASH_LOG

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
        _remove_state(project)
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


def forget_episodes(scope: Scope, episodes: list[Episode], lineage: Lineage, conversations: Sequence[str] = ()) -> None:
    """Erase episodes and scanned conversations. A snapshot stays if another episode or case shares it."""
    store, project, ids = scope.store, scope.project, [episode.id for episode in episodes]
    others = episode_snapshots(store, project, without=ids)
    remove(Path(project.in_state("snapshots", "indexes")))  # a cache, which would keep the last tree alive
    _remove_leftovers()
    # A cap of nothing forces a collection, and clears every cached checkout.
    Snapshots(project).collect({*others, *case_snapshots(store, project.id, ids)}, [], cap_bytes=0, grace=0)
    with store.transaction():
        erase_episodes(store, episodes, lineage)
        for conversation in conversations:
            erase_conversation(store, project.id, conversation)


def forget_project(scope: Scope, lineage: Lineage) -> None:
    for file in spooled_files(scope.store.home):
        if (event := read_event(file)) is None or event["project"] == scope.project.id:
            remove(Path(file))
    _remove_leftovers()
    _remove_state(scope.project)
    erase_project(scope.store, scope.project, lineage)
    for location in vacated_locations():
        if location.id == scope.project.id:
            locations().remove(location)


def _remove_state(project: Project) -> None:
    for path in Path(project.in_state()).glob("*"):
        if path.name != PAUSED:  # removing data must not switch recording back on
            remove(path)


def _remove_leftovers() -> None:
    """Remove the logs, caches and scratch copies that may hold text from any project."""
    remove_abandoned()
    for name in (CRASH_LOG, UNDO_FOLDER):
        remove(Path(in_home(name)))
    for pattern in (f"*/{HELD}", f"*/{TURN_LOG}", WINDOW_FILE):
        for path in Path(in_home(CONVERSATIONS)).glob(pattern):
            remove(path)
