"""Codex's transcripts, in all their forms.

`response_item` records hold what the model called. Newer versions add an item for what then ran, with its exit code.
In code mode the model calls a script, and only those items show the commands inside it.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from seasoned.base.events import Event
from seasoned.base.text import fingerprint
from seasoned.base.tool_calls import as_object, as_status, call_event, codex_escalates, codex_folder, text_of
from seasoned.base.tool_names import first
from seasoned.hosts.setup.codex import NAME, own_folder
from seasoned.hosts.transcripts.codex_reverts import reverted_since
from seasoned.hosts.transcripts.reader import Clues, Position, Reader, TranscriptCall, TranscriptRecord

RECORDS = ("session_meta", "response_item", "event_msg", "turn_context")
CALLS = ("function_call", "custom_tool_call", "local_shell_call")
RUNS = ("CommandExecution", "exec_command_end", "FileChange", "patch_apply_end", "McpToolCall")
SCRIPT = "exec"
STATUS = re.compile(r"(?m)^(?:Exit code:|Process exited with code) (-?\d{1,9})$")
RUNNING = re.compile(r"(?m)^Process running with session ID (\d+)$")
TIMED_ID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f-]{21}")  # a UUID that begins with its time
CHORES = ("guardian", "compact", "memory_consolidation", "internal")  # threads that Codex runs for its own ends
HEADLESS = ("codex_exec", "codex_sdk")  # how such originators begin
GIT_FIELDS = ("repository_url", "commit_hash", "branch")
TURN_EDGES = ("task_started", "task_complete", "turn_started", "turn_complete", "turn_aborted")


@dataclass
class Process:
    """A command that outlived its call. The model reads the rest of its output by polling with `write_stdin`."""

    name: str  # of the call
    call: TranscriptCall
    output: list[str]
    reported: bool = False


class CodexReader(Reader):
    host = NAME

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._path = path
        self._has_calls = self._script_ran_tools = False
        self._last_words = ""
        self._runs: dict[str, Event] = {}  # what ran for a call that still waits for its output
        self._processes: dict[str, Process] = {}  # by the number that polls name
        self._finished: set[str] = set()  # the calls whose exit code is known
        self._marks_turns = self._is_chore = self._in_mid_turn = False
        self._root = ""  # the first conversation in a line of forks
        self._turn, self._said_before_turn = "", 0
        self._copied_at: float | None = None  # in a turn that a fork copied: when it really began
        self._script = ""
        self._prompts: list[Position] = []  # those that stand
        self._is_counted = False  # the latest one is among them

    @staticmethod
    def recognises(record: TranscriptRecord) -> bool:
        oldest_header = "instructions" in record and "id" in record and "timestamp" in record
        return oldest_header or (record.get("type") in RECORDS and isinstance(record.get("payload"), dict))

    @staticmethod
    def saved_files() -> Iterable[Path]:
        return (file for end in ("", ".zst") for file in own_folder().glob(f"*sessions/**/*.jsonl{end}"))

    def read(self, record: TranscriptRecord) -> Iterator[Event]:
        body = record.get("payload", record)  # the oldest form has no envelope
        if body.get("type") not in ("token_count", "reasoning"):
            yield from self._own(self._read(record, body))

    def finish(self) -> Iterator[Event]:
        yield from self._own(event | {"unanswered": True} for event in self._left_running())
        yield from self._own(super().finish())

    def fields(self, name: object) -> Event:
        fields = super().fields(name)
        if self._copied_at:
            fields.update({"time": self._copied_at, "copied": True})
        return fields

    def origin(self, name: object) -> str:
        """A fork gives its copies new times, but keeps the ids of turns and calls."""
        return f"{self._turn} {name - self._said_before_turn if isinstance(name, int) else name}" if self._turn else ""

    def _own(self, events: Iterable[Event]) -> Iterator[Event]:
        """Leave out what a subagent was given of its parent's history. Of a chore, only count the calls."""
        for event in events:
            if self.agent and event.get("copied"):
                continue
            if not self._is_chore:
                yield event
            elif event["tool"]:
                yield event | {"wrapper": True}

    def _read(self, record: TranscriptRecord, body: TranscriptRecord) -> Iterator[Event]:
        self.move_to(record.get("timestamp"))
        if record.get("type") in ("session_meta", "turn_context") or "instructions" in record:
            self._read_context(body)
            return
        if body.get("type") == "item_completed":
            body = body["item"]
        kind = body.get("type")
        if kind in CALLS:
            yield from self._call(body)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            yield from self._output(body)
        elif kind in RUNS:
            yield from self._run(body)
        elif kind == "thread_rolled_back":
            self._roll_back(int(body["num_turns"]))
        elif kind in TURN_EDGES:
            self._marks_turns, self._in_mid_turn = True, False
            yield from self._left_running()
            if kind.endswith("started"):
                self._enter_turn(body)
        elif kind in ("user_message", "UserMessage") or (kind == "message" and body.get("role") == "user"):
            yield from self._user(body, typed=kind != "message")
        elif kind == "AgentMessage" or (kind == "message" and body.get("role") == "assistant"):
            text = text_of(body.get("content"))
            if not self._is_repeat(text):
                yield from self.message(text)

    def _read_context(self, body: TranscriptRecord) -> None:
        self.move_to(None, body.get("cwd"))
        self.model = str(body.get("model") or self.model)
        self._enter_turn(body)
        if body.get("id") and not self.thread:
            self._read_header(body)
        elif body.get("id") and body["id"] != self.thread:  # a fork goes on to repeat its parent's header
            self._root = str(body["id"])

    def _read_header(self, header: TranscriptRecord) -> None:
        self.thread, self.forked_from = str(header["id"]), str(first(header, "forked_from_id"))
        self._root = self.forked_from or self.thread
        source = header.get("source")
        spawn = first(first(source, "subagent"), "thread_spawn")
        parent = first(header, "parent_thread_id") or first(spawn, "parent_thread_id")
        role = "" if spawn else f"{source if isinstance(source, dict) else ''} {first(header, 'thread_source')}"
        self._is_chore = any(chore in role for chore in CHORES)
        self.session = str(parent or self.thread)
        self.agent = self.thread if parent or spawn or self._is_chore or "subagent" in role else ""
        self.is_headless = source in ("exec", "mcp") or str(header.get("originator")).startswith(HEADLESS)
        remote, commit, branch = (str(first(header.get("git"), key)) for key in GIT_FIELDS)
        self.clues = Clues(remote=remote, commit=commit, branch=branch)
        if since := reverted_since(self._path, header):
            self.rewind_to(Position(self.record, since))

    def _roll_back(self, turns: int) -> None:
        if turns > 0 and (undone := self._prompts[-turns:]):
            self.rewind_to(undone[0])
            del self._prompts[-turns:]
        self._last_words, self._in_mid_turn = "", False

    def _enter_turn(self, body: TranscriptRecord) -> None:
        if not body.get("turn_id"):
            return
        began, opened = _time_in(str(body["turn_id"])), _time_in(self.thread)
        turn = str(body["turn_id"]) if began else f"{self._root} {body['turn_id']}"
        if turn != self._turn:
            self._turn, self._said_before_turn = turn, self._said
            self._copied_at = began if self.forked_from and 0 < began < opened else None

    def _user(self, body: TranscriptRecord, typed: bool) -> Iterator[Event]:
        text = text_of(first(body, "message", "content"))
        if not self.opened and (folder := re.search(r"<cwd>([^<]+)</cwd>", text)):
            self.move_to(None, folder[1])
        text = re.sub(r"(?m)^(?:</?image\b[^>\n]*>|\[image\])$", "", text).strip()
        if not typed and text.startswith("<"):
            return
        is_repeat = self._is_repeat(text)
        self._is_counted &= is_repeat
        if typed:  # a rollback counts it even if it has no word of the user's
            self._count_turn()
        if is_repeat:
            return
        if not self._marks_turns:
            yield from self._left_running()
            self._turn, self._said_before_turn = fingerprint(self._turn or self._root or self.session, text), self._said
        kinds = first(body.get("internal_chat_message_metadata_passthrough"), "content_item_kinds")
        for event in self.prompt(text, mid_turn=self._in_mid_turn):
            if not kinds or any(str(kind).startswith("user") for kind in kinds):
                self._in_mid_turn = self._marks_turns
                self._count_turn()
                yield event

    def _count_turn(self) -> None:
        if not self._is_counted:
            self._prompts.append(self.position())
        self._is_counted = True

    def _is_repeat(self, text: str) -> bool:
        """Codex writes the same words in two or three records."""
        previous, self._last_words = self._last_words, text
        return text == previous

    def _call(self, body: TranscriptRecord) -> Iterator[Event]:
        self._has_calls, self._script_ran_tools, self._last_words = True, False, ""
        namespace, tool = str(first(body, "namespace")), str(body.get("name") or "local_shell")
        tool = f"{namespace.rstrip('_')}__{tool}" if namespace.startswith("mcp__") else tool
        self._script = str(body.get("input")) if tool == SCRIPT else self._script
        yield from self.expect(str(first(body, "call_id", "id")), tool, first(body, "arguments", "input", "action"))

    def _run(self, item: TranscriptRecord) -> Iterator[Event]:
        name, self._last_words = str(first(item, "id", "call_id")), ""
        failed = item.get("status") in ("failed", "declined") or item.get("success") is False
        fields = self.fields(f"ran {name}") | {"counted": not self._has_calls}
        output = text_of(
            first(item, "aggregated_output", "result", "error") or [item.get("stdout"), item.get("stderr")]
        )
        if "command" in item:
            arguments = {"command": item["command"], "workdir": codex_folder(item)}
            event = call_event("exec_command", arguments, output, as_status(item.get("exit_code")), failed or None)
            event["unsandboxed"] = codex_escalates(self._script, event["input"])
        elif "changes" in item:
            diffs = [text_of(first(change, "unified_diff", "content")) for change in item["changes"].values()]
            arguments = {"path": "\n".join(item["changes"]), "patch": "\n".join(diffs)}
            event = call_event("apply_patch", arguments, output, None, failed)
        else:
            tool = f"mcp__{item['server']}__{item['tool']}"
            event = call_event(tool, item.get("arguments"), output, None, failed)
        event.update(fields)
        if name in self.waiting and self.waiting[name].tool != SCRIPT:
            self._runs[name] = event
        elif process := next((each for each in self._processes.values() if each.name == name), None):
            yield from self._report(process, event["output"], event["exit_code"], event["failed"])
        elif name not in self._finished:
            self._script_ran_tools = True
            yield event

    def _output(self, body: TranscriptRecord) -> Iterator[Event]:
        name = str(body.get("call_id"))
        call, run = self.waiting.pop(name, None), self._runs.pop(name, None)
        if not call:
            return
        if run:
            yield call.event(run["output"], run["exit_code"], run["failed"])
        elif call.tool == SCRIPT and self._script_ran_tools:
            yield call.event("") | {"wrapper": True}
        else:
            yield from self._answer(name, call, *_status(text_of(body.get("output"))))

    def _answer(
        self, name: str, call: TranscriptCall, output: str, exit_code: int | None, running: str
    ) -> Iterator[Event]:
        poll = as_object(call.arguments) if call.tool == "write_stdin" else {}
        process = self._processes.get(str(poll.get("session_id")))
        if process and (running or exit_code is not None):
            process.output.append(output)
            yield call.event("") | {"wrapper": not poll.get("chars")}
            if not running:
                yield from self._report(process, "".join(process.output), exit_code)
        elif running and not poll:
            if earlier := self._processes.get(running):
                yield from self._report(earlier, "".join(earlier.output))
            self._processes[running] = Process(name, call, [output])
        else:
            if exit_code is not None:
                self._finished.add(name)
            yield call.event(output, exit_code)

    def _report(
        self, process: Process, output: str, exit_code: int | None = None, failed: bool | None = None
    ) -> Iterator[Event]:
        """Its end may be told twice, by a poll and by an item, in either order."""
        if not process.reported:
            process.reported = True
            if exit_code is not None:
                self._finished.add(process.name)
            yield process.call.event(output, exit_code, failed)

    def _left_running(self) -> Iterator[Event]:
        """What still runs when its turn ends, such as a server, is reported with its output so far."""
        processes, self._processes = self._processes, {}
        for process in processes.values():
            yield from self._report(process, "".join(process.output))


def _status(text: str) -> tuple[str, int | None, str]:
    """The output, the exit code, and the number of a process that still runs.

    They come from the JSON of older versions or the header of newer ones.
    """
    if "metadata" in (old := as_object(text)):
        return text_of(old.get("output")), as_status(as_object(old["metadata"]).get("exit_code")), ""
    start = max(0, text.find("\nChunk ID: ")) if text.startswith("Command: ") else 0  # a command may hold any line
    header, divided, output = text[start:].partition("\nOutput:\n")
    if divided and (found := STATUS.search(header)):
        return output, int(found[1]), ""
    if divided and (found := RUNNING.search(header)):
        return output, None, found[1]
    return text, None, ""


def _time_in(name: str) -> float:
    found = TIMED_ID.fullmatch(name)
    return int(found[1] + found[2], 16) / 1000 if found else 0
