"""A long, made-up history for one project, for timing what reads it."""

import random
import time

from seasoned.memory.releases import release_candidate
from seasoned.memory.store.codes import NoCaseReason
from seasoned.memory.store.records import (
    Candidate,
    Case,
    Check,
    CheckResult,
    DecisionRecord,
    Episode,
    Memory,
    Step,
    StoredTrial,
)
from seasoned.memory.store.store import Scope, to_row

DAYS = 150
STEPS = 12
EPISODES_PER_CASE = 20
EPISODES_PER_CANDIDATE = 50
CHECK = Check(run="pytest -q")
OUTPUT = "tests/test_orders.py::test_total_with_discount PASSED\n" * 20


def make_history(scope: Scope, episodes: int) -> None:
    """Episodes of twelve steps, half with a check, and cases, trials, releases and spending in proportion."""
    chance, store, cases = random.Random(0), scope.store, []
    steps = [to_row(dict(Step(kind="shell", input="pytest -q", output=OUTPUT[:400], exit_code=0)))] * STEPS
    with store.transaction():
        for number in range(episodes):
            episode = store.episodes.save(_episode(scope, number, episodes, chance))
            store.utils.table("steps").insert_all(step | {"episode": episode.id} for step in steps)
            day = time.strftime("%Y-%m-%d", time.localtime(episode.created))
            store.execute("INSERT INTO ledger VALUES (NULL, ?, ?, 'critic', 0.002, 3000, 0, 1)", day, episode.project)
            if not episode.loss:
                case = Case(**_place(scope), origin="episode", task=episode.task, start="0" * 40, episode=episode.id)
                cases.append(store.cases.save(case))
            if number % EPISODES_PER_CANDIDATE == 0:
                _decide(scope, number // EPISODES_PER_CANDIDATE, episode, cases[-5:])


def _place(scope: Scope) -> dict[str, str]:
    return {"project": scope.project.id, "root": scope.project.root}


def _episode(scope: Scope, number: int, total: int, chance: random.Random) -> Episode:
    moment = time.time() - DAYS * 86400 * (1 - number / total)
    episode = Episode(
        **_place(scope), source="hook", host="claude-code", state="closed", created=moment, updated=moment
    )
    episode.task = f"Fix the rounding of order total {number} when a discount applies. " * 3
    episode.summary = "Changed the rounding to use decimals, and added a test. " * 5
    episode.loaded = [f"lesson-{chance.randrange(number // EPISODES_PER_CANDIDATE + 1)}"]
    episode.loss = NoCaseReason.NO_CHECK
    if number % 2 == 0:
        episode.verdict, episode.basis = "passed" if chance.random() < 0.8 else "failed", "checked"
        episode.checks = [CheckResult(check=CHECK, verdict=episode.verdict, evidence=OUTPUT)]
        episode.loss = (
            chance.choice([NoCaseReason.ALREADY_PASSED, NoCaseReason.FAILS, NoCaseReason.FLAKY])
            if number % EPISODES_PER_CASE
            else ""
        )
    return episode


def _decide(scope: Scope, number: int, episode: Episode, cases: list[Case]) -> None:
    store, project, released = scope.store, scope.project.id, number % 4 != 3
    memory = Memory(name=f"lesson-{number}", kind="skill", description="When rounding money", body="Use decimals.")
    candidate = Candidate(project=project, memory=memory, origin="reflection", episodes=[episode.id], state="review")
    decision = DecisionRecord(
        project=project,
        created=episode.created,
        candidate=store.candidates.save(candidate).id,
        subject=memory.name,
        outcome="release" if released else "ask",
        reason="It fixed one case and broke none.",
        targets=[cases[0].id],
        fixed=[cases[0].id],
        guards=[case.id for case in cases[1:]],
        runs=2 * len(cases),
    )
    for case in cases:
        for arm, trials in (("without", decision.trials_without), ("with", decision.trials_with)):
            passed = arm == "with" or case is not cases[0]
            trial = StoredTrial(project=project, case_id=case.id, arm=arm, passed=passed, steps=8, tokens=20_000)
            trials.append(store.trials.save(trial.model_copy(update={"usd": 0.03, "evidence": OUTPUT})).id)
    store.decisions.save(decision)
    if released:
        release_candidate(store, candidate, "replayed")
