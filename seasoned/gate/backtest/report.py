"""Tells a reviewer when a candidate's triggers would speak, and how they would have fared so far."""

from functools import cached_property
from typing import Any

from seasoned.base.display import date_of
from seasoned.gate.backtest.past import Past
from seasoned.gate.backtest.run import backtest, recorded_past
from seasoned.memory.recall.trigger import as_sentences
from seasoned.memory.store.citations import citations_of, sightings
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Scope


class TriggerReports:
    """Make one for many candidates, since it loads the history once."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @cached_property
    def _past(self) -> Past:
        return recorded_past(self._scope)

    def of(self, candidate: Candidate) -> dict[str, Any] | None:
        """`when` and `result` are sentences, `examples` are lines, and `backtest` has the counts."""
        if not (memory := candidate.memory) or not memory.triggers:
            return None
        result = backtest(self._past, memory.triggers, self._origins(candidate), is_rule=memory.kind != "tip")
        needless = (
            f", {result.went_well} of them on work that went well" if result.went_well and memory.stopping else ""
        )
        return {
            "when": as_sentences(memory.triggers),
            "result": f"It {result}{needless}.",
            "examples": [f"{date_of(each.time)}: {each.subject}" for each in result.examples],
            "backtest": result.model_dump(exclude={"fault"}),
        }

    def _origins(self, candidate: Candidate) -> list[tuple[str, float]]:
        cited = citations_of(self._scope.store, candidate.project, candidate.subject)
        return [(each.conversation, each.time) for each in sightings(cited)]
