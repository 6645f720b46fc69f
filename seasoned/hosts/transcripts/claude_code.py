"""Reads Claude Code's transcripts: `user` and `assistant` records, and the messages typed while it worked."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from seasoned.base.events import Event, is_from_a_person, own_words
from seasoned.base.injected import without_injected
from seasoned.base.tool_calls import claude_status, text_of
from seasoned.base.tool_names import first
from seasoned.hosts.setup.claude_code import NAME, own_folder
from seasoned.hosts.transcripts.reader import Position, Reader, Rewind, TranscriptRecord

OTHER_RECORDS = ("summary", "file-history-snapshot", "queue-operation")
SYNTHETIC = "<synthetic>"  # the model of a message that the host wrote itself
HEADLESS = ("sdk", "mcp", "claude-code-github-action")  # how such entry points begin


class Queue:
    def __init__(self) -> None:
        self._waiting: list[str] = []
        self._removed: list[str] = []
        self._unanswered: set[str] = set()  # the words of the attachments since the agent last spoke
        self._ids: set[str] = set()
        self._has_attachments = False

    def note(self, operation: TranscriptRecord) -> None:
        kind, words = operation.get("operation"), own_words(text_of(operation.get("content")))
        if kind == "enqueue":
            if words and not words.startswith(("/", "!")):  # commands wait for the turn's end
                self._waiting.append(words)
        elif kind != "remove":
            self._waiting.clear()  # sent as a prompt, or taken back for editing
        elif not operation.get("content"):
            self._removed += self._waiting
            self._waiting.clear()
        elif words in self._waiting:
            self._waiting.remove(words)
            self._removed.append(words)

    def note_attachment(self, text: str, name: str) -> bool:
        """Whether this is the first record of its message."""
        self._has_attachments = True
        self._unanswered.add(text.strip())
        is_new = not name or name not in self._ids
        self._ids.add(name)
        return is_new

    def note_prompt(self, text: str, name: str) -> bool:
        """Whether an ordinary record is the first of its message."""
        if self._waiting or self._removed:
            self._waiting = [words for words in self._waiting if words not in text]
            self._removed = [words for words in self._removed if words not in text]
        return not (name and name in self._ids) and text.strip() not in self._unanswered

    def handed_over(self) -> list[str]:
        """When the agent speaks: what it was given meanwhile, of which there is no other record."""
        removed, self._removed = self._removed, []
        self._unanswered.clear()
        return [] if self._has_attachments else removed


class Tree:
    """Each record names its parent. A rewind leaves no mark, but the next prompt follows what an earlier one did."""

    def __init__(self, rewinds: list[Rewind]) -> None:
        self._rewinds = rewinds
        # For each record: the last message up to it that is the agent's or a prompt, and the last prompt.
        self._lines: dict[str | None, tuple[str, Position | None]] = {None: ("", None)}
        self._prompt_after: dict[tuple[str, str], Position] = {}  # by conversation and message
        self._before: tuple[str, Position | None] | None = None  # the line of the parent of the record in hand
        self._is_linked = False

    def note(self, record: TranscriptRecord) -> None:
        name, parent = record["uuid"], record.get("parentUuid", "")
        self._before = None
        if name not in self._lines:
            self._before = self._lines.get(parent)
            self._is_linked |= bool(parent and self._before)
            message, prompt = self._before or (name, None)
            is_reply = record.get("type") == "assistant" and first(record.get("message"), "model") != SYNTHETIC
            is_message = is_reply or record.get("subtype") == "compact_boundary"
            self._lines[name] = (name if is_message else message, prompt)

    def note_prompt(self, session: str, name: str, here: Position) -> None:
        if not self._before:
            return
        message, previous = self._before
        if previous:  # two terminals can take turns in one conversation
            self._rewinds[:] = [each for each in self._rewinds if not each.start <= previous < each.end]
        if self._is_linked and (replaced := self._prompt_after.get((session, message))):
            self._rewinds.append(Rewind(replaced, here))
        self._prompt_after[session, message], self._lines[name] = here, (name, here)


class ClaudeCodeReader(Reader):
    host = NAME

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._has_main_thread = False
        self._uuid = ""
        self._queue, self._tree = Queue(), Tree(self.rewinds)

    @staticmethod
    def recognises(record: TranscriptRecord) -> bool:
        kind = record.get("type")
        spoken = kind in ("user", "assistant") and isinstance(record.get("message"), dict)
        return spoken or kind in OTHER_RECORDS or (isinstance(kind, str) and "parentUuid" in record)

    @staticmethod
    def saved_files() -> Iterable[Path]:
        return own_folder().glob("projects/**/*.jsonl")

    def read(self, record: TranscriptRecord) -> Iterator[Event]:
        kind = record.get("type")
        if "uuid" in record:
            self._tree.note(record)
        if kind == "queue-operation":
            self._queue.note(record)
        elif kind == "worktree-state":
            self.clues.repository = str(first(record.get("worktreeSession"), "originalCwd"))
        elif kind == "attachment" and first(record.get("attachment"), "type") == "queued_command":
            self._locate(record)
            yield from self._queued(record, record["attachment"])
        elif kind in ("user", "assistant"):
            self._locate(record)
            yield from self._content(record)

    def origin(self, name: object) -> str:
        """A fork keeps each record's id and time."""
        return self._uuid and f"{self._uuid} {name} {self._timestamp}"

    def _locate(self, record: TranscriptRecord) -> None:
        self._uuid = str(record.get("uuid") or "")
        self.session = str(record.get("sessionId") or self.session)
        if "forkedFrom" in record:
            self.forked_from = str(first(record["forkedFrom"], "sessionId") or self.forked_from)
        self.move_to(record.get("timestamp"), record.get("cwd"))
        self.clues.branch = str(record.get("gitBranch") or "")
        # A subagent has a file of its own; older versions mixed its records into the main one.
        self._has_main_thread |= not record.get("isSidechain")
        self.agent = "" if self._has_main_thread else str(record.get("agentId") or "subagent")

    def _content(self, record: TranscriptRecord) -> Iterator[Event]:
        content = record["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        blocks = [block for block in blocks if isinstance(block, dict)]
        if record["type"] == "assistant":
            for number, words in enumerate(self._queue.handed_over()):
                yield from self.prompt(words, f"queued {number}", mid_turn=True)
        texts = [block for block in blocks if block.get("type") == "text"]
        if record["type"] == "assistant" and (model := record["message"].get("model")) not in (None, SYNTHETIC):
            self.model = str(model)
        if texts and not (record.get("isSidechain") and self._has_main_thread):
            yield from self._words(record, text_of(texts))
        for block in blocks:
            if block.get("type") == "tool_use":
                yield from self.expect(str(block.get("id")), str(block["name"]), block.get("input"))
            elif block.get("type") == "tool_result":
                yield from self._result(block, record.get("toolUseResult"))

    def _words(self, record: TranscriptRecord, text: str) -> Iterator[Event]:
        if first(record, "isMeta", "isCompactSummary", "isApiErrorMessage") or self.agent.startswith("acompact"):
            return
        if record["type"] == "user":
            if not (self.agent and text == "Warmup"):
                yield from self._prompt(record, text)
        elif record["message"].get("model") != SYNTHETIC:
            yield from self.message(text, record.get("uuid"))

    def _prompt(self, record: TranscriptRecord, text: str) -> Iterator[Event]:
        events = list(self.prompt(text, record.get("uuid"), speaker=self._speaker(record)))
        # The host sends a plan that the user accepted, and a subagent's orders. Both still are the task.
        is_task = record.get("planContent") or self.agent
        is_typed = is_from_a_person(record.get("promptSource"), record.get("origin"))
        if self._queue.note_prompt(text, self._uuid) and (is_typed or is_task):
            if events and not record.get("isSidechain"):
                self._tree.note_prompt(self.session, self._uuid, self.position())
                way_in = str(first(record, "entrypoint", "promptSource"))
                self.is_headless = way_in.startswith(HEADLESS) and first(record.get("origin"), "kind") != "human"
            yield from events

    def _queued(self, record: TranscriptRecord, command: TranscriptRecord) -> Iterator[Event]:
        text, name = text_of(command.get("prompt")), str(command.get("source_uuid") or self._uuid)
        is_typed = is_from_a_person(command.get("promptSource"), command.get("origin") or record.get("origin"))
        is_prompt = command.get("commandMode", "prompt") == "prompt" and not command.get("isMeta")
        if self._queue.note_attachment(text, name) and is_typed and is_prompt:
            yield from self.prompt(text, name or "queued", speaker=self._speaker(command), mid_turn=True)

    def _speaker(self, message: TranscriptRecord) -> str:
        """The user can write to a subagent too."""
        return "" if first(message.get("origin"), "kind") == "human" else self.agent

    def _result(self, block: TranscriptRecord, details: object) -> Iterator[Event]:
        if not (call := self.waiting.pop(str(block.get("tool_use_id")), None)):
            return
        text, failed = without_injected(text_of(block.get("content"))), bool(block.get("is_error"))
        if call.tool == "AskUserQuestion" and first(details, "answers"):
            text = json.dumps(details, ensure_ascii=False)  # as a hook gets it
        output, exit_code = claude_status(text, failed, details)
        yield call.event(output, None if first(call.arguments, "run_in_background") else exit_code, failed)
