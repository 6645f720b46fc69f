"""Verifies the tree as it is now, for an agent that waits for the answer."""

import os
from threading import Event
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.snapshot import settled, take_snapshot
from seasoned.checks.changed_tests import changed_tests
from seasoned.checks.confirm import rests_on_the_checkout
from seasoned.checks.results import combined
from seasoned.checks.run import CheckRunner, check_live_file, made_relative, refusal, result_of, shows_failure, unknown
from seasoned.checks.sandbox.process import run_capped
from seasoned.checks.sandbox.usage import Limits
from seasoned.checks.tampering import ALREADY_PASSED, check_tampering, head_snapshot
from seasoned.checks.trust import trusted_argv
from seasoned.memory.store.record_base import Basis, Verdict
from seasoned.memory.store.records import Check, CheckResult
from seasoned.memory.store.store import Scope

MAX_CHECKS = 20
MAX_CHECK_CHARS = 10_000
SLOW_SECONDS = 30  # a slower check is compared with the start in the background, not while the agent waits
NO_SNAPSHOT = (
    "This folder cannot be snapshotted: it is the home folder or the root. Pass the project's own folder as `project`."
)


class Verification(NamedTuple):
    verdict: Verdict
    results: list[CheckResult]
    snapshot: str | None
    shows_work: bool | None = None  # whether a check that passes did not at the start; None if that is not known

    @property
    def basis(self) -> Basis:
        return "claimed" if self.verdict == "unknown" else "checked"


def run_checks(scope: Scope, checks: list[Check], *, start: str | None, stop: Event) -> Verification:
    refuse_oversized(checks)
    runner = CheckRunner(scope.project, scope.settings, stop)
    results, snapshot = _first_results(scope, runner, checks)
    shows_work = None
    if snapshot and any(result.verdict == "passed" or result.doubt == "no-tests" for result in results):
        start = start and settled(scope.project, start)
        # Without hooks, the first snapshot may have been taken after the edits.
        if not start or start == snapshot or not runner.snapshots.exists(start):
            start = head_snapshot(runner) or (snapshot if start else None)
        if start and not stop.is_set():
            results, shows_work = _compared(runner, start, snapshot, results)
    return Verification(combined(results), results, snapshot, shows_work)


def refuse_oversized(checks: list[Check]) -> None:
    if len(checks) > MAX_CHECKS:
        raise SeasonedError(f"Give at most {MAX_CHECKS} checks at a time.")
    if any(len(text) > MAX_CHECK_CHARS for check in checks for _, text in check):
        raise SeasonedError(f"A check has at most {MAX_CHECK_CHARS:,} characters. Put a longer one in a script.")


def _first_results(scope: Scope, runner: CheckRunner, checks: list[Check]) -> tuple[list[CheckResult], str | None]:
    """The results, and the snapshot of the files that were checked."""
    root, limits = scope.project.root, scope.settings.sandbox
    snapshot = take_snapshot(scope.project, requested=True)
    results: dict[int, CheckResult] = {}
    sandboxed: dict[int, Check] = {}
    for number, given in enumerate(checks):
        if why := refusal(given, root):
            results[number] = unknown(given, "refused", why)
            continue
        check = made_relative(given, root)
        if not os.path.isdir(folder := os.path.join(root, check.cwd)):
            results[number] = unknown(check, "refused", "`cwd` is not a folder. Give one relative to the project.")
        elif argv := trusted_argv(scope, check):
            ran = run_capped(argv, folder, timeout=limits.timeout, stop=runner.stop, limits=Limits(limits.memory_mb))
            results[number] = result_of(check, ran, check.run).model_copy(update={"live": True})
            snapshot = take_snapshot(scope.project, requested=True)  # it may have written files
        elif not snapshot:
            results[number] = unknown(check, "refused", NO_SNAPSHOT)
        elif check.file:
            results[number] = check_live_file(check, root, ignored=runner.snapshots.read(snapshot, check.file) is None)
        else:
            sandboxed[number] = check
    if snapshot:
        results |= zip(sandboxed, runner.run(snapshot, list(sandboxed.values()), live=True), strict=True)
    return [results[number].model_copy(update={"snapshot": snapshot}) for number in range(len(checks))], snapshot


def _compared(
    runner: CheckRunner, start: str, snapshot: str, results: list[CheckResult]
) -> tuple[list[CheckResult], bool | None]:
    """The results once they are held against the start, and whether they show that work was done."""
    ran = {number: result for number, result in enumerate(results) if result.doubt != "refused"}
    is_slow = sum(result.seconds for result in results) > SLOW_SECONDS
    if is_slow and start != snapshot:
        checks = [result.check for result in ran.values()]
        if not changed_tests(runner.snapshots, start, snapshot, checks).weakened:
            return results, None
    tampering = check_tampering(runner, start, snapshot, list(ran.values()))
    shown: list[bool | None] = []
    for number, result, before in zip(ran, tampering.results, tampering.before, strict=True):
        if rests_on_the_checkout(result):  # what it looks at has no stored start
            result.warnings = [warning for warning in result.warnings if warning != ALREADY_PASSED]
            shown.append(None)
        elif result.verdict == "passed":
            shown.append(True if shows_failure(before) else False if before.verdict == "passed" else None)
        results[number] = result
    return results, True if any(shown) else None if None in shown else False
