import pytest

from seasoned.gate.paired.trials import PairedTrials
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.external_agents import make_agent
from seasoned.gate.replay.limits import likely_cost, limits_for
from seasoned.llm.budget import BudgetError, Cost
from seasoned.memory.store.records import Episode, StoredTrial
from seasoned.memory.store.settings import ReplaySettings
from tests.support.gate import PretendExecutor, shell
from tests.support.product import configure
from tests.support.replays import FIX, make_case, replay


def case_that_took(scope, steps):
    episode = scope.store.episodes.save(Episode(project=scope.project.id, root=scope.project.root, source="hook"))
    scope.store.add_steps(episode.id, shell(*["ls"] * steps))
    return make_case(scope, episode=episode.id)


@pytest.mark.parametrize(
    ("chosen", "steps", "expected"),
    [
        ({}, 5, (30, 600, 200_000, 0.5)),
        ({}, 60, (90, 1800, 600_000, 1.5)),
        ({}, 5000, (300, 6000, 2_000_000, 5)),
        ({"max_usd": 0.5, "timeout": 9}, 60, (90, 9, 600_000, 0.5)),
        ({"max_steps": 30}, 60, (30, 600, 200_000, 0.5)),
        ({"max_steps": 500}, 60, (500, 1800, 600_000, 1.5)),
    ],
)
def test_limits_grow_with_the_episode_unless_the_user_set_them(chosen, steps, expected):
    limits = limits_for(ReplaySettings(**chosen), steps)
    assert (limits.max_steps, limits.timeout, limits.max_tokens, limits.max_usd) == expected


def test_a_run_cut_below_the_episodes_length_is_no_evidence(scope):
    configure(replay={"timeout": 0.5})
    case = case_that_took(scope, 2)
    [cut] = replay(scope, case, Arm.empty(), agent=make_agent(scope, "sleep 60"))
    [quick] = replay(scope, case, Arm.empty(), agent=make_agent(scope, FIX))
    assert (cut.passed, cut.finished, quick.passed) == (None, False, True)
    assert "first took 2" in cut.evidence


def test_the_budget_reserves_the_limits_of_the_case(scope):
    agent = make_agent(scope, "true")
    agent.most = Cost(0.5, 200_000, 1)
    with pytest.raises(BudgetError, match=r"needs up to 1\.5"):
        replay(scope, case_that_took(scope, 60), Arm.empty(), agent=agent)


def test_trials_under_other_limits_are_not_reused(scope):
    case, executor = case_that_took(scope, 30), PretendExecutor(scope)
    for added in (0, 0, 10):
        scope.store.add_steps(case.episode, shell(*["ls"] * added))
        paired = PairedTrials(scope, executor, None, (Arm.empty(), Arm.empty()), "test")
        paired.enter([case])
        paired.play([case.id], arms=[False])
    assert len(executor.runs) == 2


def test_the_likely_cost_goes_by_the_closest_trials(scope):
    short, long = case_that_took(scope, 10), case_that_took(scope, 40)
    assert likely_cost(scope, long) == Cost(0.5, 200_000, 1)
    spent = {"steps": 20, "tokens": 1000, "usd": 0.1}
    scope.store.trials.save(StoredTrial(project=scope.project.id, case_id=short.id, arm="x", passed=True, **spent))
    assert [likely_cost(scope, case) for case in (short, long)] == [Cost(0.1, 1000, 1), Cost(0.2, 2000, 1)]
