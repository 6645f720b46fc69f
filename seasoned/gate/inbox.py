"""What waits for a person, and what a person may do with it."""

from seasoned.base.errors import SeasonedError
from seasoned.gate.ruling import Ruling
from seasoned.gate.submit import submit
from seasoned.memory.history import overtaken
from seasoned.memory.releases import live_memory, release_candidate
from seasoned.store.codes import CandidateReason
from seasoned.store.records import Candidate, Memory, Release
from seasoned.store.store import Scope
from seasoned.store.trigger import Trigger
from seasoned.store.triggers import set_quiet

WITH_A_PERSON = ("review", "quarantined", "waiting")
UNDECIDED = ("new", *WITH_A_PERSON)


def waiting(scope: Scope) -> list[Candidate]:
    """The undecided candidates, best and then oldest first. Those that replays may still decide come last."""
    candidates = scope.store.candidates.having(project=scope.project.id, state=WITH_A_PERSON)
    return sorted(candidates, key=lambda each: (each.state == "waiting" and each.rank is None, each.rank or 0))


def ask_about_trigger(
    scope: Scope,
    memory: Memory,
    dues: list[Trigger],
    why: str,
    reason: str = "The lesson is in use already. A trigger stops the agent, so you decide.",
    code: CandidateReason = "trigger-offered",
) -> None:
    """Offer to give a memory in use these triggers in place of those that stop the agent."""
    kept = memory.without_stops().triggers
    changed = Memory.model_validate(memory.model_dump(include=set(Memory.model_fields)) | {"triggers": kept + dues})
    offer = Candidate(
        project=scope.project.id, action="edit", memory=changed, replaces=[memory.name], origin="watch", rationale=why
    )
    submit(scope, offer, Ruling("ask", reason, code))


def approve(scope: Scope, candidate: Candidate, *, everywhere: bool = False, with_triggers: bool = True) -> Release:
    _require_undecided(candidate)
    if candidate.file:
        raise SeasonedError(
            f"This would change {candidate.file}, and Seasoned never writes to your files. Apply the diff from "
            f"`seasoned review show {candidate.id}` yourself, then reject the candidate to clear it."
        )
    with scope.store.transaction():
        if why := outdated(scope, candidate):
            raise SeasonedError(why)
        approved = candidate.model_copy(update={"reason": "Approved by a person.", "reason_code": "approved-by-person"})
        approved.everywhere |= everywhere
        if approved.memory and not with_triggers:
            approved.memory = approved.memory.without_stops()
        return release_candidate(scope.store, approved, "approved")


def outdated(scope: Scope, candidate: Candidate) -> str | None:
    """Why the candidate can no longer be approved, or None."""
    if candidate.state in ("released", "rejected") or not (names := overtaken(scope.store, candidate)):
        return None
    return (
        f"This is older than today's text of {names[0]}, which it would undo. Reject it, and bring over what you "
        f"still want with `seasoned edit {names[0]}`."
    )


def reject(scope: Scope, candidate: Candidate, why: str = "") -> None:
    _require_undecided(candidate)
    reason = f"Rejected by a person. {why}".strip()
    scope.store.candidates.update(candidate.id, state="rejected", reason=reason, reason_code="rejected-by-person")
    if candidate.reason_code == "trigger-overridden" and (
        memory := live_memory(scope.store, candidate.project, candidate.subject)
    ):
        set_quiet(scope.store, memory, False)


def turn_down(scope: Scope, candidate: Candidate, why: str) -> None:
    """Take a candidate out of the inbox, because later work has overtaken it. A person's decision stands."""
    with scope.store.transaction():
        if scope.store.candidates.count_having(id=candidate.id, state=UNDECIDED):
            scope.store.candidates.update(candidate.id, **Ruling("reject", why, "pooled").candidate_fields())


def _require_undecided(candidate: Candidate) -> None:
    if candidate.state in ("released", "rejected"):
        raise SeasonedError(f"Candidate {candidate.id} is {candidate.state} already. `seasoned review` lists the rest.")
