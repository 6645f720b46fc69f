"""The release line, one release, and rolling it back."""

from seasoned.dashboard.visit import Context, Destination, Visit
from seasoned.memory.diff import memory_diff
from seasoned.memory.releases import roll_back
from seasoned.memory.tracing import source_episodes, standing_changes
from seasoned.store.records.memories import Release
from seasoned.store.scope import Scope


def releases(visit: Visit) -> Context:
    found, page = visit.newest(visit.scope.store.releases, "releases", "rowid DESC")
    return {"timeline": [described(visit.scope, each) for each in found], "page": page}


def release(visit: Visit) -> Context:
    scope = visit.scope
    item = described(scope, visit.record(scope.store.releases))
    candidate = scope.store.candidates.get(item["release"].candidate or "")
    return {
        "item": item,
        "candidate": candidate,
        "episodes": source_episodes(scope, candidate) if candidate else [],
        "just_made": bool(visit.get("made")),
    }


def rollback(visit: Visit) -> Destination:
    store = visit.scope.store
    return f"/releases/{roll_back(store, visit.record(store.releases), visit.reason()).id}", {"made": "1"}


def described(scope: Scope, release: Release) -> Context:
    decisions = scope.store.decisions.find("candidate = ?", release.candidate, order="rowid DESC", limit=1)
    return {
        "release": release,
        "is_local": release.project == scope.project.id,  # a shared memory has releases in other projects too
        "undone_by": scope.store.value("SELECT id FROM releases WHERE undoes = ?", release.id),
        "decision": next(iter(decisions), None),
        "changes": [
            {"name": each.subject.name, "notes": standing_changes(each), "diff": memory_diff(each.before, each.after)}
            for each in release.changes
        ],
    }
