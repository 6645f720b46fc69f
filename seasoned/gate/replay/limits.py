"""What one replay of a case may use, and what it is likely to cost. Both follow the length of the case's episode."""

import math

from seasoned.gate.replay.run import Agent
from seasoned.llm.budget import Cost
from seasoned.memory.store.records import Case, actions
from seasoned.memory.store.settings import ReplaySettings
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trials import mean_trial

HEADROOM = 1.5  # a replay starts without what the conversation had already read
MOST_STEPS = 300
USUAL_SHARE_OF_THE_LIMITS = 0.5  # an assumption, used until the project has a replay to go by


def episode_steps(scope: Scope, case: Case) -> int:
    """The steps that the work first took, less its reports to Seasoned. 0 for a case with no episode."""
    return len(actions(scope.store.steps(case.episode))) if case.episode else 0


def limits_for(settings: ReplaySettings, steps: int) -> ReplaySettings:
    """The limits for work that once took `steps`. The defaults only ever grow, and what the user set stays."""
    chosen, usual = settings.model_fields_set, ReplaySettings()
    allowed = min(math.ceil(steps * HEADROOM), settings.max_steps if "max_steps" in chosen else MOST_STEPS)
    if (factor := allowed / usual.max_steps) <= 1:
        return settings
    grown = {
        "max_steps": allowed,
        "timeout": usual.timeout * factor,
        "max_tokens": round(usual.max_tokens * factor),
        "max_usd": round(usual.max_usd * factor, 2),
    }
    return settings.model_copy(update={name: limit for name, limit in grown.items() if name not in chosen})


def most_for(agent: Agent, limits: ReplaySettings) -> Cost:
    """What to reserve for one run under these limits, in the units in which this agent's runs are reserved."""
    return Cost(limits.max_usd if agent.most.usd else 0.0, limits.max_tokens if agent.most.tokens else 0, 1)


def likely_cost(scope: Scope, case: Case) -> Cost:
    """The likely cost of one replay: by the case's own trials, else by the project's, else by its limits."""
    if own := mean_trial(scope.store, case.project, case.id):
        return Cost(own.usd, round(own.tokens), 1)
    steps = episode_steps(scope, case)
    limits = limits_for(scope.settings.replay, steps)
    if others := mean_trial(scope.store, case.project):
        factor = min(steps, limits.max_steps) / others.steps if steps and others.steps else 1
        return Cost(others.usd * factor, round(others.tokens * factor), 1)
    return Cost(limits.max_usd * USUAL_SHARE_OF_THE_LIMITS, round(limits.max_tokens * USUAL_SHARE_OF_THE_LIMITS), 1)
