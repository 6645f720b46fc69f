"""The inbox, and approving or rejecting what is in it."""

import hashlib

from seasoned.base.errors import SeasonedError
from seasoned.dashboard.visit import Context, Destination, Visit
from seasoned.gate import review
from seasoned.memory.diff import candidate_diff
from seasoned.memory.titles import plain_addition
from seasoned.memory.tracing import source_episodes
from seasoned.store.records.memories import Candidate
from seasoned.store.scope import Scope

SHOWN = 10


def inbox(visit: Visit) -> Context:
    scope, candidates = visit.scope, visit.scope.store.candidates
    waiting = review.waiting(scope)
    page, project = visit.page(len(waiting), SHOWN), scope.project.id
    return {
        "items": [_described(scope, candidate) for candidate in page.of(waiting)],
        "page": page,
        "approved": scope.store.releases.find("project = ? AND id = ?", project, visit.get("approved")),
        "rejected": candidates.find("project = ? AND id = ? AND state = 'rejected'", project, visit.get("rejected")),
    }


def approve(visit: Visit) -> Destination:
    """What is released is what the person read: the candidate, or the memory that it replaces, may have changed."""
    scope = visit.scope
    with scope.store.transaction():
        candidate = visit.record(scope.store.candidates)
        if candidate.state in review.WITH_A_PERSON and visit.get("seen") != _described(scope, candidate)["seen"]:
            raise SeasonedError("This change is no longer as the page showed it. Open Review, and read it again.")
        if candidate.state == "quarantined" and not visit.get("despite_quarantine"):
            raise SeasonedError(f"This is quarantined. {candidate.reason} Tick the box in Review to release it anyway.")
        return "/review", {"approved": review.approve(scope, candidate).id, "page": visit.get("page")}


def reject(visit: Visit) -> Destination:
    scope = visit.scope
    with scope.store.transaction():
        candidate = visit.record(scope.store.candidates)
        review.reject(scope, candidate, visit.reason())
    return "/review", {"rejected": candidate.id, "page": visit.get("page")}


def _described(scope: Scope, candidate: Candidate) -> Context:
    diff = candidate_diff(scope, candidate)
    replayed = scope.store.decisions.find("candidate = ? AND trials_with != '[]'", candidate.id)
    return {
        "candidate": candidate,
        "diff": diff,
        "unsaid": plain_addition(scope, candidate),
        "outdated": review.outdated(scope, candidate),
        "seen": hashlib.sha256(diff.encode(errors="replace")).hexdigest(),
        "episodes": source_episodes(scope, candidate),
        "decision": replayed[-1] if replayed else None,
    }
