"""Gemini CLI's transcripts: a header, then messages, each written again whenever it changes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from seasoned.base.events import Event
from seasoned.base.injected import without_injected
from seasoned.base.tool_calls import gemini_output, gemini_status, text_of
from seasoned.base.tool_names import first
from seasoned.hosts.setup.gemini_cli import NAME, own_folder
from seasoned.hosts.transcripts.reader import Position, Reader, TranscriptRecord

FINISHED = ("success", "error", "cancelled")
NOTICES = (None, "info", "warning", "error")  # the types of records that hold nobody's words


class GeminiReader(Reader):
    host = NAME

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._answered: set[str] = set()
        self._messages: dict[object, Position] = {}  # where each was first written, by its id
        self._texts: set[tuple[object, str]] = set()
        above = path.absolute().parent  # a subagent's file lies one folder deeper, which is named after its parent
        self._parent_session = above.name if above.parent.name == "chats" else ""
        for folder in above.parents[:2]:
            with suppress(OSError):
                self.move_to(None, (folder / ".project_root").read_text(encoding="utf-8", errors="replace").strip())

    @staticmethod
    def recognises(record: TranscriptRecord) -> bool:
        return "sessionId" in record and "projectHash" in record

    @staticmethod
    def saved_files() -> Iterable[Path]:
        return own_folder().glob("tmp/*/chats/**/*.json*")

    def read(self, record: TranscriptRecord) -> Iterator[Event]:
        if self.recognises(record):
            self.session = str(record["sessionId"])
            self.agent = self.session if record.get("kind") == "subagent" else ""
            if self.agent and self._parent_session:
                self.session = self._parent_session
            self.clues.folder_hash = str(record["projectHash"])
        elif start := self._messages.get(record.get("$rewindTo") or ()):
            self.rewind_to(start)
        else:
            for message in first(record.get("$set"), "messages") or [record]:
                yield from self._message(message)

    def _message(self, message: TranscriptRecord) -> Iterator[Event]:
        self.move_to(message.get("timestamp"))
        name = message.get("id")
        self._messages.setdefault(name, self.position())
        content = first(message, "displayContent", "content")  # the second has the files that a prompt names
        parts = content if isinstance(content, list) else [content]
        text = text_of(
            [part for part in parts if isinstance(part, str) or (first(part, "text") and not first(part, "thought"))]
        )
        if name and (name, text) in self._texts:
            text = ""
        self._texts.add((name, text))
        if message.get("type") == "user":
            yield from self.prompt(text, name)
        elif message.get("type") == "gemini":
            self.model = str(message.get("model") or self.model)
            yield from self.message(text, name)
            for call in message.get("toolCalls") or []:
                yield from self._call(call)
        elif message.get("type") not in NOTICES:
            raise ValueError("an unknown type of message")

    def _call(self, call: TranscriptRecord) -> Iterator[Event]:
        name, tool = str(call["id"]), str(call["name"])
        if name in self._answered:
            return
        if tool.startswith("mcp_"):
            tool = "mcp__" + tool.removeprefix("mcp_").replace("_", "__", 1)
        if name not in self.waiting:
            yield from self.expect(name, tool, call.get("args"))
        if call.get("status") not in FINISHED:
            return
        self._answered.add(name)
        responses = [first(first(part, "functionResponse"), "response") for part in call.get("result") or []]
        output = gemini_output(without_injected(text_of([first(each, "output", "error") for each in responses])))
        output, exit_code = gemini_status(output) if tool == "run_shell_command" else (output, None)
        yield self.waiting.pop(name).event(output, exit_code, call["status"] == "error" or None)
