"""Examines a step's output once: whether the call failed, its error lines, planted text, and what an edit added.

Outputs make up most of a transcript. With these findings stored, months of history are quick to read.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from seasoned.base.edits import recorded_edits
from seasoned.base.error_lines import NO_TESTS, SHELL_PREFIX, error_lines, is_setup_error, is_summary, last_words
from seasoned.base.output import ran_no_tests, shows_failure
from seasoned.base.redact import redact, safe_clip
from seasoned.base.secret_files import is_doubtful, is_secret
from seasoned.base.shell.check_kinds import is_check
from seasoned.base.shell.invocation import edits_source, only_reads
from seasoned.history.planted_text import planted_lines
from seasoned.memory.store.records import StepKind

LONGEST_ERROR, LONGEST_PLANTED, LONGEST_CHANGE = 200, 600, 1000
# How many characters of an output are searched for each thing.
SEARCHED_CHANGE, SEARCHED_FOR_PLANTED, SEARCHED_FOR_SUMMARY = 50_000, 3000, 4000
SEARCHED_FOR_ERROR, SEARCHED_FOR_NEW_FILE = 600, 200
SAYS_ZERO = tuple(map(re.compile, (r"0 (?<!\w0 )", r"o test(?<=[Nn]o test)", "tests 0", "run: 0")))  # quicker apart


class StepFindings(NamedTuple):
    failed: bool = False  # by the host's flag, or by what it printed
    errors: tuple[str, ...] = ()
    planted: str = ""  # what its output said to the agent
    created: bool = False  # the edit wrote a whole file
    changes: tuple[str, ...] = ()  # for each file of an edit, the first lines that it added (+) and removed (-)

    @classmethod
    def loaded(cls, stored: str) -> "StepFindings":
        if stored == "[]":
            return NOTHING
        failed, errors, planted, created, changes = json.loads(stored)
        return cls(bool(failed), tuple(errors or ()), planted or "", bool(created), tuple(changes or ()))

    def stored(self) -> str:
        return "[]" if self == NOTHING else json.dumps(self, ensure_ascii=False, separators=(",", ":"))


NOTHING = StepFindings()


def examine(kind: StepKind, tool: str, text: str, output: str, flagged: bool) -> StepFindings:
    """`text` is the step's command line or paths, and `flagged` says that the host took it for a failure."""
    if kind == "shell":
        return _in_a_commands_output(text, output, flagged)
    errors = tuple(_tool_error(output)) if flagged else ()
    if kind == "edit" and not flagged:
        created = "write" in tool.lower() or "*** Add File" in output[:SEARCHED_FOR_NEW_FILE]
        return StepFindings(created=created, changes=_changes(text, output))
    return StepFindings(flagged, errors, _planted(output) if output and kind != "edit" else "")


def _in_a_commands_output(line: str, output: str, flagged: bool) -> StepFindings:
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
    return StepFindings(failed, tuple(map(redact, errors)), _planted(output))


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


def _planted(output: str) -> str:
    return safe_clip("\n".join(planted_lines(output[:SEARCHED_FOR_PLANTED])), LONGEST_PLANTED)
