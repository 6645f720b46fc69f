"""Running an episode's checks on its snapshots, after the agent has left."""

import posixpath
from typing import NamedTuple

from seasoned.base.redact import MARK
from seasoned.base.snapshot import settled
from seasoned.cases.admission import loss_of
from seasoned.cases.history import commit_before
from seasoned.cases.losses import Loss
from seasoned.checks.commands import line_kind
from seasoned.checks.harvest import harvest, named_paths, selection
from seasoned.checks.running import Bench, shows_failure
from seasoned.checks.scrutiny import Scrutiny, head_snapshot, scrutinise
from seasoned.checks.verdicts import identity, latest
from seasoned.store.records.checks import Check, CheckResult
from seasoned.store.records.episodes import Episode, Step
from seasoned.store.store import Store
from seasoned.workspace.process import CANNOT_START


class Examination(NamedTuple):
    results: list[CheckResult]  # what the episode's verdict rests on
    scrutiny: Scrutiny | None = None
    loss: Loss | None = None  # set when there is no scrutiny


def end_of(bench: Bench, episode: Episode) -> str | None:
    verified = [result.snapshot for result in reversed(episode.checks)]
    return next(iter(_usable(bench, [episode.end_snapshot, *verified])), None)


def starts_of(store: Store, bench: Bench, episode: Episode, steps: list[Step], end: str | None) -> list[str]:
    """Where the work may have begun, likeliest first. Only a snapshot taken at a prompt is sure to precede it."""
    own = _usable(bench, [episode.start_snapshot])
    prompted = episode.source == "hook" or any(step.kind == "prompt" and step.snapshot for step in steps)
    if (own and prompted) or episode.source == "import":
        return own
    earlier = store.episodes.find(
        "project = ? AND root = ? AND created < ? AND end_snapshot IS NOT NULL",
        *(episode.project, episode.root, episode.created),
        order="created DESC",
        limit=1,
    )
    # Git counts whole seconds, so a commit in the episode's first one may be its own.
    commits = dict.fromkeys(commit_before(bench.project, episode.created - margin) for margin in (0, 1))
    guesses = [each.end_snapshot for each in earlier] + [head_snapshot(bench, each) for each in commits if each]
    return [tree for tree in dict.fromkeys(own + _usable(bench, guesses)) if tree != end] or own


def examine(bench: Bench, episode: Episode, steps: list[Step], starts: list[str], end: str | None) -> Examination:
    given = {identity(result.check): result for result in episode.checks}
    found = [check for check in harvest(steps, episode.root) if identity(check) not in given]
    if not end:
        return Examination(episode.checks, loss=Loss.NO_SNAPSHOT if given or found else Loss.NO_CHECK)
    found = [check for check in found if not _was_scratch(bench, check, [*starts[:1], end])]
    repeatable = [each.check for each in episode.checks if each.doubt != "refused" and MARK not in str(each.check)]
    results = [
        result
        for result in bench.run(end, repeatable + found)
        if result.check not in found or result.exit_code != CANNOT_START
    ]
    scrutiny = None
    for start in starts if results else []:
        attempt = scrutinise(bench, start, end, results)
        if scrutiny is None or attempt.shows_progress:
            scrutiny = attempt
        if attempt.shows_progress or not any(result.verdict == "passed" for result in attempt.results):
            break
    if scrutiny:
        scrutiny = _without_false_starts(scrutiny, found)
        results = scrutiny.results
    standing = latest(episode.checks, [each for each in results if _replaces(each, given.get(identity(each.check)))])
    if scrutiny:
        return Examination(standing, scrutiny)
    return Examination(standing, loss=Loss.NO_SNAPSHOT if results else loss_of(standing) or Loss.NO_CHECK)


def _usable(bench: Bench, references: list[str | None]) -> list[str]:
    trees = (settled(bench.project, reference) for reference in references if reference)
    return [tree for tree in trees if tree and bench.snapshots.exists(tree)]


def _replaces(result: CheckResult, earlier: CheckResult | None) -> bool:
    if earlier is None or result.doubt == "weakened":
        return True
    if earlier.live or result.doubt in ("no-sandbox", "sandbox"):
        # The sandbox cannot speak against the live checkout.
        return result.verdict == "passed" and result.snapshot != earlier.snapshot
    # On the same tree, a lucky second run clears nothing.
    return result.snapshot != earlier.snapshot or earlier.verdict == "passed"


def _was_scratch(bench: Bench, check: Check, trees: list[str]) -> bool:
    """Whether a check ran a file that the agent made for the purpose and removed, or one outside the project."""
    for path in named_paths(check):
        is_source = posixpath.splitext(path)[1] in (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".go")
        if is_source and not set(path) & set("*?$") and all(bench.snapshots.read(tree, path) is None for tree in trees):
            return True
    return False


def _without_false_starts(scrutiny: Scrutiny, harvested: list[Check]) -> Scrutiny:
    """Leave out what the agent merely tried, which says nothing about its work.

    That is a command that could never pass here and was followed by one that does as much, or a linter or a build
    that was broken before and after while the tests pass.
    """
    kept = []
    for number, (result, before) in enumerate(zip(scrutiny.results, scrutiny.before, strict=True)):
        never_passes = result.verdict != "passed" and (shows_failure(before) or before.doubt == "sandbox")
        if result.check in harvested and never_passes and result.doubt != "weakened":
            later = [each.check for each in scrutiny.results[number + 1 :] if each.verdict == "passed"]
            kind = line_kind(result.check.run)
            if any(line_kind(check.run) == kind and selection(check) <= selection(result.check) for check in later):
                continue
            if scrutiny.shows_progress and (kind != "test" or result.doubt):
                continue
        kept.append((result, before))
    return scrutiny._replace(results=[result for result, _ in kept], before=[before for _, before in kept])
