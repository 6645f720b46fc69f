"""Decides what may become a case: a start that fails with the end's tests laid over it, and an end that passes twice.

The reasons for making no case are a fixed set, so that they can be counted.
"""

from enum import StrEnum

from seasoned.checks.run import Bench
from seasoned.checks.tampering import Scrutiny
from seasoned.store.records import Case, CheckResult
from seasoned.store.store import Scope

HELD_OUT_EVERY = 5


class Loss(StrEnum):
    NO_CHECK = "no check"
    NO_SNAPSHOT = "no snapshot"
    NO_TASK = "no task"
    NO_SANDBOX = "no sandbox"
    NEEDS_LIVE = "needs the live checkout"
    TOO_SLOW = "check timed out"
    HOLLOW = "check proves nothing"
    ALREADY_PASSED = "already passed at the start"
    FAILS = "fails at the end"
    FLAKY = "flaky"
    DROPPED = "dropped"
    NO_TESTS_CHANGED = "changes no test"
    NO_CODE_CHANGED = "changes only tests"
    TOO_LARGE = "too large"


_LOSSES = {
    "no-sandbox": Loss.NO_SANDBOX,
    "sandbox": Loss.NEEDS_LIVE,
    "refused": Loss.NEEDS_LIVE,
    "timeout": Loss.TOO_SLOW,
    "stopped": Loss.TOO_SLOW,
}


def loss_of(results: list[CheckResult]) -> Loss | None:
    """Why these results at the end give no case. None if all passed."""
    if any(result.verdict == "failed" for result in results):
        return Loss.FAILS
    return next((_LOSSES.get(result.doubt, Loss.HOLLOW) for result in results if result.doubt), None)


def objection(bench: Bench, scrutiny: Scrutiny, end: str) -> Loss | None:
    """What stands against a case from checks that have run once on each side. Those that passed run again."""
    passing = [result.check for result in scrutiny.results if result.verdict == "passed"]
    if not scrutiny.shows_progress:
        unsure = [result for result in scrutiny.before if result.verdict == "unknown"]
        return loss_of(scrutiny.results) or loss_of(unsure) or Loss.ALREADY_PASSED
    again = loss_of(bench.run(end, passing))
    return Loss.FLAKY if again == Loss.FAILS else again


def admit(scope: Scope, bench: Bench, case: Case) -> Case:
    """Every fifth case that Seasoned finds is held out, so that the first four all serve learning."""
    for tree in filter(None, (case.start, case.end)):
        bench.snapshots.keep(tree)
    with scope.store.transaction():
        if case.origin != "person":
            found = "project = ? AND origin != 'person'"
            due = (scope.store.cases.count(found, case.project) + 1) // HELD_OUT_EVERY
            case.held_out = scope.store.cases.count(f"{found} AND held_out", case.project) < due
        if case.episode:
            scope.store.episodes.update(case.episode, loss="")
        return scope.store.cases.save(case)
