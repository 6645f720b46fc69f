"""Claude Code's transcripts: `user` and `assistant` records, whose content blocks hold the calls and their results."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from seasoned.hook.calls import first, text_of
from seasoned.hook.events import Event, new_event
from seasoned.hook.statuses import claude_status
from seasoned.hook.text import without_injected
from seasoned.hosts.claude_code.config import NAME, own_folder
from seasoned.hosts.transcript import Reader, Record

OTHER_RECORDS = ("summary", "file-history-snapshot", "queue-operation")
REFUSAL = re.compile(
    r"(?s)The user doesn't want to.*?(?:reason for the rejection|the user said):\s*(.+?)(?:\n\nNote:|$)"
)


class ClaudeCodeReader(Reader):
    host = NAME
    _has_main_thread = False

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        spoken = kind in ("user", "assistant") and isinstance(record.get("message"), dict)
        return spoken or kind in OTHER_RECORDS or (isinstance(kind, str) and "parentUuid" in record)

    @staticmethod
    def saved_files() -> Iterable[Path]:
        return own_folder().glob("projects/**/*.jsonl")

    def read(self, record: Record) -> Iterator[Event]:
        if record.get("type") not in ("user", "assistant"):
            return
        self.session = str(record.get("sessionId") or self.session)
        self.forked_from = str(first(record.get("forkedFrom"), "sessionId") or self.forked_from)
        self.move_to(record.get("timestamp"), record.get("cwd"))
        # A subagent has a file of its own; older versions mixed its records into the main one.
        aside = bool(record.get("isSidechain"))
        self._has_main_thread |= not aside
        self.agent = "" if self._has_main_thread else str(record.get("agentId") or "subagent")
        content = record["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        blocks = [block for block in blocks if isinstance(block, dict)]
        if not (aside and self._has_main_thread):
            yield from self._words(record, text_of([block for block in blocks if block.get("type") == "text"]))
        for block in blocks:
            if block.get("type") == "tool_use":
                yield from self.expect(str(block.get("id")), str(block["name"]), block.get("input"))
            elif block.get("type") == "tool_result":
                yield from self._result(block, record.get("toolUseResult"))

    def _words(self, record: Record, text: str) -> Iterator[Event]:
        if first(record, "isMeta", "isCompactSummary", "isApiErrorMessage") or self.agent.startswith("acompact"):
            return
        if record["type"] == "user":
            if not (self.agent and text == "Warmup"):
                yield from self.prompt(text, record.get("uuid"))
        elif (model := str(first(record["message"], "model"))) != "<synthetic>":
            self.model = model
            yield from self.message(text, record.get("uuid"))

    def _result(self, block: Record, details: object) -> Iterator[Event]:
        if not (call := self.waiting.pop(str(block.get("tool_use_id")), None)):
            return
        text, failed = without_injected(text_of(block.get("content"))), bool(block.get("is_error"))
        output, exit_code = claude_status(text, failed, details)
        yield call.event(output, None if first(call.arguments, "run_in_background") else exit_code, failed)
        if failed and (refusal := REFUSAL.match(text)):
            yield new_event("step", kind="correction", input=refusal[1], **self.fields(block.get("tool_use_id")))
