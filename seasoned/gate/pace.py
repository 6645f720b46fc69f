"""When the gate spends, when learning rests, and what a decision costs. Light enough for `seasoned status`."""

import math
import time
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from seasoned.store.database import Database
    from seasoned.store.settings import BudgetSettings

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
    """Why no more candidates are proposed for now. A rejected correction or lesson says nothing about the model."""
    recent = database.query(
        "SELECT outcome, broken != '[]' AS harmful, created FROM decisions WHERE project = ? AND trials_with != '[]' "
        "AND outcome IN ('release', 'reject') AND NOT EXISTS "
        "(SELECT 1 FROM candidates WHERE id = decisions.candidate AND origin != 'reflection') "
        "ORDER BY created DESC LIMIT ?",
        project,
        USELESS_DECISIONS,
    )
    if sum(row["harmful"] for row in recent[:HARMFUL_DECISIONS]) == HARMFUL_DECISIONS:
        cause = f"the last {HARMFUL_DECISIONS} candidates each broke a case"
    elif sum(row["outcome"] == "reject" for row in recent) == USELESS_DECISIONS:
        cause = f"the last {USELESS_DECISIONS} candidates fixed nothing"
    else:
        return None
    since = recent[0]["created"]
    new_episodes = database.value("SELECT count(*) FROM episodes WHERE project = ? AND created > ?", project, since)
    if new_episodes >= EPISODES_THAT_END_A_REST or time.time() - since > REST_SECONDS:
        return None
    return f"Learning rests: {cause}. It goes on after {EPISODES_THAT_END_A_REST} more episodes, or three days."


def estimate_decision(database: "Database", project: str, budget: "BudgetSettings") -> CostEstimate:
    """From this project's own recent decisions and replays."""
    decided = (
        "SELECT runs FROM decisions WHERE project = ? AND runs AND outcome != 'wait' ORDER BY created DESC LIMIT 10"
    )
    runs = round(database.value(f"SELECT avg(runs) FROM ({decided})", project) or USUAL_RUNS)
    replayed = "SELECT tokens, usd FROM trials WHERE project = ? AND finished ORDER BY rowid DESC LIMIT 50"
    tokens, usd = database.execute(
        f"SELECT avg(tokens) * ?, avg(usd) * ? FROM ({replayed})", runs, runs, project
    ).fetchone()
    needs = [(runs, budget.runs), (tokens, budget.tokens), (usd, budget.usd)]
    days = max(need / limit if limit else math.inf for need, limit in needs if need)
    return CostEstimate(runs, tokens and round(tokens), usd, math.ceil(days) if days < math.inf else None)
