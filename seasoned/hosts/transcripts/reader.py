"""What the readers of the hosts' transcripts share. They turn records into the events that hooks would have seen."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.events import Event, new_event, prompt_event
from seasoned.base.text import well_formed
from seasoned.base.tool_calls import call_event
from seasoned.hook.choices import is_only_a_reply

TranscriptRecord = dict[str, Any]
MOST_WAITING = 200  # calls with no result yet


class UnreadableError(SeasonedError):
    def __init__(self, path: Path, why: str) -> None:
        super().__init__(f"{path} {why.removeprefix('it ')}." if why.startswith("it ") else f"{path}: {why}.")
        self.why = why


@dataclass
class TranscriptCall:
    tool: str
    arguments: Any
    fields: Event  # where and when it was made

    def event(self, output: str, exit_code: int | None = None, failed: bool | None = None) -> Event:
        return call_event(self.tool, self.arguments, output, exit_code, failed) | self.fields | {"counted": True}


@dataclass
class Clues:
    """What a host noted of the project, by which it is found when the conversation's folder is gone."""

    checkout: str = ""  # the top of the checkout
    repository: str = ""  # the main checkout, of which that one is a worktree
    remote: str = ""
    commit: str = ""
    branch: str = ""
    folder_hash: str = ""  # the SHA-256 of the folder's path


class Position(NamedTuple):
    record: int
    time: float


class Rewind(NamedTuple):
    """A stretch that the user took back. The end is not part of it."""

    start: Position
    end: Position


class Reader(ABC):
    host: ClassVar[str]
    erases_rewound: ClassVar[bool] = False  # the host deletes what the user takes back, and leaves no mark
    is_timed: ClassVar[bool] = True  # False if the events' times are only estimates

    def __init__(self, path: Path) -> None:
        self.session, self.agent, self.model = path.stem, "", ""
        self.thread = ""  # the host's id for this file's conversation, where that is not `session`
        self.forked_from = ""
        self.opened = self.folder = ""  # the first working directory, and the current one
        self.time = path.stat().st_mtime
        self.began = 0.0  # the first time on record
        self.record = 0  # the number of the record in hand
        self.clues = Clues()
        self.rewinds: list[Rewind] = []
        self.is_headless = False  # the host ran without its own interface: for a script, or for an editor
        self.doubt = ""  # why some of the conversation may have been missed
        self.waiting: dict[str, TranscriptCall] = {}
        self._timestamp, self._said = "", 0

    @staticmethod
    @abstractmethod
    def recognises(record: TranscriptRecord) -> bool: ...

    @staticmethod
    @abstractmethod
    def saved_files() -> Iterable[Path]:
        """The transcripts in the host's own folder."""

    @abstractmethod
    def read(self, record: TranscriptRecord) -> Iterator[Event]: ...

    def finish(self) -> Iterator[Event]:
        for call in list(self.waiting):
            yield self._unanswered(call)

    def move_to(self, timestamp: object, folder: object = None) -> None:
        if isinstance(folder, str) and folder and folder != self.folder:
            self.folder = well_formed(folder).replace("\0", "")
            self.opened = self.opened or self.folder
        if isinstance(timestamp, str):
            try:
                self.time, self._timestamp = datetime.fromisoformat(timestamp).timestamp(), timestamp
            except (ValueError, OverflowError):
                return
            self.began = self.began or self.time

    def position(self) -> Position:
        return Position(self.record, self.time)

    def rewind_to(self, start: Position) -> None:
        self.rewinds.append(Rewind(start, self.position()))

    def is_rewound(self, record: int) -> bool:
        """Known only once the whole transcript has been read."""
        return any(start.record <= record < end.record for start, end in self.rewinds)

    def origin(self, name: object) -> str:
        """What tells this event from all others but its copies in forks."""
        return ""

    def fields(self, name: object) -> Event:
        return {
            "host": self.host,
            "session": well_formed(self.session),
            "thread": well_formed(self.thread or self.session),
            "forked_from": well_formed(self.forked_from),
            "agent": self.agent,
            "within": self.agent,
            "origin": self.origin(name),
            "model": self.model,
            "opened": self.opened,
            "folder": self.folder,
            "time": self.time,
            "record": self.record,
            "id": f"{name} {self._timestamp}",
        }

    def prompt(
        self, text: str, name: object = None, mid_turn: bool = False, speaker: str | None = None
    ) -> Iterator[Event]:
        fields = self.fields(name or self._count())
        if (event := prompt_event(text)) and not is_only_a_reply(event["input"]):  # that answers Seasoned
            yield event | fields | {"mid_turn": mid_turn, "agent": self.agent if speaker is None else speaker}

    def message(self, text: str, name: object = None) -> Iterator[Event]:
        if text.strip():
            yield new_event("step", input=text) | self.fields(name or self._count())

    def expect(self, call: str, tool: str, arguments: Any) -> Iterator[Event]:
        """Hold a call until its result comes."""
        if call in self.waiting or len(self.waiting) >= MOST_WAITING:
            yield self._unanswered(call if call in self.waiting else next(iter(self.waiting)))
        self.waiting[call] = TranscriptCall(tool, arguments, self.fields(call))

    def _unanswered(self, call: str) -> Event:
        return self.waiting.pop(call).event("") | {"unanswered": True}

    def _count(self) -> int:
        self._said += 1
        return self._said
