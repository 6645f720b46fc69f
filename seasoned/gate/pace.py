"""Pauses reflection that keeps failing, and estimates what a decision costs. `seasoned status` imports it."""

import math
import time
from typing import TYPE_CHECKING, NamedTuple

from seasoned.memory.store import trials

if TYPE_CHECKING:
    from seasoned.memory.store.database import Database
    from seasoned.memory.store.settings import BudgetSettings

USELESS_DECISIONS = 6
HARMFUL_DECISIONS = 3
REST_SECONDS = 3 * 24 * 3600
EPISODES_THAT_END_A_REST = 10
# Until a project has decisions of its own: about what the release rule takes, with the runs that sort the cases.
USUAL_RUNS = 50


class CostEstimate(NamedTuple):
    runs: int
    tokens: int | None  # unknown before the first replay
    usd: float | None
    days: int | None  # of budget; None if the budget allows no decision at all


def is_resting(database: "Database", project: str) -> str | None:
    """Why reflection is paused, or None. It pauses after a run of useless or harmful candidates from the model."""
    recent = trials.decisions_on_reflections(database, project, USELESS_DECISIONS)
    if sum(each.broke_a_case for each in recent[:HARMFUL_DECISIONS]) == HARMFUL_DECISIONS:
        cause = f"the last {HARMFUL_DECISIONS} candidates each broke a case"
    elif sum(each.outcome == "reject" for each in recent) == USELESS_DECISIONS:
        cause = f"the last {USELESS_DECISIONS} candidates fixed nothing"
    else:
        return None
    since = recent[0].created
    new_episodes = trials.count_episodes_since(database, project, since)
    if new_episodes >= EPISODES_THAT_END_A_REST or time.time() - since > REST_SECONDS:
        return None
    return f"No new lessons for now: {cause}. They resume after {EPISODES_THAT_END_A_REST} more episodes or three days."


def estimate_decision(database: "Database", project: str, budget: "BudgetSettings") -> CostEstimate:
    """Estimate the cost of one decision from this project's recent decisions and replays."""
    runs = round(trials.mean_runs_of_a_decision(database, project) or USUAL_RUNS)
    tokens, usd = trials.expected_cost(database, project, runs)
    return CostEstimate(runs, None if tokens is None else round(tokens), usd, days_of_budget(budget, runs, tokens, usd))


def days_of_budget(budget: "BudgetSettings", runs: int, tokens: float | None, usd: float | None) -> int | None:
    """None if no number of days is enough."""
    needs = [(runs, budget.runs), (tokens, budget.tokens), (usd, budget.usd)]
    days = max(need / limit if limit else math.inf for need, limit in needs if need)
    return math.ceil(days) if days < math.inf else None
