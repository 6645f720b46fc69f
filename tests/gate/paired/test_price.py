"""The gate within a budget: what it will not begin, and what reflection must leave it."""

import pytest

from seasoned.gate.process import Gate
from seasoned.llm.budget import BudgetError, Cost, reserve
from seasoned.memory.store.store import Scope
from tests.support.gate import JUDGE, OTHERS, PRICES, PretendExecutor, add_cases, helped_on_prices, propose
from tests.support.product import configure


def costly(case, has_it):
    return helped_on_prices(case, has_it).model_copy(update={"usd": 0.4})


@pytest.mark.parametrize(("budget", "runs", "price"), [({}, 1, "$19.60"), ({"runs": 5}, 0, "10 days")])
def test_a_decision_beyond_a_weeks_budget_is_priced_and_can_be_paid_for_once(repo, budget, runs, price):
    configure(budget=budget)
    scope = Scope.open(repo)
    add_cases(scope, PRICES + OTHERS)
    candidate, executor = propose(scope), PretendExecutor(scope, costly)
    gate = Gate(scope, executor, JUDGE)
    record = gate.take(candidate)
    assert (record.outcome, len(executor.runs)) == ("wait", runs)
    assert price in record.reason and f"seasoned prove {candidate.id} --pay" in record.reason
    gate.pays = True
    assert gate.take(scope.store.candidates.get(candidate.id)).outcome == "release"
    assert Scope.open(repo).settings.budget.runs == budget.get("runs", 60)


def test_reflection_leaves_the_gate_room_for_a_replay(scope):
    with pytest.raises(BudgetError, match="kept for proving lessons"):
        for _ in range(100):
            with reserve(scope, "critic", Cost(usd=0.05, tokens=8000)):
                pass
    with reserve(scope, "replay", Cost(usd=scope.settings.replay.max_usd, runs=1)):
        pass
