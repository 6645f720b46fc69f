"""Copilot CLI's transcripts: a log of events, each `{type, data, id, timestamp}`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from seasoned.base.events import Event
from seasoned.base.injected import without_injected
from seasoned.base.tool_calls import as_status, text_of
from seasoned.base.tool_names import first
from seasoned.hosts.setup.host import folder_from
from seasoned.hosts.transcripts.reader import Clues, Position, Reader, TranscriptRecord

KNOWN_VERSION = 1
STARTS = ("session.start", "session.resume")
CONTEXT_FIELDS = ("gitRoot", "repository", "headCommit", "branch")
TOOL_NAMES = {"view": "read", "create": "write"}  # as other hosts call them
STATUS = re.compile(r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,9})>\s*$")
STATUS_WITHIN = 100  # characters from the end


class CopilotReader(Reader):
    host = "copilot-cli"
    erases_rewound = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.session = path.absolute().parent.name if path.stem == "events" else self.session
        self._positions: dict[object, Position] = {}  # by the records' ids
        self._name = ""

    @staticmethod
    def recognises(record: TranscriptRecord) -> bool:
        return record.get("type") in (*STARTS, "user.message") and isinstance(record.get("data"), dict)

    @staticmethod
    def saved_files() -> Iterable[Path]:
        folder = folder_from("COPILOT_HOME", Path.home() / ".copilot") / "session-state"
        return [*folder.glob("*/events.jsonl"), *folder.glob("*.jsonl")]

    def read(self, record: TranscriptRecord) -> Iterator[Event]:
        kind, data, self._name = record["type"], record["data"], str(first(record, "id"))
        self.move_to(record.get("timestamp"))
        self._positions[self._name] = self.position()
        self.agent = str(first(record, "agentId") or first(data, "parentToolCallId"))
        if kind in (*STARTS, "session.context_changed"):
            self._read_context(data)
        elif kind == "session.snapshot_rewind":
            self.rewind_to(self._positions[data["upToEventId"]])
        elif kind == "system.message" and not self.agent:
            self.is_headless = "non-interactive mode" in data["content"]
        elif kind == "user.message":
            if data.get("source") in (None, "", "user") and not data.get("isAutopilotContinuation"):
                yield from self.prompt(text_of(data["content"]), self._name, data.get("delivery") == "steering")
        elif kind == "assistant.message":
            self.model = str(data.get("model") or self.model)
            yield from self.message(text_of(data.get("content")), self._name)
        elif kind == "tool.execution_start":
            tool = TOOL_NAMES.get(data["toolName"], str(data["toolName"]))
            tool = f"mcp__{data['mcpServerName']}__{data.get('mcpToolName')}" if "mcpServerName" in data else tool
            yield from self.expect(str(data["toolCallId"]), tool, data.get("arguments"))
        elif kind == "tool.execution_complete" and (call := self.waiting.pop(str(data["toolCallId"]), None)):
            result = first(data.get("result"), "content") or first(data.get("error"), "message")
            output = without_injected(text_of(result))
            exit_code = as_status((data.get("shellExecution") or {}).get("exitCode"))
            if call.tool in ("bash", "powershell") and (status := STATUS.search(output, len(output) - STATUS_WITHIN)):
                output, exit_code = output[: status.start()], int(status[1])
            yield call.event(output, exit_code, data.get("success") is False or None)

    def origin(self, name: object) -> str:
        return self._name and f"{self._name} {self._timestamp}"

    def _read_context(self, data: TranscriptRecord) -> None:
        self.session, context = str(data.get("sessionId") or self.session), data.get("context") or data
        self.move_to(None, context.get("cwd"))
        if data.get("version", KNOWN_VERSION) != KNOWN_VERSION:
            self.doubt = f"its format has the unknown version {str(data['version'])[:20]}; upgrade Seasoned"
        if self.folder == self.opened:
            top, name, commit, branch = (str(first(context, key)) for key in CONTEXT_FIELDS)
            remote = name and f"{first(context, 'repositoryHost') or 'github.com'}/{name}"
            self.clues = Clues(checkout=top, remote=remote, commit=commit, branch=branch)
