"""Decides what may become a case: a start that fails with the end's tests laid over it, and an end that passes twice.

The reasons for making no case are a fixed set, so that they can be counted.
"""

from seasoned.base.git import Git
from seasoned.checks.changed_tests import unmovable_test_changes
from seasoned.checks.recognise import named_paths
from seasoned.checks.run import CheckRunner, shows_failure
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.checks.tampering import TamperingResult
from seasoned.gate.cases.authorship import named_by
from seasoned.gate.cases.same_fix import is_same_fix
from seasoned.memory.store.cases import episodes_between
from seasoned.memory.store.codes import NoCaseReason
from seasoned.memory.store.records import Case, CheckResult
from seasoned.memory.store.store import Scope

HELD_OUT_EVERY = 5
UNCOMMITTED_SECONDS = 3 * 86400  # how long work may wait for its commit


_NO_CASE_REASONS = {
    "no-sandbox": NoCaseReason.NO_SANDBOX,
    "sandbox": NoCaseReason.NEEDS_LIVE,
    "left-out": NoCaseReason.NEEDS_LIVE,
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
    """Why these results give no case, or None. The checks that passed are run again, to rule out flakiness."""
    passing = [result.check for result in tampering.results if result.verdict == "passed"]
    if not tampering.shows_progress:
        unsure = [result for result in tampering.before if result.verdict == "unknown"]
        return no_case_reason(tampering.results) or no_case_reason(unsure) or NoCaseReason.ALREADY_PASSED
    failures = [result for result in tampering.before if result.check in passing and shows_failure(result)]
    # Where the start runs no test, the work brought its own, and an empty stub would do as well.
    runs_no_test = all(result.doubt == "no-tests" for result in failures)
    if runs_no_test or _rests_on_unmovable_tests(runner.snapshots, tampering, end):
        return NoCaseReason.TESTS_IN_SOURCE
    again = no_case_reason(runner.run(end, passing))
    return NoCaseReason.FLAKY if again == NoCaseReason.FAILS else again


def _rests_on_unmovable_tests(snapshots: Snapshots, tampering: TamperingResult, end: str) -> bool:
    """Whether the work changed an inline test that cannot be laid over the start, or added one that a check names."""
    checks = [result.check for result in tampering.results]
    named = {path for check in checks for path in named_paths(check)}
    changes = unmovable_test_changes(snapshots, tampering.start, end, checks)
    return any(was_altered or path in named for path, was_altered in changes.items())


def admit_once(scope: Scope, runner: CheckRunner, case: Case) -> NoCaseReason | None:
    """Admit a case that Seasoned found, unless the same fix is a case already, from its commit or its episode."""
    twins = [each for each in _twins(scope, runner, case) if each.state == "active"]
    if case.origin == "git" and twins:
        return NoCaseReason.DUPLICATE
    if commits := [each for each in twins if each.commit and not each.episode]:
        for twin in commits:  # through this link, a held-out commit keeps its episode from being learned from
            scope.store.cases.update(twin.id, episode=case.episode)
        scope.store.episodes.update(case.episode or "", loss="")
    else:
        admit(scope, runner, case)
    return None


def admit(scope: Scope, runner: CheckRunner, case: Case) -> Case:
    """Store a case. Every fifth one that Seasoned finds is held out, but cases of one fix stay on the same side."""
    for tree in filter(None, (case.start, case.end)):
        runner.snapshots.keep(tree)
    twins = _twins(scope, runner, case) if case.origin != "person" else []
    is_seen = _was_learned_from(scope, runner, case)
    with scope.store.transaction():
        if twins:
            case.held_out = all(twin.held_out for twin in twins)
        elif case.origin != "person" and not is_seen:
            found = scope.store.cases.having(project=case.project, origin=("episode", "git", "imported"))
            case.held_out = sum(each.held_out for each in found) < (len(found) + 1) // HELD_OUT_EVERY
        if case.episode:
            scope.store.episodes.update(case.episode, loss="")
        return scope.store.cases.save(case)


def _was_learned_from(scope: Scope, runner: CheckRunner, case: Case) -> bool:
    """Whether a commit holds the work of a recorded episode. Held out, it would measure a lesson on its own source."""
    if not (case.commit and case.end and runner.project.git_dir) or case.origin != "git":
        return False
    written = int(
        Git(runner.project.git_dir, own=False).line("log", "-1", "--no-show-signature", "--format=%at", case.commit)
    )
    episodes = episodes_between(scope.store, case.project, written - UNCOMMITTED_SECONDS, written + 1)
    paths = runner.snapshots.changed(case.start, case.end)
    return any(named_by(scope.store.steps(episode.id), paths) for episode in episodes)


def _twins(scope: Scope, runner: CheckRunner, case: Case) -> list[Case]:
    others = scope.store.cases.having(project=case.project)
    return [other for other in others if is_same_fix(runner.snapshots, case, other)]
