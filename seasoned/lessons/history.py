"""Reads a project's transcripts and episodes into threads of moments, once each, and loads them for the finders."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from seasoned.base.capture_enabled import excludes, is_excluded
from seasoned.base.errors import SeasonedError
from seasoned.base.events import Event, new_event, place, touches_excluded
from seasoned.base.injected import without_injected
from seasoned.base.locations import Location
from seasoned.base.paths import Project, find_project, former_occupant, locations, vacated_locations
from seasoned.base.text import fingerprint
from seasoned.capture.transcripts import NotATranscriptError, Transcript, default_files, files_at
from seasoned.lessons.moments import FORMAT, Moment, Thread, moment_of
from seasoned.store import history
from seasoned.store.forget import forgotten_spans
from seasoned.store.history import StoredThread, ThreadHeader
from seasoned.store.records import Step
from seasoned.store.store import Scope

EPISODES = "episodes "  # starts the name of a source that is a conversation's episodes, and no file


@dataclass
class NewlyRead:
    """What was newly read."""

    files: int = 0
    unreadable_records: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # why, by file


@dataclass
class _Draft:
    session: str
    own_id: str  # a subagent's, where it has one
    forked_from: str
    opening: str = ""  # the host's id of the first prompt, which a fork copies
    moments: list[Moment] = field(default_factory=list)

    def header(self) -> ThreadHeader:
        started, length = self.moments[0].time, sum(each.kind != "reply" for each in self.moments)
        return ThreadHeader(self.session, self.own_id, self.forked_from, self.opening, started, length)


def read_transcripts(scope: Scope, path: Path | None, on_progress: Callable[[int, int], None]) -> NewlyRead:
    """Read what is new at a path, or in the hosts' own folders what belongs to this project. Progress is in bytes."""
    files = {file: file.stat() for file in (files_at(path) if path else default_files()) if file.is_file()}
    known = history.source_stamps(scope.store, scope.project.id)
    reading, recognised, done = NewlyRead(), 0, 0
    total, patterns = sum(status.st_size for status in files.values()), excludes()
    vacated = vacated_locations()
    # Marks the files of other projects. They are looked at again once this project has moved or gained a checkout.
    other = f"other {fingerprint(sorted(each.path for each in locations().all() if each.id == scope.project.id))}"
    for file, status in files.items():
        source, stamp = os.path.realpath(file), fingerprint(FORMAT, status.st_size, status.st_mtime_ns, patterns)
        # A file that was another project's may still be given by its path.
        if known.get(fingerprint(source)) in ((stamp,) if path else (stamp, f"{other} {stamp}")):
            recognised += 1
        else:
            transcript = Transcript(file, lambda read, done=done: on_progress(done + read, total))  # type: ignore[misc]
            try:
                drafts = _drafts_of(_own_events(scope, transcript, vacated, any_folder=bool(path)))
            except (NotATranscriptError, OSError) as error:
                if file == path:
                    raise
                if isinstance(error, OSError) or file.suffix.lower() == ".jsonl":
                    reading.skipped[str(file)] = getattr(error, "strerror", None) or "it is not a transcript"
            else:
                _save(scope, fingerprint(source), f"{other} {stamp}" if drafts is None else stamp, drafts or [], source)
                recognised, reading.files = recognised + 1, reading.files + bool(drafts)
                reading.unreadable_records += transcript.unreadable
        done += status.st_size
    if path and files and not recognised:
        raise SeasonedError(f"{path} holds no transcript (.jsonl) of Claude Code, Codex or Gemini CLI.")
    return reading


def read_episodes(scope: Scope) -> None:
    """Read the conversations whose episodes have changed, live and imported alike."""
    store, project = scope.store, scope.project.id
    known = history.source_stamps(store, project, EPISODES)
    for thread, episodes, steps, root in history.recorded_threads(store, project):
        stamp = fingerprint(FORMAT, sorted(episodes), steps)
        if known.pop(EPISODES + thread, None) != stamp:
            session, _, agent = thread.partition("/")
            events = (new_event("step", agent=agent, **dict(step)) for each in episodes for step in store.steps(each))
            moments = [moment for event in events if (moment := moment_of(event, root))]
            draft = _Draft(session, thread, "", moments=sorted(moments, key=lambda each: each.time))
            _save(scope, EPISODES + thread, stamp, [draft])
    for source in known:
        history.remove_source(store, project, source)


def history_stamp(scope: Scope) -> str:
    """A hash that changes whenever the history does."""
    return fingerprint(history.thread_ids(scope.store, scope.project.id))


def load_threads(scope: Scope) -> list[Thread]:
    """All threads, oldest first. Moments that were both recorded and scanned, or that a fork copied, count once."""
    rows = history.longest_threads(scope.store, scope.project.id)
    conversation_of = _conversations(rows)
    seen: dict[str, set[tuple[object, ...]]] = defaultdict(set)
    threads = []
    for row in sorted(rows, key=lambda row: conversation_of[row.header.own_id] != row.header.own_id):
        conversation = conversation_of[row.header.own_id]
        stored = history.thread_moments(scope.store, row.id)
        moments = [_moment(each) for each in stored]
        copied = next((at for at, each in enumerate(moments) if _content(each) not in seen[conversation]), len(moments))
        seen[conversation].update(map(_content, moments))
        if moments[copied:]:
            threads.append(Thread(conversation, moments[copied:]))
    return sorted(threads, key=lambda thread: thread.moments[0].time)


def recorded_steps(scope: Scope, conversation: str, time: float) -> list[Step]:
    """The steps, with their outputs, of the episode or else the transcript that has one at this time."""
    store, project = scope.store, scope.project.id
    if episode := history.episode_at(store, project, conversation, time):
        return store.steps(episode)
    for path in filter(os.path.isfile, history.transcript_paths(store, project, [conversation])):
        with suppress(NotATranscriptError, OSError):
            transcript = Transcript(Path(path), lambda done: None)
            events = [event for event, _ in _own_events(scope, transcript, vacated_locations(), any_folder=True)]
            if found := next((each for each in events if each["time"] == time), None):
                return [_step(each) for each in events if each["within"] == found["within"] and each["kind"]]
    return []


def _step(event: Event) -> Step:
    given = event["input"] if isinstance(event["input"], str) else json.dumps(event["input"], ensure_ascii=False)
    return Step.from_event(
        {**event, "input": given, "failed": bool(event["failed"]), "output": without_injected(event["output"])}
    )


def conversations_named(scope: Scope, prefix: str) -> list[list[str]]:
    """The conversations with an id that starts with `prefix`, each as the ids of itself and its forks."""
    rows = history.longest_threads(scope.store, scope.project.id)
    conversation_of = _conversations(rows)
    members: dict[str, list[str]] = {}
    for row in rows:
        conversation = conversation_of[row.header.own_id]
        members.setdefault(conversation, [conversation]).extend((row.header.session, row.header.own_id))
    for session in set(history.recorded_sessions(scope.store, scope.project.id)).difference(*members.values()):
        members[session] = [session]
    groups = [list(dict.fromkeys(each.partition("/")[0] for each in ids)) for ids in members.values()]
    partly = [ids for ids in groups if prefix and any(each.lower().startswith(prefix.lower()) for each in ids)]
    return [ids for ids in partly if prefix in ids] or partly


def _moment(stored: list[Any]) -> Moment:
    """A thread whose transcript is gone keeps its earlier format, which lacks the last fields."""
    fields: list[Any] = [tuple(part) if type(part) is list else part for part in stored]
    return Moment(*fields)


def _content(moment: Moment) -> tuple[object, ...]:
    return moment.kind, moment.text, moment.failed


def _conversations(rows: list[StoredThread]) -> dict[str, str]:
    """For each thread, the id of the earliest conversation on record that it continues or belongs to."""
    present = {row.header.own_id for row in rows}
    first_with: dict[str, str] = {}
    parent = {}
    for row in rows:
        header, own = row.header, row.header.own_id
        # Subagents or forks of one conversation that is not on record are still one conversation.
        links = filter(None, (header.session, header.forked_from, header.opening, row.source))
        related = [link if link in present else first_with.setdefault(link, own) for link in links]
        parent[own] = next((each for each in related if each != own), own)

    def root(thread: str) -> str:
        for _ in rows:  # bounded, since damaged files may name each other
            if parent[thread] == thread:
                break
            thread = parent[thread]
        return thread.partition("/")[0]

    return {own: root(own) for own in present}


def _drafts_of(events: Iterator[tuple[Event, str | None]]) -> list[_Draft] | None:
    """Group a transcript's events into threads. None if the transcript is another project's."""
    drafts: dict[str, _Draft] = {}
    for event, root in events:
        if root is None:
            return None
        session, agent = event["session"], event["within"]
        own_id = event["thread"] if event["thread"] != session else "/".join(filter(None, (session, agent)))
        draft = drafts.get(own_id) or drafts.setdefault(own_id, _Draft(session, own_id, event["forked_from"]))
        if moment := moment_of(event, root):
            if not draft.moments and event["origin"]:
                draft.opening = fingerprint(event["origin"], moment.text)
            if moment.kind == "reply" and draft.moments and draft.moments[-1].kind == "reply":
                draft.moments.pop()  # the last one is what the user answers
            if moment.kind != "reply" or draft.moments:
                draft.moments.append(moment)
    return [draft for draft in drafts.values() if draft.moments]


def _own_events(
    scope: Scope, transcript: Transcript, vacated: list[Location], any_folder: bool
) -> Iterator[tuple[Event, str | None]]:
    """The events that may be kept, each with the root that its paths start from: None for another project's."""
    patterns, project = excludes(), scope.project
    spans = cache(lambda session: forgotten_spans(scope.store, project.id, session))
    roots: dict[str, str | None] = {}
    for event in transcript.events():
        if (folder := event["opened"]) not in roots:
            roots[folder] = _root(project, folder, former_occupant(folder, event["time"], vacated), any_folder)
        root = roots[folder]
        if root is None:
            yield event, None
        elif not event.get("wrapper") and not any(
            since <= event["time"] <= until for since, until in spans(event["session"])
        ):
            place(event, root)
            is_shut_out = patterns and (
                is_excluded(root, project.root, patterns)
                or any(touches_excluded(event, top, patterns) for top in {root, project.root})
            )
            if not is_shut_out:
                yield event, root


def _root(project: Project, folder: str, former: Location | None, any_folder: bool) -> str | None:
    """The root that a conversation's paths start from, or None if it took place in another project."""
    if former:
        return former.root if former.id == project.id or any_folder else None
    if os.path.isabs(folder) and os.path.isdir(folder):
        found = find_project(folder)
        is_ours = found.id == project.id or (
            not found.git_dir and not project.git_dir and _is_under(found.root, project.root)
        )
        return found.root if is_ours or any_folder else None
    # A worktree that has been removed usually lay inside the project.
    return os.path.abspath(folder) if any_folder or _is_under(folder, project.root) else None


def _is_under(folder: str, root: str) -> bool:
    return root != os.path.expanduser("~") and Path(folder).is_relative_to(root) and Path(root).parent != Path(root)


def _save(scope: Scope, source: str, stamp: str, drafts: list[_Draft], path: str = "") -> None:
    threads = [(draft.header(), draft.moments) for draft in drafts if draft.moments]
    history.save_source(scope.store, scope.project.id, source, stamp, path if drafts else "", threads)
