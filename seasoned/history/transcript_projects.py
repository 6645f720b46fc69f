"""Decides which project a saved conversation belongs to, and which of its events may be kept there."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from seasoned.base.capture_enabled import excludes, is_excluded
from seasoned.base.events import Event, place, touches_excluded
from seasoned.base.paths import (
    Project,
    find_project,
    former_occupant,
    is_inside,
    is_too_wide,
    locations,
    vacated_locations,
)
from seasoned.base.text import digest, fingerprint, well_formed
from seasoned.base.windows_paths import is_windows
from seasoned.history.removed_worktrees import RemovedWorktrees
from seasoned.hosts.transcripts.reader import Clues, Reader
from seasoned.hosts.transcripts.saved import Transcript
from seasoned.memory.store.forget import forgotten_spans
from seasoned.memory.store.projects import present_checkout
from seasoned.memory.store.step_rows import Span
from seasoned.memory.store.store import Scope


class Whereabouts(NamedTuple):
    folder: str
    root: str  # where the conversation's paths start from
    project: Project | None  # None if the folder is gone, and nothing proves whose it was
    may_be_ours: bool = False


class LeftOutError(Exception):
    """Raised by whoever chooses a conversation's project, to stop reading it."""


class ProjectSorter:
    def __init__(self, scope: Scope) -> None:
        self._scope, self.excludes, self._vacated = scope, excludes(), vacated_locations()
        self._removed = RemovedWorktrees(scope)
        self._project_at = cache(find_project)

    def events(
        self,
        transcript: Transcript,
        choose: Callable[[Whereabouts, str], Project],
        keyed: bool = False,
    ) -> Iterator[Event]:
        """The events that may be kept, with relative paths. `choose` gets a conversation's whereabouts and its id."""
        chosen: dict[tuple[str, str, str], tuple[Project, str, list[Span]]] = {}
        for event in transcript.events():
            assert transcript.reader
            folder, session, within = key = event["opened"], event["session"], event["within"]
            if key not in chosen:
                found = self._whereabouts(folder, event["time"], transcript.reader.clues)
                project = choose(found, session)
                is_shut_out = any(is_excluded(each, project.root, self.excludes) for each in (found.root, found.folder))
                spans = self._forgotten(project, {session, f"{session}/{within}", event["thread"]}, transcript.reader)
                chosen[key] = project, found.root, [(0, float("inf"))] if is_shut_out else spans
            project, root, barred = chosen[key]
            if barred and any(since <= event["time"] <= until for since, until in barred):
                continue
            if keyed:
                event["key"] = _key(event)
            event["folder"] = event["folder"] or root
            place(event, root)
            # A folder that is gone may have become this project, so a pattern counts from either root.
            if not (self.excludes and any(touches_excluded(event, top, self.excludes) for top in {root, project.root})):
                event["project"], event["root"] = project.id, well_formed(root)
                yield event

    def _forgotten(self, project: Project, names: set[str], reader: Reader) -> list[Span]:
        spans = {span for name in names for span in forgotten_spans(self._scope.store, project.id, name)}
        if not reader.is_timed and spans.difference(forgotten_spans(self._scope.store, project.id, "")):
            return [(0, float("inf"))]  # nothing tells its new part from the part that was forgotten
        return list(spans)

    def _whereabouts(self, folder: str, began: float, clues: Clues) -> Whereabouts:
        ours = self._scope.project
        folder = folder or self._folder_with_hash(clues.folder_hash)
        if not os.path.isabs(folder):  # unknown, or another system's
            return Whereabouts(folder, (clues.checkout or folder) if is_windows(folder) else ours.root, None)
        if former := former_occupant(folder, began, self._vacated):
            return Whereabouts(folder, former.root, present_checkout(former.id, former.root))
        around, exists = self._project_at(folder), os.path.isdir(folder)
        if exists and (around.git_dir or not (clues.commit or clues.remote or clues.branch)):
            return Whereabouts(folder, around.root, around)
        # Removing a worktree may leave its folder behind, with ignored files in it.
        root, held = clues.checkout or self._removed.checkout_of(folder) or folder, self._removed.held(folder, clues)
        if held == "yes" or (is_under(folder, ours.root) and not around.git_dir and not exists):
            return Whereabouts(folder, root, ours)
        if exists or (around.git_dir and is_under(folder, around.root)):
            return Whereabouts(folder, root, around)
        return Whereabouts(folder, root, None, may_be_ours=held == "guess")

    def _folder_with_hash(self, wanted: str) -> str:
        ours = self._scope.project
        roots = [ours.root, *(each.root for each in locations().all())] if wanted else []
        return next((root for root in roots if digest(root, 64) == wanted), "")


def is_under(folder: str, root: str) -> bool:
    return not is_too_wide(root) and is_inside(folder, root)


def _key(event: Event) -> str:
    """Where the host gives it an origin, an event shares its key with its copies in forks."""
    what = (event["kind"], event["tool"], event["input"])
    subagent = "" if event["within"] == event["session"] else event["within"]
    return fingerprint(*([event["origin"]] if event["origin"] else [event["session"], subagent, event["id"]]), *what)
