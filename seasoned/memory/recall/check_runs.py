"""Tells whether a command in a shell line passed, from the line's exit status and from its output."""

import re
from itertools import pairwise

from seasoned.base.output import (
    failed_test_files,
    last_verdict,
    names_a_fault_in_the_source,
    ran_no_tests,
    shows_failure,
    sums_up_a_failure,
)
from seasoned.base.shell import Command, commands, launched, parse, program_name, walk
from seasoned.base.shell.check_kinds import forces_a_pass, kind_of, script_of
from seasoned.base.shell.exit_status import TooComplexError, can_pass, possible_passes
from seasoned.base.shell.filters import prints_alone, would_show_errors
from seasoned.base.shell.launchers import VALUED_OPTIONS
from seasoned.memory.recall.baselines import without_baselines
from seasoned.memory.recall.calls import ShellRun, is_in_folder
from seasoned.memory.recall.command_patterns import PlacedCommand, is_named_by, placed_commands

_RUN_SCRIPTS = ("npm", "pnpm", "yarn")  # for these `run` may be left out
_ONLY_DESCRIBES = {"--help", "-h", "--version", "--dry-run", "--no-run", "--list"}
_LEAVES_OUT = ("--ignore", "--deselect", "--exclude", "--testPathIgnore")
_SHELL_GAVE_UP = r"(?im)^(?:\S*sh|\(eval\)|cd):.*(?:\bnot found|no such file or directory|can't cd)"


def verdict_of(ran: list[Command], line: str, exit_code: int | None, output: str) -> str:
    """The verdict on some commands of the line taken together: "passed", "failed" or "unknown".

    Their own exit status decides where it is known, whatever they printed.
    """
    if any(_ONLY_DESCRIBES & {*each.words} for each in ran):
        return "unknown"
    others = [each for each in commands(line) if each not in ran and kind_of(each.words)]
    if printed := _printed_status(ran, line, output):
        return "failed"
    if exit_code and commands(line)[-1] in ran and not any(_is_heeded([each], line) for each in others):
        return "failed"
    is_heeded = _is_heeded(ran, line) and not any(forces_a_pass(each.words) for each in ran)
    if printed == 0 or (exit_code == 0 and is_heeded):
        return "unknown" if ran_no_tests(output) and not others else "passed"
    if not others:
        if sums_up_a_failure(output):
            return "failed"
        verdict = "unknown" if ran_no_tests(output) else last_verdict(output)
        return "unknown" if verdict == "failed" and not prints_alone(ran, line) else verdict
    kinds = {kind_of(each.words) == "test" for each in ran}
    if len(kinds) > 1 or kinds & {kind_of(each.words) == "test" for each in others}:
        return "unknown"  # nothing shows whose output it is
    is_test, tests = kinds.pop(), last_verdict(output, of_tests=True)
    if (
        is_heeded
        and not is_test
        and tests != "unknown"
        and commands(line).index(ran[-1]) < commands(line).index(others[0])
    ):
        return "passed"  # or the tests would not have run
    if exit_code and not is_test and tests == "unknown" and names_a_fault_in_the_source(output):
        return "failed"
    return last_verdict(output, of_tests=is_test)


def still_failing(runs: list[ShellRun]) -> list[str]:
    """The lines whose check failed, with no run of its kind since that passed or showed nothing wrong.

    Passing tests do not make up for a failed linter. A failure that may be of either kind is cleared by either.
    """
    failures: dict[frozenset[str | None], ShellRun] = {}
    for run in filter(None, without_baselines(runs)):
        checks = [each for each in commands(run.line, substitutions=False) if kind_of(each.words)]
        by_kind = {
            kind_of(each.words): [one for one in checks if kind_of(one.words) == kind_of(each.words)] for each in checks
        }
        verdicts = {kind: verdict_of(ran, run.line, run.exit_code, run.output) for kind, ran in by_kind.items()}
        for kind, verdict in verdicts.items():
            for kinds, failed in list(failures.items()):
                is_settled = kind in kinds and (verdict != "unknown" or _seems_cured(by_kind[kind], run, failed))
                if is_settled and (verdict == "failed" or not tests_other_files(run, failed)):
                    del failures[kinds]
        failures |= {frozenset([kind]): run for kind, verdict in verdicts.items() if verdict == "failed"}
        suspects = frozenset(kind for kind, verdict in verdicts.items() if verdict == "unknown")
        is_unplaced = suspects and len(verdicts) > 1 and "failed" not in verdicts.values()
        if is_unplaced and verdict_of(checks, run.line, run.exit_code, run.output) == "failed":
            failures[suspects] = run
    return list(dict.fromkeys(run.line for run in failures.values()))


def tests_other_files(run: ShellRun, failed: ShellRun) -> bool:
    """Whether a run names test files or folders, and surely none of those that the failed one reported."""
    if not (failing := failed_test_files(failed.output)):
        return False
    known, tests = " ".join([*failing, failed.cwd]), [at for at in commands(run.line) if kind_of(at.words) == "test"]
    for command in tests:
        words = [word for word in launched(command.words) if word != script_of(command.words)][1:]
        paths = {word for word in words if re.search(r"/|\.\w{1,4}(?::|$)", word) and not re.search("^-|=", word)}
        values = {word for before, word in pairwise(words) if before in VALUED_OPTIONS or re.match(r"--\w", before)}
        names = (re.sub(r":.*|[/.]+$", "", path).rpartition("/")[2] for path in paths)
        is_unclear = any(word.startswith(_LEAVES_OUT) or re.search(r"[$*?{`]", word) for word in words)
        if is_unclear or paths <= values or any(name in known or f"cd {name}" in failed.line for name in names):
            return False
    return bool(tests) and not any(path in run.output for path in failing)


def _seems_cured(ran: list[Command], run: ShellRun, failed: ShellRun) -> bool:
    """Whether a run whose status is hidden shows no error, where it would. Many tools say nothing when all is well."""
    if any(_ONLY_DESCRIBES & {*each.words} or forces_a_pass(each.words) for each in ran):
        return False
    said, said_before = ([row.strip() for row in each.output.strip().splitlines()] for each in (run, failed))
    if (said and said == said_before[-len(said) :]) or names_a_fault_in_the_source(run.output):
        return False
    if shows_failure(run.output) if prints_alone(ran, run.line) else ran_no_tests(run.output):
        return False
    return any(would_show_errors(each, run.line, run.exit_code, run.output) for each in ran)


def runs_of(wanted: PlacedCommand, line: str, cwd: str, until: Command | None = None) -> list[Command]:
    """The commands in the line that run one part of a required command, before the command `until` if it is given."""
    words, found = _without_run(wanted.command.words), []
    pipelines = parse(line).pipelines
    fallbacks = [pipeline for before, pipeline in pairwise(pipelines) if before.then == "||"]
    idle = set(walk(fallbacks + [pipeline for pipeline in pipelines if until and pipeline.then == "&"]))
    for placed in placed_commands(line, cwd):
        if placed.command is until:
            break
        plain = Command()
        plain.words = _without_run(placed.command.words)
        is_named = is_named_by(words, PlacedCommand(plain, placed.folder, placed.inherited))
        is_real = placed.command not in idle and only_describes(placed.command) <= only_describes(wanted.command)
        if is_named and is_real and is_in_folder(placed.folder, wanted.folder):
            found.append(placed.command)
    return [each for each in found if can_pass(pipelines, each, until)]


def only_describes(command: Command) -> bool:
    is_dry_make = "-n" in command.words and "make" in command.words
    return is_dry_make or not _ONLY_DESCRIBES.isdisjoint(command.words)


def shows_no_failure(ran: list[Command], run: ShellRun) -> bool:
    """Whether these commands satisfy a trigger. A quiet check behind a pipe proves no pass, but it was done."""
    if (verdict := verdict_of(ran, run.line, run.exit_code, run.output)) != "unknown":
        return verdict == "passed"
    gated = set(walk([pipeline for before, pipeline in pairwise(parse(run.line).pipelines) if before.then == "&&"]))
    if gated.issuperset(ran) and re.match(_SHELL_GAVE_UP, run.output.lstrip()):
        return False  # the line broke off before the check
    if any(each not in ran and kind_of(each.words) for each in commands(run.line)):
        return True  # what went wrong may be the other check's
    pipelines = [each for each in parse(run.line).pipelines if getattr(each.commands[0], "words", [])[:1] != ["cd"]]
    is_chained = any(each.then == "&&" for each in pipelines)  # so it may have failed, or never have started
    shows_errors = shows_failure(run.output) or names_a_fault_in_the_source(run.output)
    return not (run.exit_code and is_chained) and not (shows_errors and prints_alone(ran, run.line))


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
