"""Finds the hosts' saved transcripts and imports them as episodes, each event once."""

import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from seasoned.base.capture_enabled import excludes, is_excluded, is_switched_off
from seasoned.base.errors import SeasonedError
from seasoned.base.events import Event, place, sanitised, touches_excluded
from seasoned.base.known_secrets import watch_secrets
from seasoned.base.paths import Project, find_project, former_occupant, vacated_locations
from seasoned.base.redact import BOM
from seasoned.base.text import fingerprint
from seasoned.capture.conversation import IDLE_SECONDS, Conversation
from seasoned.capture.intake import take_in
from seasoned.hosts.claude_code_transcript import ClaudeCodeReader
from seasoned.hosts.codex_transcript import CodexReader
from seasoned.hosts.gemini_cli_transcript import GeminiReader
from seasoned.hosts.transcript import Reader
from seasoned.store import conversations, episodes
from seasoned.store.forget import is_forgotten
from seasoned.store.projects import present_checkout, register_project
from seasoned.store.store import Scope

READERS: tuple[type[Reader], ...] = (GeminiReader, CodexReader, ClaudeCodeReader)
RECORD_CHARACTERS = 16 * 2**20  # a longer record is passed over, which bounds memory
PROGRESS_CHARACTERS = 2**16  # moving the progress bar for every record would slow a scan
RECOGNISED_WITHIN = 500  # records

BATCH = 400
READING = 2  # files that were read in an earlier way are read once more, so that their events are known in forks


class NotATranscriptError(SeasonedError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is not a transcript of Claude Code, Codex or Gemini CLI (JSON records, one a line, in UTF-8). "
            "Run `seasoned import` with no path to read them from where the hosts keep them."
        )


def default_files() -> list[Path]:
    return [file for reader in READERS for file in sorted(reader.saved_files())]


def files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise SeasonedError(f"{path} does not exist. Give a transcript, a folder of them, or no path at all.")
    if not path.is_dir():
        return [path]
    found = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    return sorted(file for file in found if file.suffix.lower() in (".jsonl", ".json") and file.is_file())


class Transcript:
    def __init__(self, path: Path, on_progress: Callable[[int], None]) -> None:
        self.path, self._on_progress = path, on_progress
        self.unreadable = 0  # records

    def events(self) -> Iterator[Event]:
        reader: Reader | None = None
        with open(self.path, encoding="utf-8-sig", errors="replace") as file:
            for number, record in enumerate(self._records(file)):
                reader = reader or next((kind(self.path) for kind in READERS if kind.recognises(record)), None)
                if reader:
                    try:
                        yield from reader.read(record)
                    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
                        self.unreadable += 1  # no format is a stable interface
                elif number > RECOGNISED_WITHIN:
                    break
        if reader:
            yield from reader.finish()
        elif self.path.stat().st_size:
            raise NotATranscriptError(self.path)

    def _records(self, file: TextIO) -> Iterator[dict[str, Any]]:
        """A record that cannot be read is counted, and comes out empty."""
        done, may_be_indented = 0, self.path.suffix.lower() == ".json"
        while line := file.readline(RECORD_CHARACTERS):
            if may_be_indented and line.strip() == "{":
                line += file.read(RECORD_CHARACTERS)  # older versions of Gemini CLI wrote one indented object
            done += len(line)
            if done // PROGRESS_CHARACTERS > (done - len(line)) // PROGRESS_CHARACTERS:
                self._on_progress(done)
            if line.isspace():
                continue
            may_be_indented = False
            try:
                record = json.loads(line.lstrip(BOM))  # files that were joined have one each
            except (ValueError, RecursionError):
                record = None
                while len(line) == RECORD_CHARACTERS and not line.endswith("\n"):
                    line = file.readline(RECORD_CHARACTERS)
            self.unreadable += not isinstance(record, dict)
            yield record if isinstance(record, dict) else {}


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
    files = files_at(path) if path else default_files()
    take_in(scope.store)  # so that what the hooks captured is known
    importer = Importer(scope, fallback=scope.project if path else None)
    files.sort(key=importer.is_unread)  # what forks share stays with the conversation that has it already
    sizes = [file.stat().st_size if file.exists() else 0 for file in files]
    done, total, recognised = 0, sum(sizes), 0

    def show(read: int) -> None:
        on_progress(done + read, total)

    for file, size in zip(files, sizes, strict=True):
        try:
            importer.read(Transcript(file, show))
            recognised += 1
        except (NotATranscriptError, OSError) as error:
            if file == path:
                raise
            if isinstance(error, OSError) or file.suffix.lower() == ".jsonl":
                why = error.strerror if isinstance(error, OSError) else None
                importer.result.skipped[str(file)] = why or "it is not a transcript"
        done += size
    if path and not recognised:
        raise SeasonedError(f"{path} holds no transcript (.jsonl) of Claude Code, Codex or Gemini CLI.")
    return importer.result


class RoutedEvent(NamedTuple):
    event: Event
    project: Project
    root: str  # where the event's paths start from


class Importer:
    def __init__(self, scope: Scope, fallback: Project | None) -> None:
        self.store, self.result = scope.store, Imported()
        self._fallback = fallback  # takes the conversations whose folder is gone
        self._excludes, self._vacated = excludes(), vacated_locations()
        self._destination = cache(self._find_destination)
        self._cut_short: str | None = None
        self._renamed: list[tuple[str, str]] = []  # the new and the old key of events that were known by the old

    def is_unread(self, path: Path) -> bool:
        return not conversations.transcript_state(self.store, _name_of(path))

    def read(self, transcript: Transcript) -> None:
        """A changed file is read again from its start, and the events that are known already are passed over."""
        store, status, name = self.store, transcript.path.stat(), _name_of(transcript.path)
        stamp = f"{status.st_size} {status.st_mtime_ns} {READING}"
        known = conversations.transcript_state(store, name)
        if known and known.stamp == stamp:
            return
        self._cut_short, last = known.cut_short if known else None, None
        events = self._new_events(transcript)
        while batch := list(islice(events, BATCH)):
            with store.transaction():
                last = self._write(batch)
        self.result.files += last is not None
        self.result.unreadable_records += transcript.unreadable
        with store.transaction():
            conversations.add_event_keys(store, self._renamed)
            self._renamed.clear()
            if last:
                self._finish(Conversation(store, last.session, last.project, "import"))
            if str(transcript.path) not in self.result.skipped:
                conversations.save_transcript(store, name, conversations.TranscriptState(stamp, self._cut_short))

    def _new_events(self, transcript: Transcript) -> Iterator[Event]:
        """Parsing and redacting happen here, outside the write lock."""
        for event, project, root in self._unknown(self._placeable(transcript)):
            place(event, root)
            session = "/".join(filter(None, (event["session"], event["within"])))
            if any(is_forgotten(self.store, project.id, name, event["time"]) for name in {session, event["session"]}):
                continue
            # A folder that is gone may have become this project, so a pattern counts from either root.
            if not any(touches_excluded(event, top, self._excludes) for top in {root, project.root}):
                yield sanitised(event) | {"project": project.id, "root": project.root, "session": session}

    def _placeable(self, transcript: Transcript) -> Iterator[RoutedEvent]:
        began: dict[str, float] = {}
        for event in transcript.events():
            folder = event["opened"]
            destination = self._destination(event["session"], folder, began.setdefault(folder, event["time"]))
            if isinstance(destination, str):
                self.result.skipped[str(transcript.path)] = destination
            else:
                yield RoutedEvent(event, *destination)

    def _unknown(self, events: Iterator[RoutedEvent]) -> Iterator[RoutedEvent]:
        """The events not yet imported. A prompt before a known event is not new: an old release read it differently."""
        words: list[RoutedEvent] = []
        for routed in events:
            event = routed.event
            event["key"], event["old_key"] = _keys(event)
            if not self._is_new(event):
                words = [each for each in words if each.event["time"] > event["time"]]
            elif event["kind"] in ("prompt", "correction") and len(words) < BATCH:
                words.append(routed)
            else:
                yield from (*words, routed)
                words = []
        yield from words

    def _find_destination(self, session: str, folder: str, began: float) -> tuple[Project, str] | str:
        """The conversation's project and the root that its paths start from, or else why it is left out."""
        if conversations.is_hooked(self.store, session):
            return "hooks captured it"
        project, root = self._fallback, os.path.abspath(folder)
        if former := former_occupant(folder, began, self._vacated):
            project, root = present_checkout(former.id, former.root) or project, former.root
        elif os.path.isabs(folder) and os.path.isdir(folder):
            project = find_project(folder)
            root = project.root
        if not project:
            return "its folder is gone (to add it to this project, import it by its path)"
        if is_switched_off(project) or is_excluded(folder, project.root, self._excludes):
            return "capture is off for its folder"
        project.note_location()
        watch_secrets(project)
        register_project(self.store, project.id, project.root)
        return project, root

    def _is_new(self, event: Event) -> bool:
        """A call that was read before its result was written is new once more, when the result is there."""
        unanswered = conversations.was_unanswered(self.store, event["key"])
        if (
            unanswered is None
            and (unanswered := conversations.was_unanswered(self.store, event["old_key"])) is not None
        ):
            self._renamed.append((event["key"], event["old_key"]))
        event["completes"] = bool(unanswered)
        return unanswered is None or (bool(unanswered) and not event.get("unanswered"))

    def _write(self, batch: list[Event]) -> Conversation:
        episodes_before = self.store.episodes.count_having()
        for (session, project), events in groupby(batch, lambda event: (event["session"], event["project"])):
            conversation = Conversation(self.store, session, project, "import")
            if conversation.episode and conversation.episode.id == self._cut_short:
                conversation.episode.state, self._cut_short = "open", None
            for event in filter(self._is_new, events):
                self._take(conversation, event)
            conversation.save()
        self.result.episodes += max(0, self.store.episodes.count_having() - episodes_before)
        return conversation

    def _take(self, conversation: Conversation, event: Event) -> None:
        conversations.note_imported_event(self.store, event["key"], bool(event.get("unanswered")))
        if event.get("counted") and not event["completes"]:
            self.result.tool_calls += 1
        self.result.tool_errors += bool(event["failed"])
        if event["root"] not in self.result.projects:
            self.result.projects.append(event["root"])
        if event["completes"] and conversation.episode:
            conversation.save()
            episodes.delete_call(self.store, conversation.episode.id, event["time"], event["tool"], event["input"])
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


def _name_of(path: Path) -> str:
    return fingerprint(os.path.realpath(path))


def _keys(event: Event) -> tuple[str, str]:
    """One that an event shares with its copies in forks, and one within its conversation, as first releases stored."""
    what = (event["kind"], event["tool"], event["input"])
    subagent = "" if event["within"] == event["session"] else event["within"]
    in_conversation = fingerprint(event["session"], subagent, event["id"], *what)
    return fingerprint(event["origin"], *what) if event["origin"] else in_conversation, in_conversation
