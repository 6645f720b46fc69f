"""Carries out the user's answer to a rule that the agent proposed. The answer comes from the host, never the agent."""

from seasoned.memory.history import overtaken
from seasoned.memory.releases import release_candidate
from seasoned.recall.triggered import proposal_text
from seasoned.store.store import Store


def settle_proposal(store: Store, candidate_id: str, keep: bool, text_seen: str) -> bool:
    """Release or reject the rule. Returns False if it is no longer what the user saw, or was decided already."""
    with store.transaction():
        candidate = store.candidates.get(candidate_id)
        if not candidate or not candidate.memory or (candidate.state, candidate.reason_code) != ("review", "proposed"):
            return False
        if proposal_text(candidate.memory.body, candidate.memory.triggers) != text_seen or overtaken(store, candidate):
            return False
        if keep:
            candidate.reason, candidate.reason_code = "Kept by you in the conversation.", "approved-by-person"
            release_candidate(store, candidate, "approved")
        else:
            reason = "Dropped by you in the conversation."
            store.candidates.update(candidate.id, state="rejected", reason=reason, reason_code="rejected-by-person")
        return True
