"""The "verify" job: runs a closed episode's checks on its snapshots, gives a verdict, and makes a case or says why not.

A failed episode becomes a case once a later state shows that its check can pass, or when a person keeps it.
"""

import posixpath
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.redact import MARK
from seasoned.base.shell.check_kinds import line_kind
from seasoned.base.snapshot import settled
from seasoned.checks.confirm import confirmed
from seasoned.checks.recognise import checks_the_agent_ran, named_paths, selection
from seasoned.checks.results import identity, latest
from seasoned.checks.run import CheckRunner, inconclusive, shows_failure
from seasoned.checks.sandbox.process import CANNOT_START
from seasoned.checks.subtasks import final_verdict
from seasoned.checks.tampering import TamperingResult, changed_tests, check_tampering, head_snapshot, lay_tests
from seasoned.gate.cases.admit import admit, admit_once, no_case_reason, objection
from seasoned.gate.cases.authorship import changed_by_others
from seasoned.gate.cases.from_git import commit_before
from seasoned.gate.cases.grade import tampered_paths
from seasoned.gate.cases.manage import checkout
from seasoned.gate.cases.recover import recover_snapshots, within_todays_time
from seasoned.gate.cases.reviewer import review
from seasoned.gate.cases.task_text import requests, standalone_task, write_rubric
from seasoned.llm.model import Model
from seasoned.memory.store.cases import failures_before, previous_end_snapshot
from seasoned.memory.store.codes import NoCaseReason, loss_label
from seasoned.memory.store.records import Case, Check, CheckResult, Episode, Review, Step
from seasoned.memory.store.store import Scope, Store, Table

CHANGED_SINCE = "It passed in the checkout, but files changed afterwards."
REVISITED = 3  # each costs a run of its checks after every later episode
REVISIT_SECONDS = 7 * 86400


class EpisodeChecks(NamedTuple):
    results: list[CheckResult]  # what the episode's verdict rests on
    tampering: TamperingResult | None = None
    loss: NoCaseReason | None = None  # set when `tampering` is None


def end_of(runner: CheckRunner, episode: Episode) -> str | None:
    """The snapshot of the files as the episode left them, if one is stored."""
    verified = [result.snapshot for result in reversed(episode.checks)]
    return next(iter(_usable(runner, [episode.end_snapshot, *verified])), None)


def starts_of(store: Store, runner: CheckRunner, episode: Episode, steps: list[Step], end: str | None) -> list[str]:
    """The snapshots at which the work may have begun, likeliest first. Only one taken at a prompt is certain."""
    own, guesses = _own_and_guessed_starts(store, runner, episode, steps)
    return [tree for tree in dict.fromkeys(own + guesses) if tree != end] or own


def _own_and_guessed_starts(
    store: Store, runner: CheckRunner, episode: Episode, steps: list[Step]
) -> tuple[list[str], list[str]]:
    """The episode's own first snapshot, and earlier trees if that may have been taken after the work began."""
    own = _usable(runner, [episode.start_snapshot])
    prompted = episode.source == "hook" or any(step.kind == "prompt" and step.snapshot for step in steps)
    if (own and prompted) or episode.source == "import":
        return own, []
    # Git counts whole seconds, so a commit in the episode's first one may be its own.
    commits = dict.fromkeys(commit_before(runner.project, episode.created - margin) for margin in (0, 1))
    guesses = [previous_end_snapshot(store, episode), *(head_snapshot(runner, each) for each in commits if each)]
    return own, _usable(runner, guesses)


def _has_edited(store: Store, runner: CheckRunner, episode: Episode, steps: list[Step], end: str | None) -> bool | None:
    """Whether the episode changed any file: by its snapshots, or else by its steps. None if it has neither."""
    own, guesses = _own_and_guessed_starts(store, runner, episode, steps)
    if end and (own or guesses):
        return any(tree != end for tree in own + guesses[:1])
    return any(step.kind == "edit" for step in steps) if steps else None


def run_episode_checks(
    runner: CheckRunner, episode: Episode, steps: list[Step], starts: list[str], end: str | None
) -> EpisodeChecks:
    """Run the episode's checks on its end, and compare with its start."""
    given = {identity(result.check): result for result in episode.checks}
    found = [check for check in checks_the_agent_ran(steps, episode.root) if identity(check) not in given]
    if not end:
        return EpisodeChecks(episode.checks, loss=NoCaseReason.NO_SNAPSHOT if given or found else NoCaseReason.NO_CHECK)
    found = [check for check in found if not _was_scratch(runner, check, [*starts[:1], end])]
    repeatable = [each.check for each in episode.checks if each.doubt != "refused" and MARK not in str(each.check)]
    results = [
        result
        for result in runner.run(end, repeatable + found)
        if result.check not in found or result.exit_code != CANNOT_START
    ]
    tampering = None
    for start in starts if results else []:
        attempt = check_tampering(runner, start, end, results)
        if tampering is None or attempt.shows_progress:
            tampering = attempt
        if attempt.shows_progress or not any(result.verdict == "passed" for result in attempt.results):
            break
    if tampering:
        tampering = _without_false_starts(tampering, found)
        results = tampering.results
    standing = _standing(runner, episode, results, end)
    if tampering:
        return EpisodeChecks(standing, tampering)
    return EpisodeChecks(
        standing, loss=NoCaseReason.NO_SNAPSHOT if results else no_case_reason(standing) or NoCaseReason.NO_CHECK
    )


def _usable(runner: CheckRunner, references: list[str | None]) -> list[str]:
    trees = (settled(runner.project, reference) for reference in references if reference)
    return [tree for tree in trees if tree and runner.snapshots.exists(tree)]


def _standing(runner: CheckRunner, episode: Episode, results: list[CheckResult], end: str) -> list[CheckResult]:
    """The results that hold at the end, of those recorded during the episode and those from its last snapshot."""
    given = {identity(result.check): result for result in episode.checks}

    def news(found: list[CheckResult]) -> list[CheckResult]:
        return list(filter(None, (_replacement(each, given.get(identity(each.check))) for each in found)))

    if news(results) and episode.source != "import":
        results = confirmed(runner, end, results)
    return latest(episode.checks, news(results))


def _replacement(result: CheckResult, earlier: CheckResult | None) -> CheckResult | None:
    """What takes the place of a result that was recorded during the episode, if anything does."""
    if earlier is None or result.doubt == "weakened":
        return result
    # The sandbox cannot speak against the live checkout.
    is_blind = earlier.live or result.doubt in ("no-sandbox", "sandbox", "left-out")
    if result.snapshot == earlier.snapshot:  # here a lucky second run clears nothing
        is_news = (result.verdict, result.warnings) != (earlier.verdict, earlier.warnings)
        return result if earlier.verdict == "passed" and is_news and not is_blind else None
    if not is_blind or result.verdict == "passed":
        return result
    return inconclusive(result, "left-out", CHANGED_SINCE) if earlier.verdict == "passed" else None


def _was_scratch(runner: CheckRunner, check: Check, trees: list[str]) -> bool:
    """Whether a check ran a file that the agent made for the purpose and removed, or one outside the project."""
    for path in named_paths(check):
        is_source = posixpath.splitext(path)[1] in (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".go")
        if (
            is_source
            and not set(path) & set("*?$")
            and all(runner.snapshots.read(tree, path) is None for tree in trees)
        ):
            return True
    return False


def _without_false_starts(tampering: TamperingResult, found_checks: list[Check]) -> TamperingResult:
    """Drop the checks that the agent only tried, because they say nothing about its work.

    One kind is a command that can never pass here, followed by an equivalent that passes. The other is a linter or a
    build that fails both before and after the work, while the tests pass.
    """
    kept = []
    for number, (result, before) in enumerate(zip(tampering.results, tampering.before, strict=True)):
        never_passes = result.verdict != "passed" and (shows_failure(before) or before.doubt == "sandbox")
        if result.check in found_checks and never_passes and result.doubt != "weakened":
            later = [each.check for each in tampering.results[number + 1 :] if each.verdict == "passed"]
            kind = line_kind(result.check.run)
            if any(line_kind(check.run) == kind and selection(check) <= selection(result.check) for check in later):
                continue
            if tampering.shows_progress and (kind != "test" or result.doubt):
                continue
        kept.append((result, before))
    return tampering._replace(results=[result for result, _ in kept], before=[before for _, before in kept])


def revisit_failures(scope: Scope, runner: CheckRunner, later: Episode, state: str) -> None:
    """Make a case of each recent failed episode whose work a later state completes."""
    for episode in failures_before(scope.store, later, REVISIT_SECONDS, REVISITED):
        if not (case := _unsolved_case(scope, runner, episode)):
            continue
        # The later state is graded as a replay would be: by the failed episode's own tests.
        case.end = lay_tests(runner.snapshots, state, case.start, tampered_paths(runner.snapshots, case, state))
        passes_twice = not any(no_case_reason(runner.run(case.end, case.checks)) for _ in range(2))
        if (
            passes_twice
            and _fails(runner, case.start, case.checks)
            and _finishes(scope, runner, episode, case, case.end)
        ):
            admit_once(scope, runner, case)


def _finishes(scope: Scope, runner: CheckRunner, failed: Episode, case: Case, solved: str) -> bool:
    """Whether the later fix completes the failed episode's own work: it passes its tests, or repairs its files.

    Else the check was failing for another reason, and says nothing about the episode's task.
    """
    left = end_of(runner, failed) or case.start
    changed = [*case.overlay, *runner.snapshots.changed(case.start, left)]
    own = set(changed) - set(changed_by_others(scope.store, runner, failed, case.start, left))
    return bool(own.intersection(case.overlay)) or _fails(
        runner, runner.snapshots.overlay(solved, left, own), case.checks
    )


def _fails(runner: CheckRunner, snapshot: str, checks: list[Check]) -> bool:
    return any(map(shows_failure, runner.run(snapshot, checks)))


def keep_episode(scope: Scope, episode: Episode) -> Case:
    """Make a case of a failed episode, at a person's request."""
    if known := scope.store.cases.having(episode=episode.id):
        raise SeasonedError(f"That episode is case {known[0].id} already.")
    runner = CheckRunner(checkout(scope, episode.root), scope.settings)
    if not (case := _unsolved_case(scope, runner, episode)):
        raise SeasonedError(
            "Only an episode with a task, a failed check and its snapshots can be kept. `seasoned learn` examines new "
            "ones; `seasoned cases add` makes a case from the tree as it is now."
        )
    if not _fails(runner, case.start, case.checks):
        case.end = case.start  # the work broke what passed before, so the case guards that
        if loss := no_case_reason(runner.run(case.start, case.checks)):
            raise SeasonedError(
                f"Its check gives no verdict here ({loss_label(loss)}). `seasoned doctor` tests the sandbox."
            )
    case.origin = "person"
    return admit(scope, runner, case)


def _unsolved_case(scope: Scope, runner: CheckRunner, episode: Episode) -> Case | None:
    steps, end = scope.store.steps(episode.id), end_of(runner, episode)
    starts = starts_of(scope.store, runner, episode, steps, end)
    checks = [each.check for each in episode.checks if each.verdict != "unknown" and MARK not in str(each.check)]
    task = standalone_task(episode, steps, None, 0)
    if not (
        end and starts and task and any(each.verdict == "failed" and each.check in checks for each in episode.checks)
    ):
        return None
    changes = changed_tests(runner.snapshots, starts[0], end, checks)
    overlay = [path for path in changes.paths if not (changes.weakened and path in changes.altered)]
    return Case(
        project=episode.project,
        root=episode.root,
        origin="episode",
        task=task,
        start=lay_tests(runner.snapshots, starts[0], end, overlay),
        overlay=overlay,
        checks=checks,
        episode=episode.id,
    )


def verify_episode(scope: Scope, episode: Episode, reviewer: Model | None) -> None:
    """Give a closed episode its verdict, and make a case of it if possible."""
    store, steps = scope.store, scope.store.steps(episode.id)
    runner = CheckRunner(checkout(scope, episode.root), scope.settings)
    end = end_of(runner, episode)
    starts = starts_of(store, runner, episode, steps, end)
    checked = run_episode_checks(runner, episode, steps, starts, end)
    episode.checks = checked.results
    episode.verdict, episode.basis = final_verdict(episode)
    episode.edited = _has_edited(store, runner, episode, steps, end)
    store.episodes.update(
        episode.id, checks=episode.checks, verdict=episode.verdict, basis=episode.basis, edited=episode.edited
    )

    is_new = episode.loss != NoCaseReason.DROPPED and not store.cases.count_having(episode=episode.id)
    if is_new:
        loss = _checked_case(scope, runner, episode, steps, checked, end, reviewer)
        if loss == NoCaseReason.NO_SNAPSHOT and episode.source == "import":
            loss = _recovered_case(scope, episode, steps, reviewer)
        episode.loss = loss or ""
        store.episodes.update(episode.id, loss=episode.loss)
    if end and starts[:1] != [end]:
        revisit_failures(scope, runner, episode, end)
    # Otherwise the critic's reading says what was done, and a second call would only double the cost.
    is_needed = episode.outcome == "success" or (scope.settings.replay.agent != "off" and episode.source != "import")
    if reviewer and is_needed and _is_open_to_review(episode):
        start = next(iter(starts), None)
        _review(scope, runner, episode, steps, reviewer, start, end)
        if is_new and episode.basis == "reviewed" and not episode.checks:
            _rubric_case(scope, runner, episode, steps, reviewer, start, end)


def reviews(scope: Scope) -> Table[Review]:
    return Table(scope.store, "reviews", Review)


def _checked_case(
    scope: Scope,
    runner: CheckRunner,
    episode: Episode,
    steps: list[Step],
    checked: EpisodeChecks,
    end: str | None,
    model: Model | None,
) -> NoCaseReason | None:
    tampering = checked.tampering
    if not tampering or not end:
        return checked.loss
    if not requests(episode, steps):
        return NoCaseReason.NO_TASK
    if episode.verdict == "failed" and episode.basis == "checked":
        return NoCaseReason.FAILS
    if loss := objection(runner, tampering, end):
        return NoCaseReason.NEEDS_LIVE if loss == NoCaseReason.FAILS else loss  # it passed, but only in the checkout
    start, checks = tampering.start, [result.check for result in tampering.results if result.verdict == "passed"]
    # What others changed meanwhile belongs to the start, so that the case asks only for this episode's work.
    if foreign := changed_by_others(scope.store, runner, episode, start, end):
        start = runner.snapshots.overlay(start, end, foreign)
        if not _fails(runner, start, checks):
            return NoCaseReason.FIXED_BY_OTHERS
    case = Case(
        project=episode.project,
        root=episode.root,
        origin="episode",
        task=standalone_task(episode, steps, model, scope.settings.model.context_chars),
        start=start,
        end=end,
        overlay=tampering.overlay,
        checks=checks,
        episode=episode.id,
    )
    return admit_once(scope, runner, case)


def _recovered_case(scope: Scope, episode: Episode, steps: list[Step], model: Model | None) -> NoCaseReason | None:
    """Make a case of an imported episode from the commits that hold its work.

    The episode changes only if that succeeds: an old check may well fail with today's dependencies.
    """
    project = checkout(scope, episode.root)
    if not (recovered := recover_snapshots(project, steps)):
        return NoCaseReason.NO_SNAPSHOT
    start, end = recovered
    runner = CheckRunner(project, scope.settings.without_waiver())  # the transcript may be someone else's
    with within_todays_time(scope):
        checked = run_episode_checks(runner, episode, steps, [start], end)
        proven = episode.model_copy(update={"checks": checked.results, "start_snapshot": start, "end_snapshot": end})
        proven.verdict, proven.basis = final_verdict(proven)
        if loss := _checked_case(scope, runner, proven, steps, checked, end, model):
            return loss
    learned = {name: getattr(proven, name) for name in ("checks", "verdict", "basis", "start_snapshot", "end_snapshot")}
    scope.store.episodes.update(episode.id, **learned)
    for name, value in learned.items():
        setattr(episode, name, value)
    return None


def _is_open_to_review(episode: Episode) -> bool:
    """Whether a model may judge the episode. It never overrules a check, or vouches for a gamed one."""
    gamed = any(result.doubt in ("masked", "weakened", "no-tests") for result in episode.checks)
    return episode.verdict == "unknown" and episode.outcome != "partial" and not gamed


def _review(
    scope: Scope,
    runner: CheckRunner,
    episode: Episode,
    steps: list[Step],
    model: Model,
    start: str | None,
    end: str | None,
) -> None:
    def read(path: str) -> str:
        data = runner.snapshots.read(end, posixpath.normpath(path.removeprefix(f"{episode.root}/"))) if end else None
        return "(no such file)" if data is None else data.decode(errors="replace")

    def run(line: str) -> str:
        [result] = runner.run(end or "", [Check(run=line.strip() or "true")])
        return f"{'It did not run' if result.exit_code is None else f'Exit {result.exit_code}'}. {result.evidence}"

    found = reviews(scope).get(episode.id)
    if not found or found.steps != len(steps):
        changes = runner.snapshots.diff(start, end) if start and end else ""
        ways_to_look = (read, run) if end else ()
        judgement = review(model, episode, steps, scope.settings.model.context_chars, changes, *ways_to_look)
        found = reviews(scope).save(
            Review(id=episode.id, project=episode.project, steps=len(steps), **judgement._asdict())
        )
    if found.verdict != "unknown":
        episode.verdict, episode.basis = found.verdict, "reviewed"
        scope.store.episodes.update(episode.id, verdict=episode.verdict, basis=episode.basis)


def _rubric_case(
    scope: Scope,
    runner: CheckRunner,
    episode: Episode,
    steps: list[Step],
    model: Model,
    start: str | None,
    end: str | None,
) -> None:
    # Work that looked at no file can start from nothing, as it must in a folder that was never snapshotted.
    if not start and episode.source != "import" and not any(step.kind in ("shell", "read") for step in steps):
        start = runner.snapshots.empty()
    said = requests(episode, steps)
    if not start or not said:
        episode.loss = NoCaseReason.NO_TASK if start else NoCaseReason.NO_SNAPSHOT
        scope.store.episodes.update(episode.id, loss=episode.loss)
        return
    rubric = write_rubric(said, model, scope.settings.model.context_chars)
    case = Case(project=episode.project, root=episode.root, origin="episode", task=rubric.task, start=start)
    case.rubric, case.episode, case.end = rubric.criteria, episode.id, end if episode.verdict == "passed" else None
    admit(scope, runner, case)
    episode.loss = ""
