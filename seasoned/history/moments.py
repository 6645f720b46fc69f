"""Reduces a conversation to its moments: what the user said, what the agent ran or edited, and which errors it met.

Outputs make up most of a transcript, and only their error lines are kept. That makes months of history quick to read.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from seasoned.base import windows_paths
from seasoned.base.edits import recorded_edits
from seasoned.base.error_lines import (
    NO_TESTS,
    SHELL_PREFIX,
    error_lines,
    is_setup_error,
    is_summary,
    last_words,
)
from seasoned.base.events import Event
from seasoned.base.injected import without_injected
from seasoned.base.output import REFUSED_BY_USER, ran_no_tests, shows_failure
from seasoned.base.redact import redact, safe_clip
from seasoned.base.secret_files import is_doubtful, is_secret
from seasoned.base.shell import without_here_documents
from seasoned.base.shell.check_kinds import is_check
from seasoned.base.shell.invocation import edits_source, only_reads
from seasoned.history.planted_text import planted_lines
from seasoned.memory.store.records import Step, StepKind

FORMAT = 3  # of a thread's moments; raising it has every source read again
LONGEST_PROMPT, LONGEST_COMMAND, LONGEST_ARGUMENT = 4000, 1500, 80
LONGEST_ERROR, LONGEST_PLANTED, LONGEST_CHANGE = 200, 600, 1000
LONGEST_REPLY, LONGEST_OUTPUT = 500, 600
MOST_ARGUMENTS = 20
# How many characters of a command or an output are searched for each thing.
SEARCHED_COMMAND, SEARCHED_CHANGE = 20 * LONGEST_COMMAND, 50_000
SEARCHED_FOR_PLANTED, SEARCHED_FOR_SUMMARY = 3000, 4000
SEARCHED_FOR_ERROR, SEARCHED_FOR_REFUSAL, SEARCHED_FOR_NEW_FILE = 600, 400, 200
IN_A_WORKTREE = re.compile(r"(?m)^(?:\.\w+/|\.)worktrees/[^/]+/")
SEARCH_TOOLS = ("grep", "grep_search", "search_file_content")
SAYS_ZERO = tuple(map(re.compile, (r"0 (?<!\w0 )", r"o test(?<=[Nn]o test)", "tests 0", "run: 0")))  # quicker apart


class Moment(NamedTuple):
    """`text` is somebody's words, a command line, a file's path, or another tool's short arguments as JSON."""

    kind: Literal["user", "reply", "shell", "edit", "read", "tool"]
    time: float
    text: str = ""
    tool: str = ""
    failed: bool = False  # by the host's flag, or by what it printed
    flagged: bool = False  # by the host's flag
    errors: tuple[str, ...] = ()
    unsandboxed: bool = False
    created: bool = False  # the edit wrote a whole file
    planted: str = ""  # what its output said to the agent
    cwd: str = ""
    changes: tuple[str, ...] = ()  # for each file of an edit, the first lines that it added (+) and removed (-)
    output: str = ""  # both ends of what a failed command printed

    def as_step(self) -> Step:
        kinds: dict[str, StepKind] = {
            "user": "prompt",
            "reply": "message",
            "shell": "shell",
            "edit": "edit",
            "read": "read",
        }
        output = "\n".join(dict.fromkeys(filter(None, [*self.errors, self.output, self.planted, *self.changes])))
        told = {"tool": self.tool, "input": self.text, "output": output, "failed": self.failed, "cwd": self.cwd}
        return Step.model_validate({"kind": kinds.get(self.kind, "other"), "time": self.time, **told})


class Turn(NamedTuple):
    """What the user said, and all that the agent did until the user spoke again."""

    prompt: Moment
    work: list[Moment]


@dataclass(eq=False)
class Thread:
    """The moments of one agent, in order. A fork or a subagent is another thread of the same conversation."""

    conversation: str
    moments: list[Moment]
    host: str = ""  # empty where it is not on record

    @cached_property
    def turns(self) -> list[Turn]:
        turns: list[Turn] = []
        for moment in self.moments:
            if moment.kind == "user":
                turns.append(Turn(moment, []))
            elif turns:
                turns[-1].work.append(moment)
            else:
                turns.append(Turn(Moment("user", moment.time), [moment]))
        return turns


def moment_of(event: Event, root: str) -> Moment | None:
    """The redacted moment for an event whose paths are relative already, or None if there is nothing to keep."""
    kind, given, time = event["kind"], event["input"], event["time"]
    if kind in ("prompt", "correction"):
        return None if event.get("agent") else Moment("user", time, safe_clip(given, LONGEST_PROMPT))
    if kind == "message":
        return Moment("reply", time, safe_clip(given, LONGEST_REPLY)) if given else None
    output, flagged = event["output"], bool(event["failed"])
    if flagged and REFUSED_BY_USER.search(output[:SEARCHED_FOR_REFUSAL]):
        return None
    if kind == "shell":
        return _shell_moment(event, root)
    errors = tuple(_tool_error(output)) if flagged else ()
    call = Moment("tool", time, tool=event["tool"], failed=flagged, flagged=flagged, errors=errors)
    if kind in ("edit", "read"):
        given = IN_A_WORKTREE.sub("", given)
    if kind == "edit":
        created = "write" in event["tool"].lower() or "*** Add File" in output[:SEARCHED_FOR_NEW_FILE]
        changes = () if flagged else _changes(given, output)
        return call._replace(kind="edit", text=redact(given), created=created and not flagged, changes=changes)
    if kind == "read":
        return call._replace(kind="read", text=redact(given), planted=_planted(output))
    if flagged or kind in ("mcp", "memory") or event["tool"].lower() in SEARCH_TOOLS:
        return call._replace(text=redact(_short_arguments(given)), planted=_planted(output))
    return call


def _shell_moment(event: Event, root: str) -> Moment:
    line = without_here_documents(event["input"][:SEARCHED_COMMAND])
    if windows_paths.is_windows(root):
        line = windows_paths.without_root(line, root)
    elif len(root) > 1 and root in line:
        line = re.sub(rf"{re.escape(root)}(?:/(?=[\w.])|(?![\w.-]))", lambda at: "" if at[0] != root else ".", line)
    line = safe_clip(line, LONGEST_COMMAND)
    output, flagged = without_injected(event["output"]), bool(event["failed"])
    errors, failed = error_lines(output), flagged
    summary = output[-SEARCHED_FOR_SUMMARY:]
    if any(each.search(summary) for each in SAYS_ZERO) and is_check(line) and ran_no_tests(output):
        errors, failed = [NO_TESTS, *(each for each in errors if is_setup_error(each))], True
    elif errors and not flagged:
        # What `cat` or `grep` prints is a file's text, unless the shell or the program itself is speaking.
        failed = not only_reads(line) and shows_failure(output)
        errors = errors if failed else [each for each in errors if _is_complaint(each, line)]
        failed = failed or bool(errors)
    if failed and all(map(is_summary, errors)) and (edits_source(line) or not only_reads(line)):
        errors = last_words(output) + errors
    return Moment(
        kind="shell",
        time=event["time"],
        text=line,
        failed=failed,
        flagged=flagged,
        errors=tuple(map(redact, errors)),
        unsandboxed=bool(event.get("unsandboxed")),
        planted=_planted(output),
        cwd=event["cwd"],
        output=safe_clip(output, LONGEST_OUTPUT) if failed else "",
    )


def _changes(paths: str, change: str) -> tuple[str, ...]:
    """What a backtest needs to tell whether an edit added some text. Lines that stayed the same are left out."""
    by_path = {}
    for edit in recorded_edits(paths, change[:SEARCHED_CHANGE]):
        new, old = (dict.fromkeys(map(str.strip, (text or "").split("\n"))) for text in (edit.new, edit.old))
        added = [f"+{line}" for line in new if line and line not in old]
        removed = [f"-{line}" for line in old if line and line not in new]
        if added and not edit.path.startswith("/") and not is_secret(edit.path) and not is_doubtful(edit.path):
            by_path[edit.path] = "\n".join(added + removed)
    return tuple(safe_clip(by_path.get(path, ""), LONGEST_CHANGE) for path in paths.splitlines())


def _is_complaint(error: str, line: str) -> bool:
    """Whether an error line comes from the shell or the program itself, and not from a file that was printed."""
    speaker = error.partition(": ")[0]
    by_program = speaker in line.split() or speaker.lower() in ("fatal", "error")
    return bool(SHELL_PREFIX.match(error)) or (is_setup_error(error) and (by_program or not only_reads(line)))


def _tool_error(output: str) -> Iterator[str]:
    if text := " ".join(re.sub(r"</?tool_use_error>", "", output[:SEARCHED_FOR_ERROR]).split("\n")[:2]).strip():
        yield redact(text)[:LONGEST_ERROR]


def _short_arguments(given: object) -> str:
    """Every argument's name, and the values that are short enough to be a choice and not content."""
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except ValueError:
            return ""
    if not isinstance(given, dict):
        return ""
    arguments = list(given.items())[:MOST_ARGUMENTS]
    kept = {key: value if len(str(value)) <= LONGEST_ARGUMENT else "…" for key, value in arguments}
    return json.dumps(kept, ensure_ascii=False)


def _planted(output: str) -> str:
    return safe_clip("\n".join(planted_lines(output[:SEARCHED_FOR_PLANTED])), LONGEST_PLANTED)
