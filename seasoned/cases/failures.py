"""A failed episode becomes a case once a later state shows that its check can pass, or when a person keeps it."""

from seasoned.base.errors import SeasonedError
from seasoned.base.redact import MARK
from seasoned.cases.admission import admit, loss_of
from seasoned.cases.cases import checkout
from seasoned.cases.examine import end_of, starts_of
from seasoned.cases.grade import tampered_paths
from seasoned.cases.losses import Loss
from seasoned.cases.tasks import standalone_task
from seasoned.checks.running import Bench, shows_failure
from seasoned.checks.testfiles import changed_tests
from seasoned.store.records.cases import Case
from seasoned.store.records.episodes import Episode
from seasoned.store.scope import Scope

REVISITED = 3  # each costs a run of its checks after every later episode
REVISIT_SECONDS = 7 * 86400


def revisit_failures(scope: Scope, bench: Bench, later: Episode, state: str) -> None:
    failures = scope.store.episodes.find(
        "project = ? AND loss = ? AND id != ? AND created BETWEEN ? AND ?",
        *(later.project, Loss.FAILS, later.id, later.created - REVISIT_SECONDS, later.created),
        order="created DESC",
        limit=REVISITED,
    )
    for episode in failures:
        if not (case := _unsolved_case(scope, bench, episode)):
            continue
        # The later state is graded as a replay would be: by the failed episode's own tests.
        case.end = bench.snapshots.overlay(state, case.start, tampered_paths(bench.snapshots, case, state))
        passes_twice = not any(loss_of(bench.run(case.end, case.checks)) for _ in range(2))
        if passes_twice and any(map(shows_failure, bench.run(case.start, case.checks))):
            admit(scope, bench, case)


def keep_episode(scope: Scope, episode: Episode) -> Case:
    if known := scope.store.cases.find("episode = ?", episode.id):
        raise SeasonedError(f"That episode is case {known[0].id} already.")
    bench = Bench(checkout(scope, episode.root), scope.settings)
    if not (case := _unsolved_case(scope, bench, episode)):
        raise SeasonedError(
            "Only an episode with a task, a failed check and its snapshots can be kept. `seasoned learn` examines new "
            "ones; `seasoned cases add` makes a case from the tree as it is now."
        )
    if not any(map(shows_failure, bench.run(case.start, case.checks))):
        case.end = case.start  # the work broke what passed before, so the case guards that
        if loss := loss_of(bench.run(case.start, case.checks)):
            raise SeasonedError(f"Its check gives no verdict here ({loss}). `seasoned doctor` tests the sandbox.")
    case.origin = "person"
    return admit(scope, bench, case)


def _unsolved_case(scope: Scope, bench: Bench, episode: Episode) -> Case | None:
    steps, end = scope.store.steps(episode.id), end_of(bench, episode)
    starts = starts_of(scope.store, bench, episode, steps, end)
    checks = [each.check for each in episode.checks if each.verdict != "unknown" and MARK not in str(each.check)]
    task = standalone_task(episode, steps, None, 0)
    if not (
        end and starts and task and any(each.verdict == "failed" and each.check in checks for each in episode.checks)
    ):
        return None
    changes = changed_tests(bench.snapshots, starts[0], end, checks)
    overlay = [path for path in changes.paths if not (changes.weakened and path in changes.altered)]
    return Case(
        project=episode.project,
        root=episode.root,
        origin="episode",
        task=task,
        start=bench.snapshots.overlay(starts[0], end, overlay),
        overlay=overlay,
        checks=checks,
        episode=episode.id,
    )
