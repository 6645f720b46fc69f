"""Erases what a person asks to forget: episodes, conversations or a whole project.

The files go before the rows, so an interrupted attempt can be repeated. The caller holds the worker lock, because a
running job could otherwise write the data back.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seasoned.base.editor_window import WINDOW_FILE
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import CONVERSATIONS, HELD, TURN_LOG, in_home, locations, vacated_locations
from seasoned.base.spool import read_event, spooled_files
from seasoned.checks.sandbox.files import remove
from seasoned.checks.sandbox.scratch import remove_abandoned
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.history.intake import take_in
from seasoned.history.threads import conversations_named, copies_in_forks
from seasoned.memory.export import export_folders
from seasoned.memory.portable import FORGOTTEN_EXPORTS_FACT, own_exports
from seasoned.memory.store.backup import UNDO_FOLDER
from seasoned.memory.store.forget import (
    erase_conversation,
    erase_episodes,
    erase_period,
    erase_project,
    finish_scrubbing,
    trace,
)
from seasoned.memory.store.records import Episode
from seasoned.memory.store.reports import episode_ids
from seasoned.memory.store.retention import case_snapshots, episode_snapshots
from seasoned.memory.store.step_rows import episodes_of
from seasoned.memory.store.store import Scope
from seasoned.worker.cleanup import remove_state
from seasoned.worker.crashes import CRASH_LOG


class Erasure:
    """What goes with the episodes and conversations that `ids` name, or with the whole project if it is None."""

    def __init__(self, scope: Scope, ids: Sequence[str] | None, keep_memories: bool) -> None:
        store, project = scope.store, scope.project.id
        take_in(store)  # otherwise the rest of an episode would arrive after it was erased
        self._scope, self._is_whole = scope, ids is None
        self.episodes, self.conversations = _named(scope, ids or ())
        whole = project if self._is_whole else None
        self._ids = episode_ids(store, whole) if whole else [each.id for each in self.episodes]
        self._lineage = trace(store, self._ids, not keep_memories, whole, self.conversations)

    def summary(self) -> dict[str, Any]:
        store, project, lineage, is_whole = self._scope.store, self._scope.project.id, self._lineage, self._is_whole
        places = [(memory.project, memory.name) for memory in store.memories.having(order="name")]
        touched = [place for place in places if place in lineage.memories or (is_whole and place[0] == project)]
        return {
            "episodes": len(self._ids),
            "cases": store.cases.count_having(project=project) if is_whole else len(lineage.cases),
            "candidates": store.candidates.count_having(project=project) if is_whole else len(lineage.candidates),
            "memories_erased": [place[1] for place in touched if not lineage.memories.get(place)],
            "memories_reverted": [place[1] for place in touched if lineage.memories.get(place)],
            **({"conversations": self.conversations} if self.conversations else {}),
        }

    def carry_out(self) -> bool:
        """False if a copy stays in the database's log, because another program is reading it."""
        _remove_leftovers()
        scope = self._scope
        exported = {each.name for each in export_folders(Path(scope.project.root))}
        hashes = sorted({each for name in exported for each in own_exports(scope, name)})
        if self._is_whole:
            self._erase_the_project()
        else:
            self._erase_the_named()
        if hashes:  # or an export that stays in the checkout would be served as a teammate's
            scope.store.set_fact(scope.project.id, FORGOTTEN_EXPORTS_FACT, hashes)
        return finish_scrubbing(scope.store)

    def _erase_the_named(self) -> None:
        """A snapshot stays if another episode or case shares it."""
        store, project = self._scope.store, self._scope.project
        others = {*episode_snapshots(store, project, without=self._ids), *case_snapshots(store, project.id, self._ids)}
        remove(Path(project.in_state("snapshots", "indexes")))  # a cache, which would keep the last tree alive
        # A cap of nothing forces a collection, and clears every cached checkout.
        Snapshots(project).collect(others, [], cap_bytes=0, grace=0)
        copies = [copy for episode in self.episodes for copy in copies_in_forks(self._scope, episode)]
        with store.transaction():
            erase_episodes(store, self.episodes, self._lineage)
            for thread, period in copies:
                erase_period(store, project.id, thread, period)
            for conversation in self.conversations:
                erase_conversation(store, project.id, conversation)

    def _erase_the_project(self) -> None:
        store, project = self._scope.store, self._scope.project
        for file in spooled_files(store.home):
            if (event := read_event(file)) is None or event["project"] == project.id:
                remove(Path(file))
        remove_state(project)
        erase_project(store, project, self._lineage)
        for location in vacated_locations():
            if location.id == project.id:
                locations().remove(location)


def _named(scope: Scope, ids: Sequence[str]) -> tuple[list[Episode], list[str]]:
    """The episodes and the conversations that some ids mean. A conversation includes its forks and its episodes."""
    store, project = scope.store, scope.project.id
    episodes, conversations = [], []
    for word in ids:
        as_episodes = store.episodes.starting_with(project, word.lower(), limit=2) if word else []
        # An episode that has no conversation is listed as one, under its own id.
        as_conversations = [each for each in conversations_named(scope, word) if not store.episodes.get(each[0])]
        if len(as_episodes) + len(as_conversations) != 1:
            problem = "More than one" if as_episodes or as_conversations else "None"
            raise SeasonedError(
                f"{problem} of this project's episodes and conversations has the id {word[:40]!r}. "
                "`seasoned episodes` and `seasoned scan --json` list them."
            )
        episodes += as_episodes
        conversations += [session for sessions in as_conversations for session in sessions]
    episodes += filter(None, map(store.episodes.get, episodes_of(store, project, conversations)))
    return list({each.id: each for each in episodes}.values()), list(dict.fromkeys(conversations))


def _remove_leftovers() -> None:
    """Remove the logs, caches and scratch copies that may hold text from any project."""
    remove_abandoned()
    for name in (CRASH_LOG, UNDO_FOLDER):
        remove(Path(in_home(name)))
    for pattern in (f"*/{HELD}", f"*/{TURN_LOG}", WINDOW_FILE):
        for path in Path(in_home(CONVERSATIONS)).glob(pattern):
            remove(path)
