"""Makes a case of a failed episode, once a later state shows that its check can pass, or when a person keeps it."""

from seasoned.base.errors import SeasonedError
from seasoned.base.redact import MARK
from seasoned.checks.changed_tests import changed_tests, lay_tests
from seasoned.gate.cases.admit import admit, admit_once, no_case_reason
from seasoned.gate.cases.closed_episode import ClosedEpisode
from seasoned.gate.cases.grade import tampered_paths
from seasoned.gate.cases.task_text import standalone_task
from seasoned.memory.store.cases import failures_before
from seasoned.memory.store.codes import loss_label
from seasoned.memory.store.records import Case, Episode
from seasoned.memory.store.store import Scope

REVISITED = 3  # each costs a run of its checks after every later episode
REVISIT_SECONDS = 7 * 86400


def revisit_failures(later: ClosedEpisode, state: str) -> None:
    """Make a case of each recent failed episode whose work a later state completes."""
    scope, runner = later.scope, later.runner
    for episode in failures_before(scope.store, later.episode, REVISIT_SECONDS, REVISITED):
        if not (case := _unsolved_case(failed := ClosedEpisode.load(scope, episode, runner))):
            continue
        # The later state is graded as a replay would be: by the failed episode's own tests.
        case.end = lay_tests(runner.snapshots, state, case.start, tampered_paths(runner.snapshots, case, state))
        passes_twice = not any(no_case_reason(runner.run(case.end, case.checks)) for _ in range(2))
        if passes_twice and runner.fails(case.start, case.checks) and _finishes(failed, case, case.end):
            admit_once(scope, runner, case)


def _finishes(failed: ClosedEpisode, case: Case, solved: str) -> bool:
    """Whether the later fix completes the failed episode's own work: it passes its tests, or repairs its files.

    Else the check was failing for another reason, and says nothing about the episode's task.
    """
    runner, left = failed.runner, failed.end or case.start
    changed = {*case.overlay, *runner.snapshots.changed(case.start, left)}
    own = changed.difference(failed.changed_by_others(case.start, left))
    return not own.isdisjoint(case.overlay) or runner.fails(runner.snapshots.overlay(solved, left, own), case.checks)


def keep_episode(scope: Scope, episode: Episode) -> Case:
    """Make a case of a failed episode, at a person's request."""
    if known := scope.store.cases.having(episode=episode.id):
        raise SeasonedError(f"That episode is case {known[0].id} already.")
    if not (case := _unsolved_case(failed := ClosedEpisode.load(scope, episode))):
        raise SeasonedError(
            "Only an episode with a task, a failed check and its snapshots can be kept. `seasoned learn` examines new "
            "ones; `seasoned cases add` makes a case from the tree as it is now."
        )
    if not failed.runner.fails(case.start, case.checks):
        case.end = case.start  # the work broke what passed before, so the case guards that
        if loss := no_case_reason(failed.runner.run(case.start, case.checks)):
            raise SeasonedError(
                f"Its check gives no verdict here ({loss_label(loss)}). `seasoned doctor` tests the sandbox."
            )
    case.origin = "person"
    return admit(scope, failed.runner, case)


def _unsolved_case(failed: ClosedEpisode) -> Case | None:
    snapshots, start, end = failed.runner.snapshots, failed.start, failed.end
    decided = [each for each in failed.episode.checks if each.verdict != "unknown" and MARK not in str(each.check)]
    task, checks = standalone_task(failed.episode, failed.steps, None, 0), [each.check for each in decided]
    if not (start and end and task and any(each.verdict == "failed" for each in decided)):
        return None
    changes = changed_tests(snapshots, start, end, checks)
    overlay = [path for path in changes.paths if not (changes.weakened and path in changes.altered)]
    return failed.case(task=task, start=lay_tests(snapshots, start, end, overlay), overlay=overlay, checks=checks)
