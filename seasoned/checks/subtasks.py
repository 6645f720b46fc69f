"""Keeps the queue of subtasks, and tells the agent what to do after each verification."""

import difflib
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import find_project
from seasoned.base.redact import redact
from seasoned.base.snapshot import settled
from seasoned.checks.results import FailureReport, combined, draft_of, failure_report, latest
from seasoned.memory.recall.search import fitting_skills
from seasoned.memory.store.record_base import Basis, Value, Verdict
from seasoned.memory.store.records import CheckResult, Episode, StoredSubtask, actions
from seasoned.memory.store.store import Scope
from seasoned.memory.store.subtasks import add_milestone, count_failures, last_progress, latest_drafts

if TYPE_CHECKING:
    from seasoned.checks.verify import Verification

MAX_SUBTASKS = 50
MAX_DRAFTS = 3
ACTIONS_WITHOUT_PROGRESS = 20
END_SNAPSHOT_SECONDS = 3  # how long a report waits for an unfinished one; the worker waits longer
SAME_GOAL = 0.6  # how alike a reworded goal must be
PROVES_NO_WORK = (
    "Every check already passed before the work began, so they show only that nothing broke. "
    "If behaviour was meant to change, verify again with a check that fails without your change."
)

NextAction = Literal["continue", "retry", "replan", "check-again", "verify-task", "report"]


class Wanted(Protocol):
    description: str
    goal: str


class PlannedSubtask(Value):
    description: str
    goal: str
    state: str
    skills: list[str]  # names that `load_skill` takes


class PlanReport(Value):
    task: str
    subtasks: list[PlannedSubtask]
    next: str
    drafts: list[str] = []


class Advice(Value):
    action: NextAction
    next: str
    failure_report: FailureReport | None = None
    drafts: list[str] = []


def set_plan(scope: Scope, episode: Episode, task: str, subtasks: Sequence[Wanted]) -> PlanReport:
    """Replace the queue. A goal that has been verified stays verified; the others start afresh."""
    if len(subtasks) > MAX_SUBTASKS:
        raise SeasonedError(f"A plan has at most {MAX_SUBTASKS} subtasks. Group the small ones.")
    with scope.store.transaction():
        _reload(scope, episode)
        done = {_key(each.goal): each for each in episode.plan if each.state == "passed"}
        episode.plan = [
            done.get(_key(each.goal)) or StoredSubtask(description=each.description, goal=each.goal)
            for each in subtasks
        ]
        episode.task = task or episode.task
        _save(scope, episode, "planned", "")
    queue = [
        PlannedSubtask(description=each.description, goal=each.goal, state=each.state, skills=_skills(scope, each))
        for each in episode.plan
    ]
    return PlanReport(
        task=episode.task,
        subtasks=queue,
        next=_onward(episode)[1],
        drafts=latest_drafts(scope.store, episode.id, MAX_DRAFTS),
    )


def record_verification(
    scope: Scope, episode: Episode, goal: str, verification: "Verification", procedure: str = ""
) -> Advice:
    """Store a verification and advise the agent. `procedure` is its account of the work, in place of the steps."""
    results = verification.results
    verdict = combined(results)
    with scope.store.transaction():
        _reload(scope, episode)
        subtask = _subtask_for(episode, goal)
        key = _key(subtask.goal if subtask else goal)
        since = last_progress(scope.store, episode.id)
        taken = [step for step in actions(scope.store.steps(episode.id)) if step.time > since]
        failures = count_failures(scope.store, episode.id, key) + (1 if verdict == "failed" else 0)
        draft = draft_of(subtask, procedure, taken, results) if subtask and verdict == "passed" else ""
        if subtask:
            subtask.checks, subtask.failures = latest(subtask.checks, results), failures
            subtask.state = subtask.state if verdict == "unknown" else verdict
        episode.task = episode.task or goal
        episode.checks = latest(episode.checks, results)
        episode.verdict, episode.basis = final_verdict(episode)
        _save(scope, episode, verdict, key, draft)
    if verdict == "passed":
        action, words = _after_a_pass(episode, subtask, goal, verification.shows_work)
        words = f"{PROVES_NO_WORK} {words}" if verification.shows_work is False else words
    else:
        action, words = _after_a_miss(results, verdict, failures, len(taken))
    report = failure_report(results) if verdict == "failed" else None
    drafts = latest_drafts(scope.store, episode.id, MAX_DRAFTS) if action in ("continue", "replan") else []
    return Advice(action=action, next=words, failure_report=report, drafts=drafts)


def final_verdict(episode: Episode) -> tuple[Verdict, Basis]:
    """The episode's verdict. A claim of success never raises it, but an admission of failure lowers it."""
    verdict = combined(episode.checks)
    if verdict == "failed":
        return "failed", "checked"
    if episode.outcome == "failure":
        return "failed", "claimed"
    if verdict == "passed" and episode.outcome != "partial" and not _changed_since_its_checks(episode):
        return "passed", "checked"
    return "unknown", "claimed"


def _changed_since_its_checks(episode: Episode) -> bool:
    """Whether the work ended on files that no check has seen."""
    end, seen = episode.end_snapshot, {result.snapshot for result in episode.checks}
    if episode.state == "open" or not end or seen == {None}:
        return False
    return settled(find_project(episode.root), end, END_SNAPSHOT_SECONDS) not in seen


def _after_a_pass(
    episode: Episode, subtask: StoredSubtask | None, goal: str, shows_work: bool | None
) -> tuple[NextAction, str]:
    if subtask or (any(each.state != "passed" for each in episode.plan) and _key(goal) != _key(episode.task)):
        return _onward(episode)
    if doubtful := [result for result in episode.checks if result.verdict != "passed" and not result.vacuous]:
        check, verdict = doubtful[0].check, doubtful[0].verdict
        return "check-again", f"This passed, but the last result of {check} is still {verdict}. Verify that again."
    opening = {True: "Verified. ", None: "The checks pass. ", False: ""}[shows_work]
    return "report", f"{opening}When the task is done, call report_outcome."


def _onward(episode: Episode) -> tuple[NextAction, str]:
    if waiting := next((each for each in episode.plan if each.state != "passed"), None):
        return "continue", f"Next subtask: {waiting.description} Then call verify_subtask with its goal: {waiting.goal}"
    return "verify-task", f"No subtask is left. Call verify_subtask with checks of the whole goal: {episode.task}"


def _after_a_miss(results: list[CheckResult], verdict: Verdict, failures: int, taken: int) -> tuple[NextAction, str]:
    replan = "Call plan_task with a new plan that takes another approach."
    if verdict == "failed" and failures > 1:
        return "replan", f"This goal has failed {failures} times. {replan}"
    if taken >= ACTIONS_WITHOUT_PROGRESS and results:
        return "replan", f"{taken} actions have brought no verified progress. {replan}"
    if verdict == "failed":
        return (
            "retry",
            "Retry once, setting memory aside: ignore skills, tips and drafts, and work from the failure report.",
        )
    if not results:
        return "check-again", 'Nothing was checked. Give checks: {"run": COMMAND} or {"file": PATH, "contains": TEXT}.'
    return "check-again", "Nothing is proven either way. Follow each check's evidence and warnings, then verify again."


def _subtask_for(episode: Episode, goal: str) -> StoredSubtask | None:
    """The subtask that an agent means, which may have reworded its goal. None stands for the whole task."""
    waiting = [each for each in episode.plan if each.state != "passed"]
    key = _key(goal)
    if not waiting and key == _key(episode.task):
        return None
    for subtask in [*waiting, *episode.plan]:
        if key in (_key(subtask.goal), _key(subtask.description)):
            return subtask
    names: dict[str, StoredSubtask | None] = {_key(episode.task): None}
    names |= {_key(text): each for each in reversed(waiting) for text in (each.description, each.goal)}
    nearest = difflib.get_close_matches(key, names, n=1, cutoff=SAME_GOAL)
    return names[nearest[0]] if nearest else None


def _key(goal: str) -> str:
    return " ".join(redact(goal).casefold().split()).rstrip(".")[:500].encode(errors="replace").decode()


def _skills(scope: Scope, subtask: StoredSubtask) -> list[str]:
    text = f"{subtask.description} {subtask.goal}"
    return [hit.name for hit in fitting_skills(scope.store.connection, scope.project.id, scope.project.root, text)]


def _reload(scope: Scope, episode: Episode) -> None:
    """Read the stored plan and checks again: another call may have finished while this one's checks ran."""
    stored = scope.store.episodes.get(episode.id) or scope.store.episodes.save(episode)
    episode.plan, episode.checks, episode.task = stored.plan, stored.checks, stored.task or episode.task


def _save(scope: Scope, episode: Episode, event: str, goal: str, draft: str = "") -> None:
    episode.updated = time.time()
    fields = {name: getattr(episode, name) for name in ("task", "plan", "checks", "verdict", "basis", "updated")}
    scope.store.episodes.update(episode.id, **fields)
    draft = redact(draft.encode(errors="replace").decode())
    add_milestone(scope.store, episode.id, episode.updated, event, goal, draft)
