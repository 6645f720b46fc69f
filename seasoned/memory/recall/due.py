"""Decides whether a trigger is due. The hook, backtests and graders all ask here, so they get the same answer.

The hook imports this before and after every call, so the shell reader is loaded only for a line that may match.
"""

from collections.abc import Iterable

from seasoned.memory.recall.calls import Call, ShellRun, is_in_folder
from seasoned.memory.recall.globs import matches_globs
from seasoned.memory.recall.trigger import TriggerFields, is_for_any_tool

Checks = dict[str, tuple[float, bool]]  # for each part of a required command, when it last ran and whether it passed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Protocol

    from seasoned.base.edits import FileEdit
    from seasoned.memory.recall.command_patterns import PlacedCommand

    class Work(Protocol):
        """What has been done so far."""

        def changes(self) -> Mapping[str, float]:
            """When each changed file was last changed."""

        def checks(self, trigger: TriggerFields, since: float) -> Checks:
            """The runs of the trigger's required command. Those before `since` may be left out."""


LONGEST_PATH = 200
NOW = float("inf")


def is_due_after(trigger: TriggerFields, call: Call) -> bool:
    """Whether a trigger after a call, or at a file, adds its lesson to this call's result."""
    if trigger.at == "file":
        return any(matches_globs(trigger.paths, path) for path in call.files())
    if trigger.at != "after" or trigger.error not in call.output:
        return False
    if not _is_same_tool(trigger.tool, call.tool) and not (call.failed and is_for_any_tool(trigger)):
        return False
    is_status_hidden = call.failed is None or "|" in call.line
    if trigger.when == "failed" and not call.failed and not (trigger.error and is_status_hidden):
        return False
    ran = runs_in(trigger.command, call.line, call.cwd) if call.tool == "shell" and trigger.command else None
    folders = [call.cwd] if ran is None else [each.folder for each in ran]
    if ran is None and trigger.directory and call.line:
        from seasoned.base.shell import directory_of

        folders = [directory_of(call.line, call.cwd)]
    if not any(is_in_folder(folder, trigger.directory) for folder in folders):
        return False
    if trigger.when != "worked":
        return True
    from seasoned.base.output import shows_failure
    from seasoned.memory.recall.check_runs import only_describes

    is_idle = bool(ran) and all(only_describes(each.command) for each in ran or ())
    return not (call.failed or is_idle or (is_status_hidden and shows_failure(call.output)))


def due_before(trigger: TriggerFields, call: Call, work: "Work") -> str | None:
    """None unless the trigger refuses this call. Otherwise what is missing, if its lesson leaves that unsaid."""
    if trigger.at == "edit":
        return "" if edits_named(trigger, call.edits()) else None
    if trigger.at != "command" or not (ran := _guarded(trigger, call.line, call.cwd, call.unsandboxed)):
        return None
    if not trigger.require:
        return ""
    from seasoned.memory.recall.check_runs import only_describes, runs_of
    from seasoned.memory.recall.command_patterns import pattern_parts, placed_commands, working_folder

    ran = [each for each in ran if not only_describes(each.command) and not call.is_elsewhere(working_folder(each))]
    if not ran:
        return None  # this project's check says nothing about another repository
    parts = pattern_parts(trigger.require)
    order = [each.command for each in placed_commands(call.line, call.cwd)]
    edits = [each for each in call.edits() if each.position < order.index(ran[0].command) and _counts(trigger, each)]
    since_the_edits = order[max((each.position for each in edits), default=0) :]
    found = {key_of(part): runs_of(part, call.line, call.cwd, until=ran[0].command) for part in parts}
    first = {key: (NOW, True) for key, runs in found.items() if any(each in since_the_edits for each in runs)}
    if first.keys() == found.keys():
        return None
    changes = _watched(trigger, {**work.changes(), **{each.path: NOW for each in edits}})
    return _unchecked(trigger, changes, work, first) if changes or not trigger.if_changed else None


def _counts(trigger: TriggerFields, edit: "FileEdit") -> bool:
    """Whether an edit in the guarded line calls for the check. A log or a message that the line writes does not."""
    if trigger.if_changed:
        return matches_globs(trigger.if_changed, edit.path)
    from seasoned.base.shell.invocation import SOURCE_FILE

    return bool(SOURCE_FILE.search(edit.path))


def due_at_finish(trigger: TriggerFields, work: "Work") -> str | None:
    """None unless the trigger sends the agent back. Otherwise what is missing."""
    if trigger.at != "finish" or not (changes := _watched(trigger, work.changes())):
        return None
    if trigger.require:
        return _unchecked(trigger, changes, work, {})
    if any(matches_globs(trigger.paths, path) for path in work.changes()):
        return None
    return f"{_some(changes)} changed, and {' or '.join(trigger.paths)} did not."


def edits_named(trigger: TriggerFields, edits: "Iterable[FileEdit]") -> "list[FileEdit]":
    named = (edit for edit in edits if matches_globs(trigger.paths, edit.path))
    return [edit for edit in named if not trigger.adding or edit.adds(trigger.adding)]


def verdicts_in(trigger: TriggerFields, run: ShellRun) -> dict[str, bool]:
    """For each part of the required command that a line ran, whether it showed no failure. `a && b` has two parts."""
    if not may_run(trigger.require, run.line):
        return {}
    from seasoned.memory.recall.check_runs import runs_of, shows_no_failure
    from seasoned.memory.recall.command_patterns import pattern_parts

    found = {key_of(part): runs_of(part, run.line, run.cwd) for part in pattern_parts(trigger.require)}
    return {key: shows_no_failure(ran, run) for key, ran in found.items() if ran}


def key_of(part: "PlacedCommand") -> str:
    return " ".join([part.folder, *part.command.words])


def may_run(pattern: str, line: str) -> bool:
    """A quick test without parsing. If it is False, the line runs none of the pattern's commands."""
    if not _MARKS.isdisjoint(pattern):
        return True
    program, *rest = pattern.split() or [""]
    if "'" in line or '"' in line or "\\" in line:
        line = line.replace("'", "").replace('"', "").replace("\\", "")
    program = program.rpartition("/")[2].partition("=")[0]
    # The other programs' subcommands and all options may have a second spelling.
    words = [program, *(word for word in rest[:1] if program == "git" and word.isalpha())]
    return all(word in line for word in words)


_MARKS = frozenset("'\"\\;|&<>()$#`*")


def _watched(trigger: TriggerFields, changes: "Mapping[str, float]") -> dict[str, float]:
    globs = trigger.if_changed
    return {path: time for path, time in changes.items() if not globs or matches_globs(globs, path)}


def _unchecked(trigger: TriggerFields, changes: dict[str, float], work: "Work", passed: Checks) -> str | None:
    """A run that ended with a change counts, since a formatter changes files itself."""
    from seasoned.memory.recall.command_patterns import pattern_parts

    last = max(changes.values(), default=0)
    checks = work.checks(trigger, last) | passed
    runs = [checks.get(key_of(part), (0, False)) for part in pattern_parts(trigger.require)]
    if all(has_passed and time >= last for time, has_passed in runs):
        return None
    if not changes:
        return f"`{trigger.require}` has not passed yet."
    return f"{_some(changes)} changed, and `{trigger.require}` has not passed since."


def _some(changes: dict[str, float]) -> str:
    more = f" and {len(changes) - 1} more" if len(changes) > 1 else ""
    return max(changes, key=changes.__getitem__)[:LONGEST_PATH] + more


def _guarded(trigger: TriggerFields, line: str, cwd: str, unsandboxed: bool) -> "list[PlacedCommand]":
    """The commands in the line before which the trigger stands."""
    if not line or (unsandboxed and trigger.unless_unsandboxed):
        return []
    if trigger.unquoted_glob and "*" not in line and "?" not in line and "[" not in line:
        return []
    if any(word.isalnum() and word not in line for word in trigger.having):
        return []
    return [each for each in runs_in(trigger.command, line, cwd) if _meets(trigger, each)]


def runs_in(pattern: str, line: str, cwd: str = "") -> "list[PlacedCommand]":
    """The runs of the last command of a pattern, if the line runs all of its commands."""
    if not may_run(pattern, line):
        return []
    from seasoned.memory.recall.command_patterns import is_named_by, pattern_parts, placed_commands

    ran = placed_commands(line, cwd)
    found = [
        [each for each in ran if is_named_by(part.command.words, each) and is_in_folder(each.folder, part.folder)]
        for part in pattern_parts(pattern)
    ] or [ran]
    return found[-1] if all(found) else []


def _meets(trigger: TriggerFields, placed: "PlacedCommand") -> bool:
    from seasoned.memory.recall.command_patterns import asks_for_help, has_unquoted_glob, has_word

    if trigger.unquoted_glob and not has_unquoted_glob(trigger.unquoted_glob, placed.command):
        return False
    is_excused = any(has_word(word, placed) for word in trigger.unless) or asks_for_help(trigger.command, placed)
    return all(has_word(word, placed) for word in trigger.having) and not is_excused


def _is_same_tool(wanted: str, tool: str) -> bool:
    """Cursor does not name an MCP tool's server, so there the tool's own name decides."""
    return wanted == tool or (tool.startswith("mcp____") and wanted.endswith(tool.removeprefix("mcp__")))
