"""The "verify" job: give a closed episode its verdict, and make a case of it or say why not."""

import posixpath

from seasoned.cases.admission import admit, objection
from seasoned.cases.cases import checkout
from seasoned.cases.examine import Examination, end_of, examine, starts_of
from seasoned.cases.failures import revisit_failures
from seasoned.cases.losses import Loss
from seasoned.cases.reviewer import review
from seasoned.cases.tasks import requests, standalone_task, write_rubric
from seasoned.checks.loop import settle
from seasoned.checks.running import Bench
from seasoned.llm.model import Model
from seasoned.store.records.cases import Case, Review
from seasoned.store.records.episodes import Episode, Step
from seasoned.store.scope import Scope
from seasoned.store.table import Table


def study(scope: Scope, episode: Episode, reviewer: Model | None) -> None:
    store, steps = scope.store, scope.store.steps(episode.id)
    bench = Bench(checkout(scope, episode.root), scope.settings)
    end = end_of(bench, episode)
    starts = starts_of(store, bench, episode, steps, end)
    examination = examine(bench, episode, steps, starts, end)
    episode.checks = examination.results
    episode.verdict, episode.basis = settle(episode)
    store.episodes.update(episode.id, checks=episode.checks, verdict=episode.verdict, basis=episode.basis)

    is_new = episode.loss != Loss.DROPPED and not store.cases.count("episode = ?", episode.id)
    if is_new:
        episode.loss = _checked_case(scope, bench, episode, steps, examination, end, reviewer) or ""
        store.episodes.update(episode.id, loss=episode.loss)
    if end and starts[:1] != [end]:
        revisit_failures(scope, bench, episode, end)
    if reviewer and _is_open_to_review(episode):
        start = next(iter(starts), None)
        _review(scope, bench, episode, steps, reviewer, start, end)
        if is_new and episode.basis == "reviewed" and not episode.checks:
            _rubric_case(scope, bench, episode, steps, reviewer, start, end)


def reviews(scope: Scope) -> Table[Review]:
    return Table(scope.store, "reviews", Review)


def _checked_case(
    scope: Scope,
    bench: Bench,
    episode: Episode,
    steps: list[Step],
    examination: Examination,
    end: str | None,
    model: Model | None,
) -> Loss | None:
    scrutiny = examination.scrutiny
    if not scrutiny or not end:
        return examination.loss
    if not requests(episode, steps):
        return Loss.NO_TASK
    if episode.verdict == "failed" and episode.basis == "checked":
        return Loss.FAILS
    if loss := objection(bench, scrutiny, end):
        return Loss.NEEDS_LIVE if loss == Loss.FAILS else loss  # it passed, but only in the checkout
    case = Case(
        project=episode.project,
        root=episode.root,
        origin="episode",
        task=standalone_task(episode, steps, model, scope.settings.model.context_chars),
        start=scrutiny.start,
        end=end,
        overlay=scrutiny.overlay,
        checks=[result.check for result in scrutiny.results if result.verdict == "passed"],
        episode=episode.id,
    )
    admit(scope, bench, case)
    return None


def _is_open_to_review(episode: Episode) -> bool:
    """A model never overrules a check, nor vouches for work whose check was found to be gamed."""
    gamed = any(result.doubt in ("masked", "weakened", "no-tests") for result in episode.checks)
    return episode.verdict == "unknown" and episode.outcome != "partial" and not gamed


def _review(
    scope: Scope, bench: Bench, episode: Episode, steps: list[Step], model: Model, start: str | None, end: str | None
) -> None:
    def read(path: str) -> str:
        data = bench.snapshots.read(end, posixpath.normpath(path.removeprefix(f"{episode.root}/"))) if end else None
        return "(no such file)" if data is None else data.decode(errors="replace")

    found = reviews(scope).get(episode.id)
    if not found or found.steps != len(steps):
        changes = bench.snapshots.diff(start, end) if start and end else ""
        judgement = review(model, episode, steps, scope.settings.model.context_chars, changes, read if end else None)
        found = reviews(scope).save(
            Review(id=episode.id, project=episode.project, steps=len(steps), **judgement._asdict())
        )
    if found.verdict != "unknown":
        episode.verdict, episode.basis = found.verdict, "reviewed"
        scope.store.episodes.update(episode.id, verdict=episode.verdict, basis=episode.basis)


def _rubric_case(
    scope: Scope, bench: Bench, episode: Episode, steps: list[Step], model: Model, start: str | None, end: str | None
) -> None:
    # Work that looked at no file can start from nothing, as it must in a folder that was never snapshotted.
    if not start and episode.source != "import" and not any(step.kind in ("shell", "read") for step in steps):
        start = bench.snapshots.empty()
    said = requests(episode, steps)
    if not start or not said:
        episode.loss = Loss.NO_TASK if start else Loss.NO_SNAPSHOT
        scope.store.episodes.update(episode.id, loss=episode.loss)
        return
    rubric = write_rubric(said, model, scope.settings.model.context_chars)
    case = Case(project=episode.project, root=episode.root, origin="episode", task=rubric.task, start=start)
    case.rubric, case.episode, case.end = rubric.criteria, episode.id, end if episode.verdict == "passed" else None
    admit(scope, bench, case)
    episode.loss = ""
