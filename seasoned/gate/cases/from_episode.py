"""The "verify" job: gives a closed episode its verdict, and makes a case of it or says why not."""

import posixpath
from dataclasses import replace

from seasoned.checks.run import CheckRunner
from seasoned.checks.subtasks import final_verdict
from seasoned.gate.cases.admit import admit, admit_once, objection
from seasoned.gate.cases.closed_episode import ClosedEpisode
from seasoned.gate.cases.episode_checks import EpisodeChecks, run_episode_checks
from seasoned.gate.cases.from_failure import revisit_failures
from seasoned.gate.cases.recover import recover_snapshots, within_todays_time
from seasoned.gate.cases.reviewer import review
from seasoned.gate.cases.task_text import requests, standalone_task, write_rubric
from seasoned.llm.model import Model
from seasoned.memory.store.codes import NoCaseReason
from seasoned.memory.store.records import Check, Episode, Review
from seasoned.memory.store.store import Scope, Table

_VERDICT = ("checks", "verdict", "basis")  # the fields of an episode that its checks decide


def verify_episode(scope: Scope, episode: Episode, reviewer: Model | None) -> None:
    work = ClosedEpisode.load(scope, episode)
    checked = _give_verdict(work)
    work.note(edited=work.has_edited, **{name: getattr(episode, name) for name in _VERDICT})
    is_new = episode.loss != NoCaseReason.DROPPED and not scope.store.cases.count_having(episode=episode.id)
    if is_new:
        loss = _checked_case(work, checked, reviewer)
        if loss == NoCaseReason.NO_SNAPSHOT and episode.source == "import":
            loss = _recovered_case(work, reviewer)
        work.note(loss=loss or "")
    if work.end and work.start != work.end:
        revisit_failures(work, work.end)
    # Otherwise the critic's reading says what was done, and a second call would only double the cost.
    is_needed = episode.outcome == "success" or (scope.settings.replay.agent != "off" and episode.source != "import")
    if reviewer and is_needed and _is_open_to_review(episode):
        _review(work, reviewer)
        if is_new and episode.basis == "reviewed" and not episode.checks:
            work.note(loss=_rubric_case(work, reviewer) or "")


def _give_verdict(work: ClosedEpisode) -> EpisodeChecks:
    checked, episode = run_episode_checks(work), work.episode
    episode.checks = checked.results
    episode.verdict, episode.basis = final_verdict(episode)
    return checked


def _checked_case(work: ClosedEpisode, checked: EpisodeChecks, model: Model | None) -> NoCaseReason | None:
    runner, episode, end, tampering = work.runner, work.episode, work.end, checked.tampering
    if not tampering or not end:
        return checked.loss
    if not requests(episode, work.steps):
        return NoCaseReason.NO_TASK
    if episode.verdict == "failed" and episode.basis == "checked":
        return NoCaseReason.FAILS
    if loss := objection(runner, tampering, end):
        return NoCaseReason.NEEDS_LIVE if loss == NoCaseReason.FAILS else loss  # it passed, but only in the checkout
    start, checks = tampering.start, [result.check for result in tampering.results if result.verdict == "passed"]
    # What others changed meanwhile belongs to the start, so that the case asks only for this episode's work.
    if foreign := work.changed_by_others(start, end):
        start = runner.snapshots.overlay(start, end, foreign)
        if not runner.fails(start, checks):
            return NoCaseReason.FIXED_BY_OTHERS
    task = standalone_task(episode, work.steps, model, work.scope.settings.model.context_chars)
    case = work.case(task=task, start=start, end=end, overlay=tampering.overlay, checks=checks)
    return admit_once(work.scope, runner, case)


def _recovered_case(work: ClosedEpisode, model: Model | None) -> NoCaseReason | None:
    """Make a case of an imported episode from the commits that hold its work.

    The episode changes only if that succeeds: an old check may well fail with today's dependencies.
    """
    if not (recovered := recover_snapshots(work.runner.project, work.steps)):
        return NoCaseReason.NO_SNAPSHOT
    start, end = recovered
    snapshots = {"start_snapshot": start, "end_snapshot": end}
    runner = CheckRunner(work.runner.project, work.scope.settings.without_waiver())  # it may be someone else's work
    proven = replace(work, episode=work.episode.model_copy(update=snapshots), runner=runner, starts=[start], end=end)
    with within_todays_time(work.scope):
        if loss := _checked_case(proven, _give_verdict(proven), model):
            return loss
    work.note(**snapshots, **{name: getattr(proven.episode, name) for name in _VERDICT})
    return None


def _is_open_to_review(episode: Episode) -> bool:
    """Whether a model may judge the episode. It never overrules a check, or vouches for a gamed one."""
    gamed = any(result.doubt in ("masked", "weakened", "no-tests") for result in episode.checks)
    return episode.verdict == "unknown" and episode.outcome != "partial" and not gamed


def _review(work: ClosedEpisode, model: Model) -> None:
    runner, episode, steps, end = work.runner, work.episode, work.steps, work.end

    def read(path: str) -> str:
        data = runner.snapshots.read(end or "", posixpath.normpath(path.removeprefix(f"{episode.root}/")))
        return "(no such file)" if data is None else data.decode(errors="replace")

    def run(line: str) -> str:
        [result] = runner.run(end or "", [Check(run=line.strip() or "true")])
        return f"{'It did not run' if result.exit_code is None else f'Exit {result.exit_code}'}. {result.evidence}"

    reviews = Table(work.scope.store, "reviews", Review)
    found = reviews.get(episode.id)
    if not found or found.steps != len(steps):
        changes = runner.snapshots.diff(work.start, end) if work.start and end else ""
        ways_to_look = (read, run) if end else ()
        judgement = review(model, episode, steps, work.scope.settings.model.context_chars, changes, *ways_to_look)
        found = reviews.save(Review(id=episode.id, project=episode.project, steps=len(steps), **judgement._asdict()))
    if found.verdict != "unknown":
        work.note(verdict=found.verdict, basis="reviewed")


def _rubric_case(work: ClosedEpisode, model: Model) -> NoCaseReason | None:
    episode, start = work.episode, work.start
    # Work that looked at no file can start from nothing, as it must in a folder that was never snapshotted.
    if not start and episode.source != "import" and not any(step.kind in ("shell", "read") for step in work.steps):
        start = work.runner.snapshots.empty()
    if not start:
        return NoCaseReason.NO_SNAPSHOT
    if not (said := requests(episode, work.steps)):
        return NoCaseReason.NO_TASK
    rubric = write_rubric(said, model, work.scope.settings.model.context_chars)
    end = work.end if episode.verdict == "passed" else None
    admit(work.scope, work.runner, work.case(task=rubric.task, start=start, end=end, rubric=rubric.criteria))
    return None
