"""What waits for a person, and what a person may do with it."""

from seasoned.base.errors import SeasonedError
from seasoned.gate.ruling import Ruling
from seasoned.gate.submit import submit
from seasoned.memory.release_log import overtaken
from seasoned.memory.releases import live_memory, release_candidate
from seasoned.memory.store.codes import BUDGET_UNITS, CandidateReason
from seasoned.memory.store.records import Candidate, Memory, Release
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trigger import Trigger
from seasoned.memory.store.triggers import set_quiet
from seasoned.memory.wording import text_alone

WITH_A_PERSON = ("review", "quarantined", "waiting")
UNDECIDED = ("new", *WITH_A_PERSON)
REJECTED = "Rejected by a person."
# These only lack proof. Any other reason to wait, known today or not, is something that a person should read.
ONLY_UNPROVEN = (
    *("yours-to-keep", "replays-off", "unproven", "too-few-cases", "too-costly", "reworded-by-person"),
    *BUDGET_UNITS,
)


def waiting(scope: Scope) -> list[Candidate]:
    """The undecided candidates, best and then oldest first. Those that replays may still decide come last."""
    candidates = scope.store.candidates.having(project=scope.project.id, state=WITH_A_PERSON)
    return sorted(candidates, key=lambda each: (each.state == "waiting" and each.rank is None, each.rank or 0))


def rejected(scope: Scope) -> list[Candidate]:
    """Those that a person rejected, newest first."""
    return scope.store.candidates.having(project=scope.project.id, reason_code="rejected-by-person", order="rowid DESC")


def is_routine(candidate: Candidate) -> bool:
    """Whether "keep all" may take it: a new lesson, which displaces nothing and against which nothing was found."""
    is_an_addition = bool(candidate.memory) and not (candidate.replaces or candidate.file)
    return is_an_addition and candidate.state in ("review", "waiting") and candidate.reason_code in ONLY_UNPROVEN


def warning(candidate: Candidate) -> str:
    """What a person should read before deciding. Empty if it only says that they decide."""
    is_plain = candidate.reason_code in ("yours-to-keep", "replays-off", "reworded-by-person")
    return "" if is_plain and candidate.state != "quarantined" else candidate.reason


def ask_about_trigger(
    scope: Scope,
    memory: Memory,
    dues: list[Trigger],
    why: str,
    reason: str = "The lesson is in use already. A trigger stops the agent, so you decide.",
    code: CandidateReason = "trigger-offered",
) -> None:
    """Offer to give a memory in use these triggers in place of those that stop the agent."""
    changed = memory.as_written()
    changed.triggers = memory.without_stops().triggers + dues
    offer = Candidate(
        project=scope.project.id, action="edit", memory=changed, replaces=[memory.name], origin="watch", rationale=why
    )
    submit(scope, offer, Ruling("ask", reason, code))


def approve(scope: Scope, candidate: Candidate, *, everywhere: bool = False, with_triggers: bool = True) -> Release:
    require_undecided(candidate)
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
            approved.memory = text_alone(approved.memory)
        return release_candidate(scope.store, approved, "approved")


def approve_together(scope: Scope, shown: list[Candidate]) -> list[Release]:
    """Release those that are routine and still as they were shown. The others go on waiting."""
    with scope.store.transaction():
        texts = {each.id: each.memory for each in shown}
        return [
            approve(scope, each)
            for each in waiting(scope)
            if is_routine(each) and each.memory == texts.get(each.id) and not outdated(scope, each)
        ]


def outdated(scope: Scope, candidate: Candidate) -> str | None:
    """Why the candidate can no longer be approved, or None."""
    if candidate.state in ("released", "rejected") or not (names := overtaken(scope.store, candidate)):
        return None
    return (
        f"This is older than today's text of {names[0]}, which it would undo. Reject it, and bring over what you "
        f"still want with `seasoned edit {names[0]}`."
    )


def reject(scope: Scope, candidate: Candidate, why: str = "") -> None:
    require_undecided(candidate)
    scope.store.candidates.update(candidate.id, **candidate.rejected_by_a_person(f"{REJECTED} {why}".strip()))
    _quiet_meanwhile(scope, candidate, False)


def undo_rejection(scope: Scope, candidate: Candidate) -> Candidate:
    """Have it wait again, with any warning that it had."""
    if candidate.reason_code != "rejected-by-person":
        raise SeasonedError(f"You have not rejected {candidate.id}. `seasoned review --rejected` lists those you have.")
    unknown = Ruling("ask", "Read it with care: any earlier warning was not kept.", "doubtful").candidate_fields()
    with scope.store.transaction():
        scope.store.candidates.update(candidate.id, **(candidate.before_rejection or unknown), before_rejection={})
        back = scope.store.candidates.resolve(candidate.project, candidate.id)
        _quiet_meanwhile(scope, back, True)
    return back


def _quiet_meanwhile(scope: Scope, candidate: Candidate, quiet: bool) -> None:
    """A trigger that the agent mostly overrides is quiet for as long as its removal waits."""
    memory = live_memory(scope.store, candidate.project, candidate.subject)
    if memory and candidate.reason_code == "trigger-overridden":
        set_quiet(scope.store, memory, quiet)


def turn_down(scope: Scope, candidate: Candidate, why: str) -> None:
    """Take a candidate out of the inbox, because later work has overtaken it. A person's decision stands."""
    with scope.store.transaction():
        if scope.store.candidates.count_having(id=candidate.id, state=UNDECIDED):
            scope.store.candidates.update(candidate.id, **Ruling("reject", why, "pooled").candidate_fields())


def require_undecided(candidate: Candidate) -> None:
    if candidate.state in ("released", "rejected"):
        raise SeasonedError(f"Candidate {candidate.id} is {candidate.state} already. `seasoned review` lists the rest.")
