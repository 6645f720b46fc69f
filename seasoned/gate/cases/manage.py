"""Adds and drops cases for a person, and retires those that no longer hold."""

import os
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import Project, find_project
from seasoned.base.redact import redact
from seasoned.base.shell import simple_commands
from seasoned.base.shell.check_kinds import script_of
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.changed_tests import changed_tests, is_source_with_tests
from seasoned.checks.confirm import NEEDS_MORE
from seasoned.checks.masking import read_check
from seasoned.checks.results import combined
from seasoned.checks.run import CheckRunner, made_relative, refusal, shows_failure
from seasoned.checks.sandbox.process import CANNOT_START
from seasoned.checks.verify import NO_SNAPSHOT, refuse_oversized
from seasoned.gate.cases.admit import admit
from seasoned.gate.cases.task_text import MAX_TASK_CHARS
from seasoned.memory.store.codes import NoCaseReason
from seasoned.memory.store.records import Case, Check, CheckResult
from seasoned.memory.store.settings import Settings
from seasoned.memory.store.store import Scope


class Soundness(NamedTuple):
    sound: bool | None  # None: it could not be tried here
    reason: str = ""


def checkout(scope: Scope, root: str) -> Project:
    """The checkout in which work was done, or the project's own if that worktree has gone."""
    project = find_project(root)
    return project if os.path.isdir(root) and project.id == scope.project.id else scope.project


def case_settings(settings: Settings, case: Case) -> Settings:
    return settings.without_waiver() if case.origin == "imported" else settings


def given_check(scope: Scope, command: str, cwd: str = "") -> Check:
    """Validate a person's check, and make its paths relative."""
    if not command.strip():
        raise SeasonedError("The check is empty. Give a command that exits 0 when the task is done.")
    check = Check(run=command.strip(), cwd=cwd)
    refuse_oversized([check])
    if redact(command) != command:
        raise SeasonedError("That check holds a secret, which Seasoned never stores. Give one that needs none.")
    if why := refusal(check, scope.project.root):
        raise SeasonedError(why)
    if not os.path.isdir(os.path.join(scope.project.root, cwd)):
        raise SeasonedError(f"{cwd[:200]!r} is not a folder of this project. Give `--cwd` relative to its root.")
    return made_relative(check, scope.project.root)


def add_case(scope: Scope, task: str, checks: list[Check], held_out: bool = False) -> tuple[Case, list[CheckResult]]:
    """A case from the tree as it is: a task to solve if the check fails now, a guard if it passes.

    If that very case is there already, it is returned with no results.
    """
    if not 0 < len(task.strip()) <= MAX_TASK_CHARS:
        raise SeasonedError(f"Give a task of 1 to {MAX_TASK_CHARS:,} characters that an agent could work from.")
    if not (snapshot := take_snapshot(scope.project, requested=True)):
        raise SeasonedError(NO_SNAPSHOT)
    alike = scope.store.cases.having(
        project=scope.project.id, state="active", start=snapshot, task=redact(task.strip())
    )
    for twin in alike:
        if twin.checks == checks:
            return twin, []
    for check in checks:
        if check.run and (reading := read_check(check.run)).flaw and not reading.bare:
            raise SeasonedError(f"{check} cannot fail, or may hide a failure: {reading.flaw}. Give the bare command.")
    runner = CheckRunner(scope.project, scope.settings)
    results = runner.run(snapshot, checks)
    for result, live in zip(results, runner.run(snapshot, checks, live=True), strict=True):
        if result.doubt == "no-sandbox":
            raise SeasonedError(result.evidence)
        if {result.verdict, live.verdict} == {"passed", "failed"}:
            raise SeasonedError(f"A replay cannot repeat {result.check}. {NEEDS_MORE} See `sandbox.lend`.")
        if live.doubt == "left-out":
            result.warnings += [warning for warning in live.warnings if warning not in result.warnings]
        if result.exit_code == CANNOT_START:
            result.warnings.append("Its command was not found. Unless the task creates it, no replay can pass.")
        elif result.verdict != "passed" and (script := _missing_script(scope.project.root, result.check)):
            result.warnings.append(f"There is no {script}. Unless the task creates it, no replay can pass.")
    case = Case(project=scope.project.id, root=scope.project.root, origin="person", task=task.strip(), start=snapshot)
    case.checks, case.held_out = checks, held_out
    case.end = snapshot if combined(results) == "passed" else None
    return admit(scope, runner, case), results


def _missing_script(root: str, check: Check) -> str | None:
    """The script that the check runs, if it does not exist. With several commands, an earlier one may create it."""
    commands = list(simple_commands(check.run))
    script = script_of(commands[0]) if len(commands) == 1 else None
    if not script or "." not in script or set(script) & set("*?$~"):
        return None
    return None if os.path.exists(os.path.join(root, check.cwd, script)) else script


def drop_case(scope: Scope, case: Case) -> None:
    with scope.store.transaction():
        scope.store.cases.delete_having(id=case.id)
        if case.episode:
            scope.store.episodes.update(case.episode, loss=NoCaseReason.DROPPED)


def rerun(scope: Scope, case: Case) -> Soundness:
    """Retire a case whose checks no longer tell its start from its solution, and restore one that is valid again."""
    soundness = _soundness(CheckRunner(checkout(scope, case.root), case_settings(scope.settings, case)), case)
    if soundness.sound is not None:
        case.state, case.reason = "active" if soundness.sound else "retired", soundness.reason
        scope.store.cases.update(case.id, state=case.state, reason=case.reason)
    return soundness


def _soundness(runner: CheckRunner, case: Case) -> Soundness:
    if not all(map(runner.snapshots.exists, filter(None, (case.start, case.end)))):
        return Soundness(False, "Its snapshot is gone.")
    differing = changed_tests(runner.snapshots, case.start, case.end or case.start, case.checks).paths
    if any(is_source_with_tests(path) and path not in case.overlay for path in differing):
        return Soundness(False, "Its tests are inside a source file, and its start lacks them.")
    results = runner.run(case.end or case.start, case.checks)
    for result in results:
        if result.doubt in ("no-sandbox", "stopped"):
            return Soundness(None, result.evidence)
        if result.doubt == "sandbox" or (case.end and result.verdict != "passed"):
            return Soundness(False, f"{result.check} no longer works: {result.evidence[-400:]}")
    is_a_task = case.checks and case.start != case.end
    if is_a_task and not (runner.fails(case.start, case.checks) if case.end else any(map(shows_failure, results))):
        return Soundness(False, "Its check now passes before any work is done.")
    return Soundness(True)
