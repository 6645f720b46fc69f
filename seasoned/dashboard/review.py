"""The Review pages and their forms. One lesson is shown at a time, and the next takes its place.

A double click sends a form twice, so a form whose work is done already gives the same answer as the first time.
"""

from seasoned.base.display import plain
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.dashboard.rendering import Context, Destination, Visit
from seasoned.gate import inbox as gate_inbox
from seasoned.gate.dossier import Dossier
from seasoned.gate.rewording import checked_wording, reword
from seasoned.memory.quotations import quoted, quoted_for_each
from seasoned.memory.releases import in_step
from seasoned.memory.store import reports
from seasoned.memory.store.records import Candidate

CHANGED = "This lesson changed after the page was loaded. Open Review, and read it again."


def inbox(visit: Visit) -> Context:
    scope, store, project = visit.scope, visit.scope.store, visit.scope.project.id
    waiting = gate_inbox.waiting(scope)
    at = next((at for at, each in enumerate(waiting) if each.id == visit.get("lesson")), 0)
    kept = store.releases.having(project=project, id=visit.get("kept").split(","))
    rejected = gate_inbox.rejected(scope)
    return {
        "waiting": waiting,
        "at": at,
        "item": Dossier(scope, waiting[at]) if waiting else None,
        "quoted": quoted(scope, waiting[at].subject) if waiting else [],
        "following": waiting[(at + 1) % len(waiting)].id if waiting[1:] else "",
        "routine": sum(map(gate_inbox.is_routine, waiting)),
        "kept": [each for each in kept if not reports.rolled_back_by(store, each.id)],
        "is_for_all": any(at.after and at.after.project == EVERYWHERE for each in kept for at in each.changes),
        "rejected": rejected,
        "just_rejected": next((each for each in rejected if each.id == visit.get("rejected")), None),
        "just_restored": bool(waiting) and waiting[at].id == visit.get("lesson") and bool(visit.get("restored")),
    }


def remaining(visit: Visit) -> Context:
    """What "keep all" would keep, in full, so that no word is released unseen."""
    scope = visit.scope
    waiting = gate_inbox.waiting(scope)
    routine = [each for each in waiting if gate_inbox.is_routine(each)]
    return {
        "items": [Dossier(scope, each) for each in routine],
        "quoted": quoted_for_each(scope, [each.subject for each in routine]),
        "others": len(waiting) - len(routine),
    }


def approve(visit: Visit) -> Destination:
    """Release a candidate, unless its text or the memory that it replaces changed after the page was loaded."""
    scope = visit.scope
    with scope.store.transaction():
        candidate = visit.record(scope.store.candidates)
        release = reports.release_of(scope.store, candidate.id)
        if release and candidate.reason_code == "approved-by-person":
            _require_the_same_choice(visit, candidate, release)
        else:
            gate_inbox.require_undecided(candidate)
            if visit.get("seen") != Dossier(scope, candidate).seen:
                raise SeasonedError(CHANGED)
            if candidate.state == "quarantined" and not visit.get("despite_quarantine"):
                raise SeasonedError(f"This is quarantined. {candidate.reason} Tick the box in Review to keep it.")
            if candidate.memory and (text := _new_text(visit, candidate)):
                memory = in_step(candidate.memory, candidate.memory.model_copy(update={"body": text}))
                candidate = reword(scope, candidate, checked_wording(memory))
            everywhere, with_triggers = bool(visit.get("everywhere")), not visit.get("text_only")
            release = gate_inbox.approve(scope, candidate, everywhere=everywhere, with_triggers=with_triggers).id
    return "/review", {"kept": release, "lesson": visit.get("next")}


def approve_remaining(visit: Visit) -> Destination:
    """Each ticked lesson is a field, which has its id for a name and what was seen of it for a value."""
    scope = visit.scope
    with scope.store.transaction():
        ticked = scope.store.candidates.having(project=scope.project.id, id=list(visit.given))
        unchanged = [each for each in ticked if visit.get(each.id) == Dossier(scope, each).seen]
        gate_inbox.approve_together(scope, unchanged)
        return "/review", {"kept": ",".join(filter(None, (reports.release_of(scope.store, at.id) for at in ticked)))}


def reject(visit: Visit) -> Destination:
    scope, reason = visit.scope, visit.reason()
    with scope.store.transaction():
        candidate = visit.record(scope.store.candidates)
        if candidate.reason_code != "rejected-by-person":
            gate_inbox.reject(scope, candidate, reason)
        elif reason not in candidate.reason:  # from a second tab
            scope.store.candidates.update(candidate.id, reason=f"{candidate.reason} {reason}")
    return "/review", {"rejected": candidate.id, "lesson": visit.get("next")}


def undo_rejection(visit: Visit) -> Destination:
    with visit.scope.store.transaction():
        candidate = visit.record(visit.scope.store.candidates)
        if candidate.state not in gate_inbox.WITH_A_PERSON:
            gate_inbox.undo_rejection(visit.scope, candidate)
    return "/review", {"lesson": candidate.id, "restored": "1"}


def _new_text(visit: Visit, candidate: Candidate) -> str:
    """Empty if the person left the text as the page showed it."""
    if "text" not in visit.given or not candidate.memory:
        return ""
    if not (text := visit.get("text").replace("\r\n", "\n").strip()):
        raise SeasonedError("The lesson's text is empty. Write it, or reject the lesson.")
    return "" if text == plain(candidate.memory.body).strip() else text


def _require_the_same_choice(visit: Visit, kept: Candidate, release: str) -> None:
    """A second tab may have asked for something else, which must not be lost without a word."""
    if reports.rolled_back_by(visit.scope.store, release):
        raise SeasonedError("This lesson was kept and then rolled back. You can restore it in Releases.")
    if (
        _new_text(visit, kept)
        or (visit.get("everywhere") and not kept.everywhere)
        or (visit.get("text_only") and kept.memory and kept.memory.triggers)
    ):
        raise SeasonedError(f"It was kept already, in another form. `seasoned edit {kept.subject}` changes it.")
