"""The release rule, against agents whose true behaviour is known."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, NamedTuple

import pytest

from seasoned.gate import Decision, Trial, decide

Aim = Literal["fix", "shorten"]


class Truth(NamedTuple):
    """A case's pass rate (None: it never finishes) and steps, without and with the candidate."""

    old: float | None
    new: float | None
    old_steps: int = 20
    new_steps: int = 20


FIXED, BROKEN, PASSING, FAILING = Truth(0, 1), Truth(1, 0), Truth(1, 1), Truth(0, 0)
SHORTER = Truth(1, 1, new_steps=10)


@dataclass
class Agent:
    """Targets are named t0, t1, ... and guards g0, g1, ..."""

    targets: Sequence[Truth]
    guards: Sequence[Truth] = ()
    seed: int = 0
    runs: list[tuple[str, bool, Trial]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rng = random.Random(self.seed)

    def replay(self, case: str, with_candidate: bool) -> Trial:
        truth = (self.targets if case[0] == "t" else self.guards)[int(case[1:])]
        rate, steps = (truth.new, truth.new_steps) if with_candidate else (truth.old, truth.old_steps)
        trial = Trial(None if rate is None else self.rng.random() < rate, steps)
        self.runs.append((case, with_candidate, trial))
        return trial

    def decide(
        self, aim: Aim = "fix", budget: int = 120, replay: Callable[[str, bool], Trial] | None = None
    ) -> Decision:
        targets, guards = [f"t{i}" for i in range(len(self.targets))], [f"g{i}" for i in range(len(self.guards))]
        return decide(targets, guards, replay or self.replay, aim, budget)


def share_released(targets: list[Truth], guards: list[Truth], aim: Aim = "fix") -> float:
    return sum(Agent(targets, guards, seed).decide(aim).verdict == "release" for seed in range(100)) / 100


@pytest.mark.parametrize(("aim", "gain"), [("fix", FIXED), ("shorten", SHORTER)])
@pytest.mark.parametrize(
    ("targets", "guards", "most"), [(1, 0, 10), (1, 1, 18), (2, 3, 18), (4, 8, 28), (1, 40, 70), (30, 30, 100)]
)
def test_clear_gain_is_released_cheaply_after_trying_every_case(
    aim: Aim, gain: Truth, targets: int, guards: int, most: int
) -> None:
    agent = Agent([gain] * targets, [PASSING] * guards)
    decision = agent.decide(aim)
    assert (decision.verdict, decision.broken) == ("release", ())
    assert decision.fixed[0] in decision.reason
    assert decision.gain_odds > 20
    assert decision.replays == len(agent.runs) <= most
    assert len({case for case, with_candidate, _ in agent.runs if with_candidate}) == targets + guards


@pytest.mark.parametrize("idle", [FAILING, PASSING])
@pytest.mark.parametrize(("count", "first"), list(product([1, 3, 30], [True, False])))
def test_one_fix_among_idle_targets_is_found(idle: Truth, count: int, first: bool) -> None:
    targets = [FIXED] + [idle] * count if first else [idle] * count + [FIXED]
    decision = Agent(targets, [PASSING]).decide(budget=20 + 12 * count)
    assert (decision.verdict, decision.fixed) == ("release", (f"t{targets.index(FIXED)}",))


@pytest.mark.parametrize(("aim", "gain"), [("fix", FIXED), ("shorten", SHORTER)])
@pytest.mark.parametrize("others", [0, 2, 39])
def test_broken_guard_is_rejected_and_named(aim: Aim, gain: Truth, others: int) -> None:
    decision = Agent([gain] * 2, [PASSING] * others + [BROKEN]).decide(aim)
    assert (decision.verdict, decision.broken) == ("reject", (f"g{others}",))
    assert f"g{others}" in decision.reason


@pytest.mark.parametrize(("aim", "gain"), [("fix", FIXED), ("shorten", SHORTER)])
@pytest.mark.parametrize("others", [0, 1, 5])
def test_broken_target_is_rejected_and_named(aim: Aim, gain: Truth, others: int) -> None:
    decision = Agent([gain] * others + [BROKEN], [PASSING]).decide(aim)
    assert (decision.verdict, decision.broken) == ("reject", (f"t{others}",))


@pytest.mark.parametrize(("aim", "truth", "count"), list(product(["fix", "shorten"], [FAILING, PASSING], [1, 4])))
def test_useless_candidate_is_rejected_without_paying_for_guards(aim: Aim, truth: Truth, count: int) -> None:
    agent = Agent([truth] * count, [PASSING] * 3)
    decision = agent.decide(aim)
    assert (decision.verdict, decision.fixed, decision.broken) == ("reject", (), ())
    assert decision.replays <= 14 * count
    assert all(case.startswith("t") for case, _, _ in agent.runs)


@pytest.mark.parametrize("guards", [[FAILING], [FAILING] * 3, [PASSING, FAILING, PASSING], [FIXED, PASSING]])
def test_guard_that_already_failed_does_not_block_a_release(guards: list[Truth]) -> None:
    assert Agent([FIXED], guards).decide().verdict == "release"


@pytest.mark.parametrize(
    ("target", "fluke", "verdict"),
    [(FAILING, ("t0", True), "reject"), (PASSING, ("t0", False), "reject"), (FIXED, ("g0", True), "release")],
)
def test_single_flip_is_not_believed(target: Truth, fluke: tuple[str, bool], verdict: str) -> None:
    agent, flukes = Agent([target], [PASSING] * 2), [fluke]

    def replay(case: str, with_candidate: bool) -> Trial:
        trial = agent.replay(case, with_candidate)
        if (case, with_candidate) in flukes:
            flukes.clear()
            return Trial(not trial.passed, trial.steps)
        return trial

    decision = agent.decide(replay=replay)
    assert not flukes
    assert (decision.verdict, decision.broken, bool(decision.fixed)) == (verdict, (), target == FIXED)


def test_longer_runs_are_no_gain() -> None:
    assert Agent([Truth(1, 1, new_steps=40)] * 2).decide("shorten").verdict == "reject"


@pytest.mark.parametrize("steps", [(2000, 1), (5, 0)])
def test_extreme_saving_is_released(steps: tuple[int, int]) -> None:
    assert Agent([Truth(1, 1, *steps)]).decide("shorten").verdict == "release"


def test_noisy_fix_is_usually_released() -> None:
    assert share_released([Truth(0.2, 0.9)] * 3, [Truth(0.9, 0.9)] * 4) >= 0.85


def test_noise_alone_is_rarely_released() -> None:
    assert share_released([Truth(0.3, 0.3)] * 3, [PASSING] * 2) <= 0.08


def test_loss_spread_over_the_guards_is_rarely_released() -> None:
    assert share_released([FIXED] * 2, [Truth(0.95, 0.6)] * 5) <= 0.1


def test_saving_steps_by_giving_up_is_rarely_released() -> None:
    assert share_released([Truth(0.95, 0.45, new_steps=8)] * 3, [PASSING] * 2, "shorten") <= 0.05


def test_no_targets_is_undecided_and_free() -> None:
    agent = Agent([], [PASSING])
    decision = agent.decide()
    assert (decision.verdict, decision.replays, agent.runs) == ("undecided", 0, [])


def test_repeated_ids_count_once() -> None:
    agent = Agent([FIXED], [PASSING])
    assert decide(["t0", "t0"], ["g0", "t0", "g0"], agent.replay) == agent.decide()


@pytest.mark.parametrize(
    ("target", "guard", "stuck"),
    [(Truth(None, 1), PASSING, "t0"), (Truth(0, None), PASSING, "t0"), (FIXED, Truth(1, None), "g0")],
)
def test_arm_that_never_finishes_is_soon_undecided(target: Truth, guard: Truth, stuck: str) -> None:
    decision = Agent([target], [guard]).decide()
    assert (decision.verdict, decision.broken) == ("undecided", ())
    assert stuck in decision.reason
    assert decision.replays <= 16


def test_unfinished_runs_change_only_the_cost() -> None:
    clean = Agent([Truth(0.2, 0.9)] * 2, [Truth(0.8, 0.8)] * 2)
    patchy, finishes = Agent(clean.targets, clean.guards), iter([False, True] * 120)
    expected = clean.decide()
    decision = patchy.decide(budget=240, replay=lambda *run: patchy.replay(*run) if next(finishes) else Trial(None, 0))
    assert patchy.runs == clean.runs
    assert (decision.verdict, decision.gain_odds) == (expected.verdict, expected.gain_odds)
    assert decision.replays == 2 * expected.replays


def test_budget_is_kept_and_its_last_replay_counts() -> None:
    full = Agent([FIXED] * 2, [PASSING] * 3).decide()
    for budget in range(full.replays):
        agent = Agent([FIXED] * 2, [PASSING] * 3)
        assert agent.decide(budget=budget).verdict == "undecided"
        assert len(agent.runs) == budget
    assert Agent([FIXED] * 2, [PASSING] * 3).decide(budget=full.replays) == full


def test_stored_trials_resume_to_the_same_decision() -> None:
    whole = Agent([Truth(0.3, 0.8)] * 3, [Truth(0.8, 0.8)] * 3)
    split = Agent(whole.targets, whole.guards)
    assert split.decide(budget=9).verdict == "undecided"
    stored = list(split.runs)

    def replay(case: str, with_candidate: bool) -> Trial:
        if not stored:
            return split.replay(case, with_candidate)
        assert stored[0][:2] == (case, with_candidate)
        return stored.pop(0)[2]

    assert split.decide(replay=replay) == whole.decide()
    assert split.runs == whole.runs


def test_errors_from_replay_pass_through() -> None:
    def replay(case: str, with_candidate: bool) -> Trial:
        raise TimeoutError(case)

    with pytest.raises(TimeoutError, match="t0"):
        decide(["t0"], [], replay)


def test_unknown_aim_is_refused() -> None:
    with pytest.raises(ValueError, match="aim"):
        Agent([FIXED]).decide("faster")  # type: ignore[arg-type]
