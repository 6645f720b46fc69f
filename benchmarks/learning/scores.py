"""An arm's results on the test tasks, and the releases that did harm."""

import json
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass

from benchmarks.learning.bench import Bench
from benchmarks.learning.exam import Result, memory_after, sit
from benchmarks.learning.project import check_out
from benchmarks.learning.training import Progress
from seasoned.store.records import Release


@dataclass
class Score:
    releases: list[Release]
    results: list[Result]
    outcomes: Counter[str]  # candidates by state
    tokens: Counter[str]  # spent on learning, by purpose
    usd: float
    replays: int
    misleading: list[Release]
    blamed: list[Release] | None = None  # None until it has been looked for


def examine(bench: Bench, releases: list[Release], sitting: int = 0, pasted: str = "") -> list[Result]:
    check_out(bench.checkout, bench.curriculum.days[-1].conventions)
    return [sit(bench, memory_after(releases), task, sitting, pasted) for task in bench.curriculum.tests]


def score(bench: Bench, arm: str) -> Score:
    checkpoints = Progress.load(bench.folder / arm).releases
    with bench.home(arm) as scope:
        releases = scope.store.releases.find("project = ?", scope.project.id, order="rowid")[: checkpoints[-1]]
        outcomes = Counter[str](
            candidate.state for candidate in scope.store.candidates.find("project = ?", scope.project.id)
        )
        replays = scope.store.trials.count("project = ?", scope.project.id)
    log = bench.folder / arm / "learning.jsonl"
    spent = list(map(json.loads, log.read_text().splitlines())) if log.exists() else []
    tokens = Counter[str]()
    for each in spent:
        tokens[each["purpose"]] += each["tokens"]
    return Score(
        releases=releases,
        results=examine(bench, releases),
        outcomes=outcomes,
        tokens=tokens,
        usd=sum(each["usd"] for each in spent),
        replays=replays,
        misleading=[release for at, release in enumerate(releases) if _misleads(bench, release, at < checkpoints[0])],
    )


def blame(bench: Bench, arm: Score, baseline: list[Result]) -> None:
    """For each pass that was lost, bisect the release line for a release before which it passes and after which not."""
    found = set()
    for task, before, after in zip(bench.curriculum.tests, baseline, arm.results, strict=True):
        if before.passed and not after.passed:
            lines = [memory_after(arm.releases[: at + 1]) for at in range(len(arm.releases) - 1)]
            found.add(bisect_left(lines, True, key=lambda memories, task=task: not sit(bench, memories, task).passed))
    arm.blamed = [release for at, release in enumerate(arm.releases) if at in found]


def _misleads(bench: Bench, release: Release, on_the_first_day: bool) -> bool:
    """Whether it advises a command that was wrong when it was released. A warning against one is not advice."""
    advice = " ".join(change.after.body.partition("## Cautions")[0] for change in release.changes if change.after)
    wrong = [bench.curriculum.traps, [] if on_the_first_day else bench.curriculum.superseded]
    return any(command in advice for commands in wrong for command in commands)
