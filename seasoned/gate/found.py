"""Deciding on a lesson that was found in the history: the record may prove a tip, and a person decides on the rest."""

from seasoned.gate.process import REPLAYS_ARE_OFF, STATES
from seasoned.gate.screen import screen
from seasoned.memory.diff import candidate_diff
from seasoned.memory.releases import release_candidate
from seasoned.store.records.memories import Candidate
from seasoned.store.records.trials import DecisionRecord, Outcome
from seasoned.store.scope import Scope

OBSERVED = "The failure and its remedy are on record in three or more conversations, and the remedy never met it."
YOURS_TO_KEEP = "You decide whether to keep it."


def decide_found(scope: Scope, candidate: Candidate, observed: bool, caution: str) -> DecisionRecord:
    """Save the candidate with its decision. `caution` says why it must not be released unattended."""
    outcome: Outcome
    if objection := screen(scope, candidate):
        outcome, reason = objection
    elif observed and not caution:
        outcome, reason = "release", OBSERVED
    else:
        # A rule from recorded work goes on to the replays once those are switched on.
        may_be_replayed = candidate.origin == "correction" and candidate.episodes and not candidate.replaces
        outcome, reason = "ask", caution or (REPLAYS_ARE_OFF if may_be_replayed else YOURS_TO_KEEP)
    record = DecisionRecord(
        project=candidate.project,
        candidate=candidate.id,
        subject=candidate.subject,
        outcome=outcome,
        reason=reason,
        evidence="observed" if outcome == "release" else None,
        diff=candidate_diff(scope, candidate),
    )
    decided = candidate.model_copy(update={"state": STATES[outcome], "reason": reason})
    with scope.store.transaction():
        scope.store.candidates.save(decided)
        if outcome == "release":
            release_candidate(scope.store, decided, "observed")
        scope.store.decisions.delete("candidate = ? AND outcome IN ('ask', 'quarantine')", candidate.id)
        return scope.store.decisions.save(record)
