"""Prices a decision by whole replays before it is begun."""

from statistics import fmean

from seasoned.base.display import count
from seasoned.gate.pace import USUAL_RUNS, days_of_budget
from seasoned.gate.replay.limits import likely_cost
from seasoned.gate.ruling import Ruling
from seasoned.llm.budget import Cost, spent_today
from seasoned.memory.store import trials
from seasoned.memory.store.records import Candidate, Case
from seasoned.memory.store.store import Scope

WEEK = 7
LEAST_SHARE_LEFT = 0.25  # a decision that has run longer than usual is not free to finish
PAID_AT_MOST = 2  # times the estimate


def has_a_price(scope: Scope) -> bool:
    """Whether any replay has shown what the agent costs here."""
    return trials.mean_trial(scope.store, scope.project.id) is not None


def price_of(scope: Scope, candidate: Candidate, cases: list[Case]) -> Cost:
    """What is likely left to pay. Before the project's first replay, only the number of runs is known."""
    usual = trials.mean_runs_of_a_decision(scope.store, candidate.project) or USUAL_RUNS
    usual = min(usual, scope.settings.replay.max_replays + len(cases))
    done, _, _ = trials.total_cost(scope.store, candidate.project, candidate.id)
    runs = max(1, round(usual - done), round(usual * LEAST_SHARE_LEFT))
    each = [likely_cost(scope, case) for case in cases] if has_a_price(scope) else [Cost()]
    return Cost(runs * fmean(one.usd for one in each), round(runs * fmean(one.tokens for one in each)), runs)


def refusal(scope: Scope, candidate: Candidate, price: Cost) -> Ruling | None:
    """The ruling on a decision that the budget cannot finish within a week."""
    days = days_of_budget(scope.settings.budget, price.runs, price.tokens, price.usd)
    if days is not None and days <= WEEK:
        return None
    amounts = f" ({price.tokens:,} tokens, ${price.usd:.2f})" if price.tokens or price.usd else ""
    wait = "more than your budget allows" if days is None else f"{count(days, 'day')} of your budget"
    return Ruling(
        "wait",
        f"Proving it takes about {count(price.runs, 'replay')}{amounts}, which is {wait}. "
        f"`seasoned prove {candidate.id} --pay` pays for this one decision now, and stops at twice that.",
        "too-costly",
    )


def raise_budget(scope: Scope, price: Cost) -> None:
    """Make room for one decision, in this process only."""
    budget, spent = scope.settings.budget, spent_today(scope.store)
    for unit, used, needed in zip(Cost._fields, spent, price, strict=True):
        setattr(budget, unit, max(getattr(budget, unit), used + PAID_AT_MOST * needed))
