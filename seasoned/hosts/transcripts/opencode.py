"""opencode's conversations: a session's `info`, then messages with their parts, from an export or its database."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from seasoned.base.events import Event
from seasoned.base.injected import without_injected
from seasoned.base.tool_calls import as_status, opencode_prompt, text_of
from seasoned.base.tool_names import first
from seasoned.hosts.setup.host import folder_from
from seasoned.hosts.setup.opencode import NAME
from seasoned.hosts.transcripts.reader import Clues, Position, Reader, TranscriptRecord

NO_QUESTIONS = ("question", "deny")


class OpencodeReader(Reader):
    host = NAME
    erases_rewound = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._undone_from = ""  # the first message that was undone; opencode deletes them at the next prompt
        self._undone_at: Position | None = None

    @staticmethod
    def recognises(record: TranscriptRecord) -> bool:
        return isinstance(record.get("messages"), list) and bool(first(record.get("info"), "id"))

    @staticmethod
    def saved_files() -> Iterable[Path]:
        folder = folder_from("XDG_DATA_HOME", Path.home() / ".local" / "share") / "opencode"
        chosen = folder / os.environ.get("OPENCODE_DB", "")
        return {*folder.glob("opencode*.db"), *([chosen] if chosen.is_file() else [])}

    def read(self, record: TranscriptRecord) -> Iterator[Event]:
        if self.recognises(record):
            self._read_session(record["info"])
            return
        info, parts = record["info"], record["parts"]
        self._move(first(info.get("time"), "created"), first(info.get("path"), "cwd"))
        if self._undone_from and info.get("id") == self._undone_from:
            self._undone_at = self.position()
        if info["role"] == "user":
            yield from self.prompt(opencode_prompt(parts), info.get("id"))
        elif info.get("summary") is not True:  # that is a compaction's
            self.model = str(info.get("modelID") or self.model)
            for part in parts:
                yield from self._part(part)

    def finish(self) -> Iterator[Event]:
        yield from super().finish()
        if self._undone_at:
            self.record += 1
            self.rewind_to(self._undone_at)

    def origin(self, name: object) -> str:
        """A fork gives its copies new ids, and keeps their times."""
        return self._timestamp

    def _read_session(self, info: TranscriptRecord) -> None:
        self.thread, parent = str(info["id"]), str(first(info, "parentID"))
        self.session, self.agent = parent or self.thread, self.thread if parent else ""
        self._move(first(info.get("time"), "created"), info.get("directory"))
        self._undone_from = str(first(info.get("revert"), "messageID"))
        # A project's id is its first commit.
        self.clues = Clues(repository=str(first(info, "worktree")), commit=str(first(info, "projectID")))
        rules = info.get("permission") or []  # `opencode run` forbids questions
        self.is_headless = any((first(each, "permission"), first(each, "action")) == NO_QUESTIONS for each in rules)

    def _part(self, part: TranscriptRecord) -> Iterator[Event]:
        if part.get("type") == "text" and not part.get("synthetic"):
            self._move(first(part.get("time"), "start"))
            yield from self.message(text_of(part.get("text")), part.get("id"))
        elif part.get("type") == "tool":
            name, state = str(part.get("callID")), part["state"]
            self._move(first(state.get("time"), "start"))
            yield from self.expect(name, str(part["tool"]), state.get("input"))
            if state.get("status") in ("completed", "error"):
                self._move(first(state.get("time"), "end"))
                output = without_injected(text_of(first(state, "output", "error")))
                exit_code = as_status((state.get("metadata") or {}).get("exit"))
                yield self.waiting.pop(name).event(output, exit_code, state["status"] == "error" or None)

    def _move(self, milliseconds: float, folder: object = None) -> None:
        self.move_to(datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat() if milliseconds else None, folder)
