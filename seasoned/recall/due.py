"""Decides whether a trigger is due, and says a trigger in plain words.

These functions are pure, so the hook, backtests and graders all get the same answer. They take a `store.records.Due`,
or what `dues_in` reads from its stored form. The hook imports this before every call, so the shell reader is loaded
only for a line that may match.
"""

import os
from collections import namedtuple
from collections.abc import Iterable, Sequence

from seasoned.recall.edits import FileEdit
from seasoned.recall.globs import matches_globs
from seasoned.recall.trigger import TriggerLike

TYPE_CHECKING = False
if TYPE_CHECKING:
    from seasoned.recall.command_patterns import PlacedCommand

MAX_LINE = 100_000  # the rest of a longer line is not read

# A shell line that ran. `exit_code` is None if the host did not say, and `cwd` is from the project's root.
ShellRun = namedtuple("ShellRun", ["line", "exit_code", "output", "cwd"], defaults=[""])


def is_due_before_command(due: TriggerLike, line: str, cwd: str = "", unsandboxed: bool = False) -> bool:
    """Whether a trigger speaks before a shell line, for a command in it or for an edit that it shows.

    `cwd` is from the project's root. `unsandboxed` says that the agent asked to run outside its host's sandbox.
    """
    line = line[:MAX_LINE]
    if due.at == "edit":
        from seasoned.recall.shell_edits import shell_edits

        return is_due_before_edit(due, shell_edits(line, cwd))
    if due.at != "command" or (unsandboxed and due.unless_unsandboxed) or not may_match(due, line):
        return False
    from seasoned.recall.command_patterns import pattern_parts, placed_commands

    ran = placed_commands(line, cwd)
    found = [[each for each in ran if _is_run_of(part, each)] for part in pattern_parts(due.command)] or [ran]
    return all(found) and any(_meets(due, each) for each in found[-1])


def may_match(due: TriggerLike, line: str) -> bool:
    """A quick test without parsing. If it is False, a command trigger is not due."""
    if due.unquoted_glob and "*" not in line and "?" not in line and "[" not in line:
        return False
    if any(mark in due.command for mark in "'\"\\;|&<>()$#`"):
        return True
    words = [word for word in due.command.split() if not word.startswith("-") or word.startswith("--")]
    pieces = [word.rpartition("/")[2].partition("=")[0] for word in words] + due.unquoted_glob.split()
    pieces += [word for word in due.having if word.isalnum()]
    bare = line.replace("'", "").replace('"', "").replace("\\", "")
    return all(part in bare for piece in pieces for part in piece.split("*"))


def is_due_before_edit(due: TriggerLike, edits: Iterable[FileEdit]) -> bool:
    """Whether a trigger speaks before these edits, whose paths are from the project's root."""
    return bool(edits_named(due, edits))


def edits_named(due: TriggerLike, edits: Iterable[FileEdit]) -> list[FileEdit]:
    if due.at != "edit":
        return []
    return [edit for edit in edits if matches_globs(due.paths, edit.path) and (not due.adding or edit.adds(due.adding))]


def is_due_at_finish(due: TriggerLike, changed: Sequence[str], runs: Sequence[ShellRun]) -> bool:
    """Whether a trigger speaks as a turn ends, given the paths that the turn changed and the lines that ran since."""
    if not applies_at_finish(due, changed):
        return False
    if due.paths:
        return not any(matches_globs(due.paths, path) for path in changed)
    verdicts: dict[str, str] = {}
    for run in runs:
        verdicts |= {part: verdict for part, verdict in verdicts_in(due, run).items() if verdict != "unknown"}
    return not has_passed(due, verdicts)


def applies_at_finish(due: TriggerLike, changed: Sequence[str]) -> bool:
    """Whether the turn changed anything that a finish trigger cares about."""
    return due.at == "finish" and any(not due.if_changed or matches_globs(due.if_changed, path) for path in changed)


def verdicts_in(due: TriggerLike, run: ShellRun) -> dict[str, str]:
    """The verdict on each part of a finish trigger's command that a line ran. `a && b` has two parts."""
    from seasoned.recall.check_runs import runs_of, verdict_of
    from seasoned.recall.command_patterns import pattern_parts

    line, verdicts = run.line[:MAX_LINE], {}
    for part in pattern_parts(due.require):
        if ran := runs_of(part, line, run.cwd):
            verdicts[_key_of(part)] = verdict_of(ran, line, run.exit_code, run.output)
    return verdicts


def has_passed(due: TriggerLike, verdicts: dict[str, str]) -> bool:
    """Whether each part of a finish trigger's command passed, by the verdicts that `verdicts_in` gave."""
    if not verdicts:
        return False
    from seasoned.recall.command_patterns import pattern_parts

    return all(verdicts.get(_key_of(part)) == "passed" for part in pattern_parts(due.require))


def is_in_folder(folder: str, parent: str) -> bool:
    parent = os.path.normpath(parent)
    return parent == "." or (os.path.normpath(folder) + os.sep).startswith(parent + os.sep)


def _key_of(part: "PlacedCommand") -> str:
    return " ".join([part.folder, *part.command.words])


def _is_run_of(wanted: "PlacedCommand", placed: "PlacedCommand") -> bool:
    from seasoned.recall.command_patterns import is_named_by

    return is_named_by(wanted.command.words, placed) and is_in_folder(placed.folder, wanted.folder)


def _meets(due: TriggerLike, placed: "PlacedCommand") -> bool:
    from seasoned.recall.command_patterns import has_unquoted_glob, has_word

    if due.unquoted_glob and not has_unquoted_glob(due.unquoted_glob, placed.command):
        return False
    return all(has_word(word, placed) for word in due.having) and not any(has_word(word, placed) for word in due.unless)
