"""Tells whether a pass proves anything: could the check fail before the work, and were its tests made to ask less?"""

from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.checks.changed_tests import TestChanges, changed_tests, lay_tests
from seasoned.checks.masking import only_inspects
from seasoned.checks.run import CheckRunner, inconclusive, shows_failure
from seasoned.memory.store.records import CheckResult

ALREADY_PASSED = "It already passed at the start, so it does not show that the work was done."


class TamperingResult(NamedTuple):
    results: list[CheckResult]
    start: str  # with the end's tests laid over it
    overlay: list[str]
    before: list[CheckResult]  # the same checks on that start

    @property
    def shows_progress(self) -> bool:
        pairs = zip(self.results, self.before, strict=True)
        return any(after.verdict == "passed" and shows_failure(before) for after, before in pairs)


def check_tampering(runner: CheckRunner, start: str, end: str, results: list[CheckResult]) -> TamperingResult:
    checks = [result.check for result in results]
    changes = changed_tests(runner.snapshots, start, end, checks)
    laid = lay_tests(runner.snapshots, start, end, changes.paths) if changes.paths else start
    before = results if laid == end else runner.run(laid, checks)
    pairs = list(zip(results, before, strict=True))
    original = results
    if any(_is_suspect(*pair, changes) for pair in pairs):
        original = runner.run(lay_tests(runner.snapshots, end, start, changes.altered), checks)
    judged = [_judged(*each, changes) for each in zip(results, before, original, strict=True)]
    return TamperingResult(judged, laid, changes.paths, before)


def _judged(
    result: CheckResult, earlier: CheckResult, with_old_tests: CheckResult, changes: TestChanges
) -> CheckResult:
    how = "; ".join(changes.weakened[:3]) or f"{', '.join(changes.altered[:3])} changed"
    is_suspect, warnings = _is_suspect(result, earlier, changes), []
    # A test that is asked for by name may simply be new, in a file that is not.
    is_new = with_old_tests.doubt == "no-tests" and not changes.weakened
    if is_suspect and with_old_tests.verdict != "passed" and not is_new:
        return inconclusive(result, "weakened", f"It passes only with a weakened or deleted test: {how}.")
    if changes.weakened and is_suspect:
        warnings.append(f"A test was weakened, though the original passes too: {how}.")
    elif changes.weakened and result.verdict != "passed":
        warnings.append(f"A test was weakened or deleted: {how}.")
    if result.verdict == earlier.verdict == "passed":
        warnings.append(ALREADY_PASSED)
    return result.model_copy(update={"warnings": list(dict.fromkeys(result.warnings + warnings))})


def head_snapshot(runner: CheckRunner, revision: str = "HEAD") -> str | None:
    """A snapshot of a commit. None in a plain folder, and before the first commit."""
    try:
        return runner.snapshots.of_commit(revision) if runner.project.git_dir else None
    except SeasonedError:
        return None


def _is_suspect(result: CheckResult, earlier: CheckResult, changes: TestChanges) -> bool:
    """Whether a pass may rest on an edited test: one that asks for less, or whose edit alone makes it pass."""
    runs_tests = result.verdict == "passed" and bool(result.check.run) and not only_inspects(result.check.run)
    return runs_tests and bool(changes.weakened or (changes.altered and earlier.verdict == "passed"))
