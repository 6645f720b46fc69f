"""Whether a pass proves anything: could the check fail before the work, and does it need a weakened test?"""

from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.checks.running import Bench, doubted, shows_failure
from seasoned.checks.testfiles import TestChanges, changed_tests
from seasoned.checks.weakening import only_inspects
from seasoned.store.records.checks import CheckResult

ALREADY_PASSED = "It already passed at the start, so it does not show that the work was done."


class Scrutiny(NamedTuple):
    results: list[CheckResult]
    start: str  # with the end's tests laid over it
    overlay: list[str]
    before: list[CheckResult]  # the same checks on that start

    @property
    def shows_progress(self) -> bool:
        pairs = zip(self.results, self.before, strict=True)
        return any(after.verdict == "passed" and shows_failure(before) for after, before in pairs)


def scrutinise(bench: Bench, start: str, end: str, results: list[CheckResult]) -> Scrutiny:
    checks = [result.check for result in results]
    changes = changed_tests(bench.snapshots, start, end, checks)
    laid = bench.snapshots.overlay(start, end, changes.paths) if changes.paths else start
    before = results if laid == end else bench.run(laid, checks)
    pairs = list(zip(results, before, strict=True))
    suspect = [_is_suspect(result, earlier, changes) for result, earlier in pairs]
    original = bench.run(bench.snapshots.overlay(end, start, changes.altered), checks) if any(suspect) else results
    judged = []
    for (result, earlier), is_suspect, with_old_tests in zip(pairs, suspect, original, strict=True):
        how = "; ".join(changes.weakened[:3]) or f"{', '.join(changes.altered[:3])} changed"
        # A test that is asked for by name may simply be new, in a file that is not.
        is_new = with_old_tests.doubt == "no-tests" and not changes.weakened
        if is_suspect and with_old_tests.verdict != "passed" and not is_new:
            result = doubted(result, "weakened", f"It passes only with a weakened or deleted test: {how}.")
        elif result.verdict == "passed":
            warnings = [f"A test was weakened, though the original passes too: {how}."] * (
                is_suspect and bool(changes.weakened)
            )
            warnings += [ALREADY_PASSED] * (earlier.verdict == "passed")
            result = result.model_copy(update={"warnings": list(dict.fromkeys(result.warnings + warnings))})
        elif changes.weakened:
            result = result.model_copy(
                update={"warnings": [*result.warnings, f"A test was weakened or deleted: {how}."]}
            )
        judged.append(result)
    return Scrutiny(judged, laid, changes.paths, before)


def head_snapshot(bench: Bench, revision: str = "HEAD") -> str | None:
    """None in a plain folder, and before the first commit."""
    try:
        return bench.snapshots.of_commit(revision) if bench.project.git_dir else None
    except SeasonedError:
        return None


def _is_suspect(result: CheckResult, earlier: CheckResult, changes: TestChanges) -> bool:
    """A test may rightly change with the code. Not if it asks for less, or if its change alone makes the pass."""
    runs_tests = result.verdict == "passed" and bool(result.check.run) and not only_inspects(result.check.run)
    return runs_tests and bool(changes.weakened or (changes.altered and earlier.verdict == "passed"))
