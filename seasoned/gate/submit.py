"""The one door into the gate. Whoever finds or writes a candidate hands it in here, and never sets its state."""

from seasoned.gate.risk import risks_of_advice
from seasoned.gate.ruling import Ruling
from seasoned.gate.screen import screen
from seasoned.gate.wording import whole_text
from seasoned.memory.release_log import candidate_diff
from seasoned.memory.releases import release_candidate, roll_back
from seasoned.memory.store.records import Candidate, DecisionRecord, Release
from seasoned.memory.store.store import Scope

MOST_DOUBTS = 5


def submit(
    scope: Scope,
    candidate: Candidate,
    ruling: Ruling | None = None,
    record: DecisionRecord | None = None,
    undoes: Release | None = None,
) -> Candidate:
    """Screen a candidate and save it. With no `ruling` it is new, and the gate looks for evidence in its next round.

    A `ruling` is what the caller knows already: that a person must decide, or what the `record` of its trials shows.
    With no record, a release is `observed`. The screen can only make a ruling stricter. A candidate that `undoes` a
    release brings no new text, so it is screened as a retirement, and takes effect as a rollback.
    """
    screened = candidate.model_copy(update={"memory": None}) if undoes else candidate
    ruling = _stricter(screen(scope, screened), ruling)
    would_enter = screened.memory if ruling and ruling.outcome == "release" else None
    if ruling and would_enter and (risks := risks_of_advice(whole_text(would_enter))):
        ruling = Ruling("ask", f"{ruling.reason} But {risks[0].why}, so you decide.", "needs-a-person")
    decided = candidate.model_copy(update=ruling.candidate_fields() if ruling else {"state": "new"})
    with scope.store.transaction():
        scope.store.candidates.save(decided)
        if ruling and ruling.outcome != "ask":
            record = record or new_record(scope, decided)
            evidence = record.evidence or "observed"
            record.outcome, record.reason = ruling.outcome, ruling.reason
            record.evidence = evidence if ruling.outcome == "release" else None
            scope.store.decisions.save(record)
            if record.evidence and undoes:
                roll_back(scope.store, undoes, ruling.reason, evidence)
            elif record.evidence:
                release_candidate(scope.store, decided, evidence)
    return decided


def retirement(scope: Scope, name: str, why: str) -> Candidate:
    """The candidate that takes a memory out of use, because of what happened after its release."""
    return Candidate(project=scope.project.id, action="retire", replaces=[name], origin="watch", rationale=why)


def submit_in_place_of(
    scope: Scope, earlier: Candidate, candidate: Candidate, ruling: Ruling | None
) -> Candidate | None:
    """Submit a fuller text under a waiting candidate's id. None if a person has decided on that or reworded it."""
    with scope.store.transaction():
        if scope.store.candidates.get(earlier.id) != earlier:
            return None
        if (decided := submit(scope, candidate, ruling)).state == "rejected":  # a bad draft must not cost the lesson
            scope.store.candidates.save(earlier)
    return decided


def doubting(doubts: list[str], is_grave: bool = False) -> Ruling | None:
    """The ruling on a model's text that the record does not bear out."""
    if not doubts:
        return None
    more = f" And {len(doubts) - MOST_DOUBTS} more." if doubts[MOST_DOUBTS:] else ""
    reason = f"Read it with care. {' '.join(doubts[:MOST_DOUBTS])}{more}"
    return Ruling("quarantine" if is_grave else "ask", reason, "doubtful")


def _stricter(objection: Ruling | None, given: Ruling | None) -> Ruling | None:
    if not objection or not given or given.outcome == "release" or objection.outcome == "reject":
        return objection or given
    outcome = "quarantine" if objection.outcome == "quarantine" else given.outcome
    # A rule that the agent proposed may still be put to the user on the spot, with the objection beside it.
    keeps_its_code = given.code != "yours-to-keep" and outcome == given.outcome
    return Ruling(outcome, f"{objection.reason} {given.reason}", given.code if keeps_its_code else "")


def new_record(scope: Scope, candidate: Candidate) -> DecisionRecord:
    """The record of a decision that is still to be made."""
    about = {"project": candidate.project, "candidate": candidate.id, "subject": candidate.subject}
    return DecisionRecord.model_validate(
        about | {"outcome": "wait", "reason": "", "diff": candidate_diff(scope, candidate)}
    )
