"""Forgetting episodes or a project: the files first, so that a killed attempt can simply be repeated.

The caller holds the worker lock, or a job that is under way could write the words back.
"""

import json
from pathlib import Path

from seasoned.base.paths import CONVERSATIONS, PAUSED, in_home
from seasoned.base.spool import read_event, spooled_files
from seasoned.store.backup import UNDO_FOLDER
from seasoned.store.erasing import erase_episodes, erase_project
from seasoned.store.lineage import Lineage
from seasoned.store.records.episodes import Episode
from seasoned.store.retention import case_snapshots, episode_snapshots
from seasoned.store.scope import Scope
from seasoned.worker.crashes import CRASH_LOG
from seasoned.workspace.disk import remove
from seasoned.workspace.scratch import remove_abandoned
from seasoned.workspace.snapshots import Snapshots

HINTS_FILE = "hints.json"  # an earlier version kept a word of the latest prompt in it


def forget_episodes(scope: Scope, episodes: list[Episode], lineage: Lineage) -> None:
    """A snapshot that another episode or case shares stays, as part of that one."""
    store, project, ids = scope.store, scope.project, [episode.id for episode in episodes]
    others = episode_snapshots(store, project, "id NOT IN (SELECT value FROM json_each(?))", json.dumps(ids))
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
