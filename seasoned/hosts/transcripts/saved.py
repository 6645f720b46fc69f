"""Finds the conversations that the hosts have saved, and reads each into events with the reader that knows its form."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from seasoned.base.answers import words_in_result
from seasoned.base.errors import SeasonedError
from seasoned.base.events import Event
from seasoned.hosts.transcripts import opencode_database
from seasoned.hosts.transcripts.claude_code import ClaudeCodeReader
from seasoned.hosts.transcripts.codex import CodexReader
from seasoned.hosts.transcripts.copilot_cli import CopilotReader
from seasoned.hosts.transcripts.cursor import CursorReader
from seasoned.hosts.transcripts.gemini_cli import GeminiReader
from seasoned.hosts.transcripts.opencode import OpencodeReader
from seasoned.hosts.transcripts.reader import Reader, TranscriptRecord, UnreadableError
from seasoned.hosts.transcripts.records import records_in

READERS: tuple[type[Reader], ...] = (
    *(GeminiReader, CodexReader, ClaudeCodeReader),
    *(OpencodeReader, CopilotReader, CursorReader),
)
KNOWN_AGENTS = "Claude Code, Codex, Gemini CLI, opencode, Cursor or Copilot CLI"
NOT_A_TRANSCRIPT = f"it is not a transcript of any known version of {KNOWN_AGENTS}"
EMPTY = "it is empty"
RECOGNISED_WITHIN = 500  # records
SQLITE_HEADER = b"SQLite format 3\0"
ENDINGS = (".jsonl", ".zst", ".json", ".db")


class Transcript:
    """One saved conversation."""

    def __init__(self, path: Path) -> None:
        status = path.stat()
        self.path, self.size = path, status.st_size
        self.on_progress: Callable[[int], None] = lambda done: None
        self.source = os.path.realpath(path)  # tells it from all others
        self.stamp = f"{status.st_size} {status.st_mtime_ns}"  # changes whenever it does
        self.reader: Reader | None = None  # what it knows of the conversation is whole once the events are read
        self.unreadable = 0  # records

    def events(self) -> Iterator[Event]:
        reader = self.reader = None
        self.unreadable = 0
        for number, record in enumerate(self._records()):
            if record is None:
                self.unreadable += 1
                continue
            if not reader:
                reader = self.reader = next((kind(self.path) for kind in READERS if kind.recognises(record)), None)
            if reader:
                yield from self._read(reader, record)
            elif number > RECOGNISED_WITHIN:
                break
        if reader:
            yield from reader.finish()
        else:
            raise UnreadableError(self.path, NOT_A_TRANSCRIPT if self.size else EMPTY)

    def may_hold(self, session: str) -> bool:
        """By its name alone. Gemini CLI's has only the start of the id."""
        name = self.path.parent.name if self.path.stem == "events" else os.path.basename(self.source)
        return session in name or self.path.stem.endswith(f"-{session[:8]}")

    def _records(self) -> Iterator[TranscriptRecord | None]:
        return records_in(self.path, self.on_progress)

    def _read(self, reader: Reader, record: TranscriptRecord) -> Iterator[Event]:
        held = record.get("messages")  # a document is a header that holds all other records
        for each in [record, *held] if isinstance(held, list) else [record]:
            reader.record += 1
            try:
                for event in reader.read(each):
                    words = words_in_result(event)
                    yield event
                    if words:
                        yield words | {"agent": "", "time": reader.time, "record": reader.record}
            except (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError, RecursionError):
                self.unreadable += 1  # no format is a stable interface


class DatabaseTranscript(Transcript):
    def __init__(self, path: Path, session: opencode_database.Session, share: int) -> None:
        super().__init__(path)
        self._session = session
        self.source, self.stamp, self.size = f"{self.source} {session.info['id']}", session.stamp, self.size // share

    def _records(self) -> Iterator[TranscriptRecord | None]:
        return opencode_database.records(self.path, self._session)


@dataclass
class Saved:
    """The transcripts at a path, or with no path in the hosts' own folders, and what could not be read of them."""

    path: Path | None
    transcripts: list[Transcript] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # why, by file
    unreadable_records: int = 0

    def __post_init__(self) -> None:
        for file in _files_at(self.path) if self.path else (f for each in READERS for f in sorted(each.saved_files())):
            try:
                self.transcripts += _transcripts_in(file)
            except (UnreadableError, OSError) as error:
                self._skip(file, error)

    def read_each(self, read: Callable[[Transcript], None], on_progress: Callable[[int, int], None]) -> None:
        """Call `read` with each transcript. One that cannot be read is noted. Progress is in bytes."""
        done, total, recognised = 0, sum(each.size for each in self.transcripts), 0

        def show(more: int) -> None:
            on_progress(done + more, total)

        for transcript in self.transcripts:
            transcript.on_progress = show
            try:
                read(transcript)
                recognised += 1
            except (UnreadableError, OSError) as error:
                self._skip(transcript.path, error)
            else:
                self.unreadable_records += transcript.unreadable
                if transcript.reader and transcript.reader.doubt:
                    self.skipped[f"parts of {transcript.path}"] = transcript.reader.doubt
            transcript.reader = None
            done += transcript.size
        if self.path and any(each.size for each in self.transcripts) and not recognised:
            causes = "".join(f" Left out {file}: {why}." for file, why in list(self.skipped.items())[:1])
            raise SeasonedError(f"{self.path} holds no transcript of {KNOWN_AGENTS}.{causes}")

    def _skip(self, file: Path, error: UnreadableError | OSError) -> None:
        why = error.why if isinstance(error, UnreadableError) else str(error.strerror)
        if file == self.path and why != EMPTY:
            raise error
        is_unknown = why == NOT_A_TRANSCRIPT or why.startswith(opencode_database.UNKNOWN)
        # Beside transcripts lie settings, and other programs' databases.
        is_something_else = is_unknown and file.suffix.lower() in (".json", ".db") and "opencode" not in file.name
        if not is_something_else and (self.path or why != EMPTY):  # hosts leave empty files behind
            self.skipped[str(file)] = why


def _files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise SeasonedError(f"{path} does not exist. Give a transcript, a folder of them, or no path at all.")
    if not path.is_dir():
        return [path]
    found = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    return sorted(file for file in found if file.suffix.lower() in ENDINGS)


def _transcripts_in(file: Path) -> list[Transcript]:
    if not file.is_file():
        return []
    if not file.name.endswith((".jsonl", ".json")):
        with open(file, "rb") as opened:
            is_database = opened.read(len(SQLITE_HEADER)) == SQLITE_HEADER
        if is_database:
            sessions = opencode_database.sessions(file)
            return [DatabaseTranscript(file, session, len(sessions)) for session in sessions]
    return [Transcript(file)]
