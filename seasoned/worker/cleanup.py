"""Removes a project's data: what is past its retention time or disk cap, and what a person asks to forget.

Forgetting takes the files first, so that a killed attempt can simply be repeated. Its caller holds the worker lock,
or a job that is under way could write the words back.
"""

import time
from pathlib import Path

from seasoned.base.paths import CONVERSATIONS, PAUSED, in_home
from seasoned.base.spool import read_event, read_events, spooled_files
from seasoned.store.backup import UNDO_FOLDER
from seasoned.store.forget import Lineage, erase_episodes, erase_project, finish_scrubbing
from seasoned.store.records import Episode
from seasoned.store.retention import case_snapshots, episode_snapshots, expire, unstudied_snapshots
from seasoned.store.store import Scope
from seasoned.worker.crashes import CRASH_LOG
from seasoned.workspace.files import remove
from seasoned.workspace.scratch import remove_abandoned
from seasoned.workspace.snapshots import Snapshots

TIDIED_FACT = "tidied"
DAY_SECONDS = 86400
UNDO_DAYS = 30  # how long a restore can be undone

HINTS_FILE = "hints.json"  # an earlier version kept a word of the latest prompt in it


def tidy(scope: Scope) -> None:
    """The caller holds the worker lock. The work is done at most once a day."""
    store, project = scope.store, scope.project
    finish_scrubbing(store)
    if 0 <= time.time() - store.fact(project.id, TIDIED_FACT, 0) < DAY_SECONDS:
        return
    expire(scope)
    needed = case_snapshots(store, project.id) | set(unstudied_snapshots(store, project))
    needed |= {event["snapshot"] for event in read_events(store.home) if event["snapshot"]}
    Snapshots(project).collect(needed, episode_snapshots(store, project), scope.settings.storage.snapshot_mb * 2**20)
    for path in store.home.glob(f"{UNDO_FOLDER}/*"):
        if path.stat().st_mtime < time.time() - UNDO_DAYS * DAY_SECONDS:
            remove(path)
    store.set_fact(project.id, TIDIED_FACT, time.time())


def forget_episodes(scope: Scope, episodes: list[Episode], lineage: Lineage) -> None:
    """A snapshot that another episode or case shares stays, as part of that one."""
    store, project, ids = scope.store, scope.project, [episode.id for episode in episodes]
    others = episode_snapshots(store, project, without=ids)
    remove(Path(project.in_state("snapshots", "indexes")))  # a cache, which would keep the last tree alive
    _remove_leftovers()
    # A cap of nothing forces a collection, and clears every cached checkout.
    Snapshots(project).collect({*others, *case_snapshots(store, project.id, ids)}, [], cap_bytes=0, grace=0)
    erase_episodes(store, episodes, lineage)


def forget_project(scope: Scope, lineage: Lineage) -> None:
    for file in spooled_files(scope.store.home):
        if (event := read_event(file)) is None or event["project"] == scope.project.id:
            remove(Path(file))
    _remove_leftovers()
    for path in Path(scope.project.in_state()).glob("*"):
        if path.name != PAUSED:  # forgetting must not switch recording back on
            remove(path)
    erase_project(scope.store, scope.project, lineage)


def _remove_leftovers() -> None:
    """Copies that may hold any project's words."""
    remove_abandoned()
    for name in (CRASH_LOG, UNDO_FOLDER):
        remove(Path(in_home(name)))
    for hints in Path(in_home(CONVERSATIONS)).glob(f"*/{HINTS_FILE}"):
        remove(hints)
