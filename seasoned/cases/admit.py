"""Decides what may become a case: a start that fails with the end's tests laid over it, and an end that passes twice.

The reasons for making no case are a fixed set, so that they can be counted.
"""

from seasoned.checks.run import CheckRunner
from seasoned.checks.tampering import TamperingResult
from seasoned.store.codes import NoCaseReason
from seasoned.store.records import Case, CheckResult
from seasoned.store.store import Scope

HELD_OUT_EVERY = 5


_NO_CASE_REASONS = {
    "no-sandbox": NoCaseReason.NO_SANDBOX,
    "sandbox": NoCaseReason.NEEDS_LIVE,
    "refused": NoCaseReason.NEEDS_LIVE,
    "timeout": NoCaseReason.TOO_SLOW,
    "stopped": NoCaseReason.TOO_SLOW,
}


def no_case_reason(results: list[CheckResult]) -> NoCaseReason | None:
    """Why these results at the end give no case. None if all passed."""
    if any(result.verdict == "failed" for result in results):
        return NoCaseReason.FAILS
    return next(
        (_NO_CASE_REASONS.get(result.doubt, NoCaseReason.PROVES_NOTHING) for result in results if result.doubt), None
    )


def objection(runner: CheckRunner, tampering: TamperingResult, end: str) -> NoCaseReason | None:
    """What stands against a case from checks that have run once on each side. Those that passed run again."""
    passing = [result.check for result in tampering.results if result.verdict == "passed"]
    if not tampering.shows_progress:
        unsure = [result for result in tampering.before if result.verdict == "unknown"]
        return no_case_reason(tampering.results) or no_case_reason(unsure) or NoCaseReason.ALREADY_PASSED
    again = no_case_reason(runner.run(end, passing))
    return NoCaseReason.FLAKY if again == NoCaseReason.FAILS else again


def admit(scope: Scope, runner: CheckRunner, case: Case) -> Case:
    """Every fifth case that Seasoned finds is held out, so that the first four all serve learning."""
    for tree in filter(None, (case.start, case.end)):
        runner.snapshots.keep(tree)
    with scope.store.transaction():
        if case.origin != "person":
            found = scope.store.cases.having(project=case.project, origin=("episode", "git", "imported"))
            case.held_out = sum(each.held_out for each in found) < (len(found) + 1) // HELD_OUT_EVERY
        if case.episode:
            scope.store.episodes.update(case.episode, loss="")
        return scope.store.cases.save(case)
