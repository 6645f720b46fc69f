"""Holds results from a snapshot against the checkout, which also has ignored files, secret files and a history."""

from seasoned.base.error_lines import fail_alike
from seasoned.base.shell.check_kinds import is_check
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.run import CheckRunner, inconclusive
from seasoned.memory.store.records import CheckResult

NEEDS_MORE = "It depends on more than the project's stored files, such as an ignored file or git's state."


def confirmed(runner: CheckRunner, snapshot: str, results: list[CheckResult]) -> list[CheckResult]:
    """The results as they were in the checkout when it was at this snapshot, or unknown.

    If the checkout has moved on, today's files show whether a check needs more than a snapshot holds.
    """
    if all(result.verdict == "unknown" for result in results):
        return results
    checks, now = [result.check for result in results], take_snapshot(runner.project, requested=True) or snapshot
    pairs = list(zip(results, runner.run(now, checks, live=True), strict=True))
    if now == snapshot:
        return [_corrected(result, live) for result, live in pairs]
    controls = results if all(_agree(*pair) for pair in pairs) else runner.run(now, checks)
    return [
        result
        if result.verdict == "unknown" or (_agree(control, live) and not rests_on_the_checkout(live))
        else inconclusive(result, "left-out", NEEDS_MORE)
        for (result, live), control in zip(pairs, controls, strict=True)
    ]


def rests_on_the_checkout(result: CheckResult) -> bool:
    """Whether no snapshot can stand in for the checkout. Test runners and builds look into git only in passing."""
    return result.live and not is_check(result.check.run)


def _agree(first: CheckResult, second: CheckResult) -> bool:
    if (first.verdict, first.doubt) != (second.verdict, second.doubt):
        return False
    return first.verdict != "failed" or fail_alike(first.evidence, second.evidence)


def _corrected(result: CheckResult, live: CheckResult) -> CheckResult:
    if result.verdict in ("unknown", live.verdict):
        return result
    if live.verdict == "passed" and result.warnings:  # such as a weakened test, which a snapshot could not try
        return inconclusive(result, "left-out", NEEDS_MORE)
    return live
