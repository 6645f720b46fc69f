"""Tells whether a command in a shell line passed, from the line's exit status and from its output."""

import re
from itertools import pairwise

from seasoned.base.output import last_verdict, ran_no_tests, sums_up_a_failure
from seasoned.base.shell import Command, commands, launched, parse, program_name
from seasoned.base.shell.check_kinds import forces_a_pass, kind_of
from seasoned.base.shell.exit_status import TooComplexError, possible_passes
from seasoned.recall.command_patterns import PlacedCommand, is_named_by, placed_commands
from seasoned.recall.due import ShellRun, is_in_folder

_RUN_SCRIPTS = ("npm", "pnpm", "yarn")  # for these `run` may be left out
_ONLY_DESCRIBES = {"--help", "-h", "--version", "--dry-run", "--no-run", "--list"}


def verdict_of(ran: list[Command], line: str, exit_code: int | None, output: str) -> str:
    """The verdict on some commands of the line taken together: "passed", "failed" or "unknown"."""
    if any(_ONLY_DESCRIBES & {*each.words} for each in ran):
        return "unknown"
    others = [each for each in commands(line) if each not in ran and kind_of(each.words)]
    is_heeded = _is_heeded(ran, line) and not any(forces_a_pass(each.words) for each in ran)
    if (printed := _printed_status(ran, line, output)) is not None:
        exit_code, is_heeded = printed, True
    elif exit_code and commands(line)[-1] not in ran:
        exit_code = None  # a later command may have failed
    if exit_code:
        return "failed"
    if sums_up_a_failure(output) and not others:
        return "failed"
    if ran_no_tests(output) and not others:
        return "unknown"
    if exit_code == 0 and is_heeded:
        return "passed"
    kinds = {kind_of(each.words) == "test" for each in ran}
    if not others:
        return last_verdict(output)
    if len(kinds) > 1 or kinds & {kind_of(each.words) == "test" for each in others}:
        return "unknown"  # nothing shows whose output it is
    return last_verdict(output, of_tests=kinds.pop())


def still_failing(runs: list[ShellRun]) -> list[str]:
    """The lines whose check failed and was the last of its kind. Passing tests do not make up for a failed linter."""
    latest: dict[str | None, str] = {}
    for run in runs:
        checks = [each for each in commands(run.line) if kind_of(each.words)]
        verdict = verdict_of(checks, run.line, run.exit_code, run.output) if checks else "unknown"
        if verdict != "unknown":
            latest |= {kind_of(each.words): run.line if verdict == "failed" else "" for each in checks}
    return list(dict.fromkeys(filter(None, latest.values())))


def runs_of(wanted: PlacedCommand, line: str, cwd: str) -> list[Command]:
    """The commands in the line that run one part of a finish trigger's command."""
    words, found = _without_run(wanted.command.words), []
    for placed in placed_commands(line, cwd):
        plain = Command()
        plain.words = _without_run(placed.command.words)
        is_named = is_named_by(words, PlacedCommand(plain, placed.folder, placed.inherited))
        if is_named and is_in_folder(placed.folder, wanted.folder):
            found.append(placed.command)
    return found


def _without_run(words: list[str]) -> list[str]:
    real = launched(words)
    if real and program_name(real[0]) in _RUN_SCRIPTS and "run" in real:
        at = len(words) - len(real) + real.index("run")
        return words[:at] + words[at + 1 :]
    return words


def _is_heeded(ran: list[Command], line: str) -> bool:
    """Whether the line exits 0 only if these commands ran and passed."""
    try:
        passes = possible_passes(parse(line).pipelines, {*ran}, {*ran}, set())
    except TooComplexError:
        return False
    return not (passes.lost or passes.skips_the_check or parse(line).problem)


def _printed_status(ran: list[Command], line: str, output: str) -> int | None:
    """The status that the line itself prints, as `make lint; echo "exit $?"` and `make lint && echo ok` do."""
    for pipeline, following in pairwise(parse(line).pipelines):
        echo = following.commands[0]
        if pipeline.commands[:1] != ran or pipeline.negated or not isinstance(echo, Command):
            continue
        text, is_piped = " ".join(echo.words[1:]), len(pipeline.commands) > 1
        if echo.words[:1] != ["echo"] or not text:
            continue
        status = r"\$\{(?:PIPESTATUS\[0\]|pipestatus\[1\])\}" + ("" if is_piped else r"|\$\?")
        if len(around := re.split(status, text)) == 2:
            found = re.findall(rf"(?m)^{re.escape(around[0])}(\d{{1,3}}){re.escape(around[1])}\s*$", output)
            return int(found[0]) if len(found) == 1 else None
        if pipeline.then == "&&" and not is_piped and line.count(text) == 1 and text in output.splitlines():
            return 0
    return None
