"""Verifying the tree as it is now, for an agent that waits for the answer."""

import os
from threading import Event
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.snapshot import settled, take_snapshot
from seasoned.checks.files import check_live_file, made_relative, refusal
from seasoned.checks.running import Bench, result_of, unknown
from seasoned.checks.scrutiny import head_snapshot, scrutinise
from seasoned.checks.testfiles import changed_tests
from seasoned.checks.trust import trusted_argv
from seasoned.checks.verdicts import combined
from seasoned.store.records.base import Basis, Verdict
from seasoned.store.records.checks import Check, CheckResult
from seasoned.store.scope import Scope
from seasoned.workspace.process import run_live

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

    @property
    def basis(self) -> Basis:
        return "claimed" if self.verdict == "unknown" else "checked"


def run_checks(scope: Scope, checks: list[Check], *, start: str | None, stop: Event) -> Verification:
    refuse_oversized(checks)
    bench = Bench(scope.project, scope.settings, stop)
    snapshot = take_snapshot(scope.project, requested=True)
    results = _first_results(scope, bench, snapshot, checks)
    if snapshot and any(result.verdict == "passed" or result.doubt == "no-tests" for result in results):
        start = start and settled(scope.project, start)
        # Without hooks, the first snapshot may have been taken after the edits.
        if not start or start == snapshot or not bench.snapshots.exists(start):
            start = head_snapshot(bench) or (snapshot if start else None)
        if start and not stop.is_set():
            results = _compared(bench, start, snapshot, results)
    return Verification(combined(results), results, snapshot)


def refuse_oversized(checks: list[Check]) -> None:
    if len(checks) > MAX_CHECKS:
        raise SeasonedError(f"Give at most {MAX_CHECKS} checks at a time.")
    if any(len(text) > MAX_CHECK_CHARS for check in checks for _, text in check):
        raise SeasonedError(f"A check has at most {MAX_CHECK_CHARS:,} characters. Put a longer one in a script.")


def _first_results(scope: Scope, bench: Bench, snapshot: str | None, checks: list[Check]) -> list[CheckResult]:
    root, limits = scope.project.root, scope.settings.sandbox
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
            ran = run_live(argv, folder, timeout=limits.timeout, stop=bench.stop, memory_mb=limits.memory_mb)
            results[number] = result_of(check, ran).model_copy(update={"live": True})
        elif not snapshot:
            results[number] = unknown(check, "refused", NO_SNAPSHOT)
        elif check.file:
            results[number] = check_live_file(check, root, ignored=bench.snapshots.read(snapshot, check.file) is None)
        else:
            sandboxed[number] = check
    if snapshot:
        results |= zip(sandboxed, bench.run(snapshot, list(sandboxed.values())), strict=True)
    return [results[number].model_copy(update={"snapshot": snapshot}) for number in range(len(checks))]


def _compared(bench: Bench, start: str, snapshot: str, results: list[CheckResult]) -> list[CheckResult]:
    ran = {number: result for number, result in enumerate(results) if result.doubt != "refused"}
    is_slow = sum(result.seconds for result in results) > SLOW_SECONDS
    if is_slow and start != snapshot:
        checks = [result.check for result in ran.values()]
        if not changed_tests(bench.snapshots, start, snapshot, checks).weakened:
            return results
    judged = dict(zip(ran, scrutinise(bench, start, snapshot, list(ran.values())).results, strict=True))
    return [judged.get(number, result) for number, result in enumerate(results)]
