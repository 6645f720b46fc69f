"""`seasoned import`: has the importer read transcripts, and then cuts their steps into episodes, each step once."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import groupby, islice
from pathlib import Path

from seasoned.base.capture_enabled import is_excluded, is_switched_off
from seasoned.base.events import Event, sanitised
from seasoned.base.known_secrets import watch_secrets
from seasoned.base.paths import Project
from seasoned.base.text import fingerprint
from seasoned.history.episodes import IDLE_SECONDS, Conversation
from seasoned.history.importer import Importer
from seasoned.history.intake import take_in
from seasoned.history.transcript_projects import LeftOutError, Whereabouts
from seasoned.hosts.transcripts.saved import Saved, Transcript
from seasoned.memory.store import conversations
from seasoned.memory.store.projects import register_project
from seasoned.memory.store.store import Scope

BATCH = 400


@dataclass
class Imported:
    """What was newly read."""

    episodes: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    files: int = 0
    unreadable_records: int = 0
    projects: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # why, by file


def import_transcripts(scope: Scope, path: Path | None, on_progress: Callable[[int, int], None]) -> Imported:
    """Read a file, a folder, or with no path the hosts' own folders. Progress is in bytes."""
    saved = Saved(path)
    take_in(scope.store)  # so that what the hooks captured is known
    maker = _EpisodeMaker(scope, fallback=scope.project if path else None)
    saved.transcripts.sort(key=maker.is_unread)  # what forks share stays with the conversation that has it already
    saved.read_each(maker.read, on_progress)
    maker.result.skipped |= saved.skipped
    maker.result.unreadable_records = saved.unreadable_records
    return maker.result


class _EpisodeMaker:
    def __init__(self, scope: Scope, fallback: Project | None) -> None:
        self.store, self.result, self._importer = scope.store, Imported(), Importer(scope)
        self._fallback = fallback  # takes the conversations whose folder is gone
        self._roots: dict[str, str] = {}  # by project
        self._cut_short: str | None = None

    def is_unread(self, transcript: Transcript) -> bool:
        return not conversations.transcript_state(self.store, fingerprint(transcript.source))

    def read(self, transcript: Transcript) -> None:
        """A changed file is read again from its start, and the events that are known already are passed over."""
        store, name = self.store, fingerprint(transcript.source)
        known = conversations.transcript_state(store, name)
        if known and known.stamp == transcript.stamp:
            return
        self._cut_short, last = known.cut_short if known else None, None
        episodes_before = store.episodes.count_having()
        try:
            events = self._events(transcript)
            rows = self._importer.read(
                transcript, events if known and known.stamp else self._checked(events, bool(known))
            )
            events = self._new_events(transcript, rows)
            while batch := list(islice(events, BATCH)):
                with store.transaction():
                    last = self._write(batch)
        except LeftOutError as why:
            self.result.skipped[str(transcript.path)] = str(why)
            return
        self.result.files += last is not None
        with store.transaction():
            if last:
                self._finish(Conversation(store, last.session, last.project, "import"))
            conversations.save_transcript(store, name, conversations.TranscriptState(transcript.stamp, self._cut_short))
        self.result.episodes += max(0, store.episodes.count_having() - episodes_before)

    def _checked(self, events: Iterator[Event], is_doubtful: bool) -> Iterator[Event]:
        """Passes the events on, and corrects the notes of what was imported by the episodes that there are."""
        spans = cache(lambda session: conversations.imported_spans(self.store, session))
        present, missing = [], []
        for event in events:
            if any(since <= event["time"] <= until for since, until in spans(_session_of(event))):
                present.append((event["key"], bool(event.get("unanswered"))))
            elif is_doubtful and not event.get("copied") and event["time"] not in self._step_times:
                missing.append(event["key"])  # no other fork has it either
            yield event
        conversations.correct_imported_events(self.store, present, missing)

    @cached_property
    def _step_times(self) -> set[float]:
        return conversations.imported_times(self.store)

    def _events(self, transcript: Transcript) -> Iterator[Event]:
        return self._importer.sorter.events(transcript, self._choose, keyed=True)

    def _new_events(self, transcript: Transcript, rows: dict[str, int]) -> Iterator[Event]:
        """A second pass, for the whole texts. It redacts outside the write lock. Rewound calls did run, and stay."""
        read = transcript.reader
        for event in self._events(transcript):
            is_taken_back = read and not event["tool"] and read.is_rewound(event["record"])
            if not is_taken_back and self._is_new(event):
                place: Event = {"session": _session_of(event), "root": self._roots[event["project"]]}
                yield sanitised(event) | place | {"row": rows.get(event["key"], 0)}

    def _choose(self, found: Whereabouts, session: str) -> Project:
        if conversations.is_hooked(self.store, session):
            raise LeftOutError("hooks captured it")
        if not (project := found.project or self._fallback):
            raise LeftOutError("its folder is gone (to add it to this project, import it by its path)")
        if is_switched_off(project) or is_excluded(found.folder, project.root, self._importer.sorter.excludes):
            raise LeftOutError("capture is off for its folder")
        if self._roots.get(project.id) != project.root:
            self._roots[project.id] = project.root
            project.note_location()
            watch_secrets(project)
            register_project(self.store, project.id, project.root)
        return project

    def _is_new(self, event: Event) -> bool:
        """A call that was read before its result was written is new once more, when the result is there."""
        unanswered = conversations.was_unanswered(self.store, event["key"])
        event["completes"] = bool(unanswered)
        return unanswered is None or (bool(unanswered) and not event.get("unanswered"))

    def _write(self, batch: list[Event]) -> Conversation:
        for (session, project), events in groupby(batch, lambda event: (event["session"], event["project"])):
            conversation = Conversation(self.store, session, project, "import")
            if conversation.episode and conversation.episode.id == self._cut_short:
                conversation.episode.state, self._cut_short = "open", None
            for event in filter(self._is_new, events):
                self._take(conversation, event)
            conversation.save()
        return conversation

    def _take(self, conversation: Conversation, event: Event) -> None:
        conversations.note_imported_event(self.store, event["key"], bool(event.get("unanswered")))
        if event.get("counted") and not event["completes"]:
            self.result.tool_calls += 1
        self.result.tool_errors += bool(event["failed"])
        if event["root"] not in self.result.projects:
            self.result.projects.append(event["root"])
        is_earlier = conversation.episode and event["time"] < conversation.episode.created - IDLE_SECONDS
        if is_earlier and not (event.get("unanswered") or event["completes"]):
            conversation.save()
            conversation.episode = None  # it is of an earlier task that went missing
        if not event.get("wrapper"):  # a script whose inner calls are steps of their own
            conversation.take(event)

    def _finish(self, conversation: Conversation) -> None:
        """The last episode stays open if the conversation may still be going on."""
        episode = conversation.episode
        if episode and episode.state == "open":
            self._cut_short = episode.id
            if time.time() - episode.updated > IDLE_SECONDS:
                conversation.close()
                conversation.save()


def _session_of(event: Event) -> str:
    return "/".join(filter(None, (event["session"], event["within"])))
