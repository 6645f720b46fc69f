"""What the gate does with a candidate, and what it asks of the probes that a higher layer runs for it."""

from typing import NamedTuple, Protocol

from seasoned.memory.store.codes import CandidateReason
from seasoned.memory.store.records import Candidate, DecisionRecord, GateOutcome

STATES = {"release": "released", "reject": "rejected", "wait": "waiting", "quarantine": "quarantined", "ask": "review"}


class Ruling(NamedTuple):
    """What the gate does with a candidate, and why."""

    outcome: GateOutcome
    reason: str
    code: CandidateReason = ""

    def candidate_fields(self) -> dict[str, str]:
        return {"state": STATES[self.outcome], "reason": self.reason, "reason_code": self.code}


YOURS_TO_KEEP = Ruling("ask", "You decide whether to keep it.", "yours-to-keep")


class Prober(Protocol):
    name: str  # of the model
    on_subscription: bool

    def rule_on(self, candidate: Candidate, record: DecisionRecord) -> Ruling:
        """Probe the candidate, and write the findings into `record`. "ask" means that probes cannot decide it."""
