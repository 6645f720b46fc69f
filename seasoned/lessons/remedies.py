"""Finds remedies: how a failed call differs from the next one that had the same purpose and did not meet the error."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from seasoned.base import shell
from seasoned.base.output import MISSING_PROGRAM
from seasoned.checks.error_lines import NO_TESTS, is_setup_error, is_vague, signature
from seasoned.checks.invocation import COSMETIC_FLAG, FLAG_WITHOUT_VALUE, edits_source, is_test_path
from seasoned.checks.masking import games_check
from seasoned.checks.same_work import narrows
from seasoned.gate.planted_text import dictates
from seasoned.lessons.moments import Moment
from seasoned.lessons.shapes import RIVAL_TOOLS, ShapedCommand, as_typed, commands_in

CALLS_TO_RECOVER, MOMENTS_TO_RECOVER = 8, 60  # how far after a failure its remedy is looked for
PLANTED_CHARACTERS = 2000  # how much of the earlier planted text is remembered
PREPARING_COMMANDS = 3  # how many commands before a retry may have prepared it
LONGEST_CHANGE = 80  # characters
NO_GLOB_MATCH = "no matches found"
MISSING_NAME = re.compile(
    r"not found: ([a-z][\w.+-]*)$|(?<!\w)([a-z][\w.+-]*)'?:? (?:(?:command )?not found$|is not recognized)"
)


class CallChange(NamedTuple):
    """One difference between a call that failed and one that worked."""

    kind: Literal["prefix", "add", "drop", "program", "prepare", "directory", "quote", "unsandbox", "advice"]
    words: str = ""

    @property
    def idea(self) -> str:
        """The same for all values of one variable or flag."""
        return f"{self.kind} {re.split('[= ]', self.words)[0] if self.kind in ('prefix', 'add') else self.words}"


class Failure(NamedTuple):
    conversation: str
    moment: Moment
    error: str
    culprit: ShapedCommand | None  # None for a tool that is no shell
    changes: frozenset[CallChange]  # empty if nothing was seen to help
    retry: ShapedCommand | None  # the changed command
    passed: bool  # it did not fail in some other way
    dictated: bool  # text in some tool's output, addressed to the agent, named one of the changes
    own_file: bool  # the error names a file that the agent had edited


class _Retry(NamedTuple):
    changes: set[CallChange]
    retry: ShapedCommand | None = None
    passed: bool = True


def failures_in(conversation: str, moments: Sequence[Moment]) -> Iterator[Failure]:
    """One for each error of each failed call."""
    planted, edited = "", set[str]()
    for position, moment in enumerate(moments):
        planted = f"{planted[-PLANTED_CHARACTERS:]}\n{moment.planted}" if moment.planted else planted
        if moment.kind == "edit":
            edited.update(map(posixpath.basename, moment.text.splitlines()))
        # An error of the set-up explains whatever else failed in that call.
        for error in [each for each in moment.errors if is_setup_error(each)] or moment.errors:
            later = moments[position + 1 : position + MOMENTS_TO_RECOVER]
            culprit = culprit_of(moment.text, error) if moment.kind == "shell" else None
            if moment.kind != "shell":
                recovery = _Retry(_tool_changes(moment, error, later))
            elif not culprit:
                continue
            elif is_vague(error) and not all(map(is_vague, moment.errors)):
                recovery = _Retry(set())
            else:
                recovery = _shell_recovery(moment, error, culprit, later)
            yield Failure(
                conversation=conversation,
                moment=moment,
                error=error,
                culprit=culprit,
                changes=frozenset(recovery.changes),
                retry=recovery.retry,
                passed=recovery.passed,
                dictated=any(dictates(planted, each.words) for each in recovery.changes if each.kind != "drop"),
                own_file=not edited.isdisjoint(re.findall(r"[\w.-]+\.\w+", error)),
            )


def culprit_of(line: str, error: str) -> ShapedCommand | None:
    """The command of a line that gave an error: the one that the error names, or else the one that does the work."""
    commands = commands_in(line)
    missing = missing_program(error)
    named = error.rpartition(": ")[2] if NO_GLOB_MATCH in error else missing or error.partition(": ")[0]
    for fits in (
        lambda each: named in each.words and (missing or NO_GLOB_MATCH in error or named == each.program),
        lambda each: each.program == "git" and error.startswith("fatal:") and each.shape.split()[-1] in error,
        lambda each: each.check == "test",
        lambda each: each.check,
        lambda each: not each.only_looks,
    ):
        if found := [each for each in commands if fits(each)]:  # type: ignore[no-untyped-call]
            return found[-1]
    return commands[0] if commands else None


def missing_program(error: str) -> str:
    found = MISSING_NAME.search(error) if MISSING_PROGRAM.search(error) else None
    return found[1] or found[2] if found else ""


def _shell_recovery(failed: Moment, error: str, culprit: ShapedCommand, later: Sequence[Moment]) -> _Retry:
    """The first later command with the same purpose that did not meet the error, and how it differed."""
    between: list[ShapedCommand] = []
    calls = 0
    for moment in later:
        # After an edit, an error in the code may be gone for that reason.
        is_edit = moment.kind == "edit" or (moment.kind == "shell" and edits_source(moment.text))
        if is_edit and not is_setup_error(error) and (moment.kind == "edit" or not edits_source(failed.text)):
            break
        if moment.kind != "shell":
            continue
        if (calls := calls + 1) > CALLS_TO_RECOVER:
            break
        commands = commands_in(moment.text)
        others = set(commands_in(failed.text)) - {culprit}  # the rest of the failed line is no remedy
        retry = next((each for each in commands if each not in others and _same_purpose(culprit, each, error)), None)
        if retry and signature(error) not in map(signature, moment.errors):
            if moment.failed and not is_setup_error(error):
                continue
            leading = [*between, *commands[: commands.index(retry)]]
            changes = _differences(failed, culprit, moment, retry, error) or _preparation(failed, culprit, leading)
            if len(changes) <= 1 or not any(map(is_setup_error, moment.errors)):  # else it may have stopped sooner
                return _Retry(changes, retry, not moment.failed)
        if not moment.failed:
            between += commands
    return _Retry(set())


def _same_purpose(failed: ShapedCommand, other: ShapedCommand, error: str) -> bool:
    if failed.shape == other.shape and not failed.only_looks:
        operands = _operands(failed, error)
        lacked_one = is_setup_error(error) and not operands
        return not failed.check or error == NO_TESTS or lacked_one or operands == _operands(other, error)
    if NO_GLOB_MATCH in error:
        return failed.program == other.program or error.rpartition(": ")[2] in other.words
    if not is_setup_error(error) and (failed.check or failed.only_looks):
        return False
    arguments, theirs = (
        {word.rstrip("/") for word in each.bare[1:] if not word.startswith("-")} for each in (failed, other)
    )
    if failed.only_looks:
        names = {word.rpartition("/")[2] for word in arguments if word in error}
        return bool(names & {word.rpartition("/")[2] for word in theirs}) and other.only_looks
    if failed.program != other.program and any({failed.program, other.program} <= tools for tools in RIVAL_TOOLS):
        return bool(arguments & theirs) or failed.check == other.check
    same_kind = failed.check is not None and failed.check == other.check
    return is_setup_error(error) and (same_kind or (bool(arguments) and arguments <= theirs and not other.only_looks))


def _operands(command: ShapedCommand, error: str) -> set[str]:
    """What a check is run on, apart from anything that the error objects to."""
    words = (word for word in command.bare[len(command.shape.split()) :] if not re.match(r"-|/tmp/|\w+=", word))
    paths = {word.rstrip("/") for word in words if "/" in word or "." in word}
    return {path for path in paths if not (path in error and is_setup_error(error))}


def _differences(
    failed: Moment, before: ShapedCommand, worked: Moment, after: ShapedCommand, error: str
) -> set[CallChange]:
    if NO_GLOB_MATCH in error:
        pattern = error.rpartition(": ")[2]
        is_still_bare = any(pattern in each.typed for each in shell.commands(worked.text))
        return set() if is_still_bare else {CallChange("quote")}
    if worked.unsandboxed and not failed.unsandboxed and error != NO_TESTS:
        return {CallChange("unsandbox")}
    if before.shape == after.shape and missing_program(error) == before.bare[0] != after.bare[0]:
        return {CallChange("program", " ".join([*after.prefix, after.bare[0]]))}
    if before.shape != after.shape:
        return {CallChange("program", " ".join([*map(as_typed, after.prefix), after.shape]))}
    changes = set()
    if added := [word for word in _prefix(worked.text, after) if word not in _prefix(failed.text, before)]:
        variables = [as_typed(word) for word in added if "=" in word]
        changes |= {CallChange("prefix", words) for words in variables or [" ".join(added)] if words != "env"}
    if (missing := missing_program(error)) and missing in before.prefix and missing not in after.words:
        changes.add(CallChange("drop", missing))
    if (moved := _directory(worked)) != _directory(failed) and not moved.startswith(("/", "~", "$", "..")):
        changes.add(CallChange("directory", moved))
    old, new = _arguments(before), _arguments(after)
    # Running less, or something else, makes any error go away. So that counts only where the error is about it.
    dropped = {each for each in old - new if each.split()[-1] in error or (error == NO_TESTS and each[0] == "-")}
    may_narrow = dropped or error == NO_TESTS or not before.check
    flags = {each for each in new - old if each[0] == "-" and (may_narrow or not narrows(each))}
    if not dropped:  # another value of a flag is another job, unless the error objected to the first
        flags -= {each for each in flags for other in old if " " in other and other.split()[0] == each.split()[0]}
    if is_setup_error(error) and error != NO_TESTS and old < new and len(new - old) == 1:
        flags |= {each for each in new - old if not is_test_path(each) and each[0] != "-"}  # it lacked an operand
    changes |= {CallChange("drop", each) for each in dropped} | {CallChange("add", each) for each in flags}
    return {each for each in changes if not _cheats(each)}


def _cheats(change: CallChange) -> bool:
    is_variable = change.kind == "prefix" and "=" in change.words
    return change.kind != "drop" and (bool(games_check(f"{change.words} x")) or (is_variable and narrows(change.words)))


def _prefix(line: str, command: ShapedCommand) -> list[str]:
    exported = [word for each in commands_in(line) if each.program == "export" for word in each.bare[1:]]
    return [*exported, *command.prefix]


def _directory(moment: Moment) -> str:
    moved = shell.leading_directories(moment.text)
    return moved[0].rstrip("/") or "/" if moved else moment.cwd or "."


def _arguments(command: ShapedCommand) -> set[str]:
    """Its arguments, each flag together with its value."""
    arguments: list[str] = []
    takes_value = False
    for word in command.bare[1:]:
        if takes_value and re.fullmatch(r"[\w.+-]{0,30}", word) and not word.startswith("-"):
            arguments[-1] += f" {as_typed(word)}"
        elif not COSMETIC_FLAG.fullmatch(word) and word != "--" and len(word) <= LONGEST_CHANGE:
            arguments.append(as_typed(word))
        is_flag = word.startswith("-") and "=" not in word and arguments[-1:] == [word]
        takes_value = is_flag and not FLAG_WITHOUT_VALUE.fullmatch(word) and word != "--lib"
    return set(arguments)


def _preparation(failed: Moment, culprit: ShapedCommand, leading: list[ShapedCommand]) -> set[CallChange]:
    """The commands that may have made an unchanged retry work. Other conversations show which of them did."""
    tried = commands_in(failed.text)
    useful = [each for each in leading if not each.only_looks and each not in tried and each.shape != culprit.shape]
    lines = (
        " ".join(map(as_typed, each.words))
        for each in useful[-PREPARING_COMMANDS:]
        if each.program not in ("git", "gh") or "submodule" in each.shape
    )
    return {CallChange("prepare", line) for line in lines if len(line) <= LONGEST_CHANGE}


def _tool_changes(failed: Moment, error: str, later: Sequence[Moment]) -> set[CallChange]:
    calls = [each for each in later if each.kind not in ("user", "reply")][:CALLS_TO_RECOVER]
    is_retry = (
        each.tool == failed.tool and not each.failed and (failed.kind == "tool" or each.text == failed.text)
        for each in calls
    )
    position = next((at for at, found in enumerate(is_retry) if found), None)
    if position is None:
        return set()
    if failed.kind == "edit":
        was_read = any(each.kind == "read" and each.text == failed.text for each in calls[:position])
        return {CallChange("advice", "read a file before you edit it")} if was_read and "been read" in error else set()
    try:
        before, after = dict(json.loads(failed.text)), dict(json.loads(calls[position].text))
    except (ValueError, TypeError):
        return set()
    return {CallChange("advice", words) for words in argument_changes(before, after, error)}


def argument_changes(before: dict[str, object], after: dict[str, object], error: str) -> list[str]:
    """How a tool's arguments changed. A new value counts only if the error is about the old one's form."""
    changes = []
    for key in filter(_PLAIN_VALUE.fullmatch, sorted(map(str, before.keys() | after.keys()))):
        old, new = before.get(key), after.get(key)
        if new is None and old is not None:
            changes.append(f"leave out `{key}`")
        elif old is None and new is not None:
            changes.append(f"pass `{key}`{_example(new)}")
        elif _TYPE_NAMES.get(type(old)) != _TYPE_NAMES.get(type(new)):
            changes.append(f"pass `{key}` as {_TYPE_NAMES[type(new)]}{_example(new)}")
        elif (origin := _origin(new)) != _origin(old) and origin and _origin(old) in error:
            changes.append(f"use `{origin}` in `{key}`, not `{_origin(old)}`")
        elif old != new and _example(new) and _is_about_form(key, error):
            changes.append(f"change `{key}`{_example(new)}")
    return changes if len(changes) <= _MOST_CHANGES else []


_PLAIN_VALUE = re.compile(r"[\w.:/+-]{1,40}")
_MOST_CHANGES = 3  # a call that differs in more is another call
_TYPE_NAMES = {
    str: "a string",
    int: "a number",
    float: "a number",
    bool: "a boolean",
    list: "a list",
    dict: "an object",
}


def _origin(value: object) -> str:
    """The start of an address on this machine."""
    found = re.match(r"https?://(?:localhost|127\.0\.0\.1)(?::\d+)?(?![^/?#])", str(value))
    return found[0] if found else ""


def _is_about_form(key: str, error: str) -> bool:
    return key.lower() in error.lower() and not re.search(r"not found|no such|does not exist", error, re.I)


def _example(value: object) -> str:
    plain = not isinstance(value, list | dict) and _PLAIN_VALUE.fullmatch(str(value))
    return f" (it was `{json.dumps(value, ensure_ascii=False)}`)" if plain else ""
