"""The release line, which is the only way in which learned memory changes.

What a person does by hand is a release too, so it shows in the log and can be undone.
"""

import time

from seasoned.base.display import one_line
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.memory.recall.lesson_text import SHORT, lesson_text, restates
from seasoned.memory.store.record_base import Evidence, new_id
from seasoned.memory.store.records import WORDING, Candidate, LiveMemory, Memory, MemoryChange, Release
from seasoned.memory.store.reports import rollbacks_of, rolled_back_by
from seasoned.memory.store.store import Scope, Store

MAX_PRINCIPLES = 10
VERBS = {"add": "Add", "edit": "Edit", "rewrite": "Rewrite", "merge": "Merge into", "retire": "Retire"}


def live_memories(store: Store, project: str) -> list[LiveMemory]:
    """What a project sees: its own memories, and those for all projects that none of its own hides."""
    visible = store.memories.having(project=EVERYWHERE) + store.memories.having(project=project)
    return list({memory.name: memory for memory in visible}.values())


def live_memory(store: Store, project: str, name: str) -> LiveMemory | None:
    found = store.memories.having(project=project, name=name) or store.memories.having(project=EVERYWHERE, name=name)
    return next(iter(found), None)


def retired_by(store: Store, candidate: Candidate) -> list[LiveMemory]:
    """The memories that would go with no successor of their name."""
    names = [name for name in candidate.replaces if not candidate.memory or name != candidate.memory.name]
    return [memory for name in dict.fromkeys(names) if (memory := live_memory(store, candidate.project, name))]


def release_candidate(store: Store, candidate: Candidate, evidence: Evidence, model: str = "") -> Release:
    """Put a candidate into effect. The caller is the gate, or acts for a person."""
    with store.transaction():
        if store.releases.count_having(candidate=candidate.id):
            raise SeasonedError(f"Candidate {candidate.id} has been released already. `seasoned log` shows it.")
        project, incoming = candidate.project, candidate.memory
        changes, retired = [], retired_by(store, candidate)
        if incoming:
            before = live_memory(store, project, incoming.name)
            leaving = [*retired, before] if before and before.project == project else retired
            frees_a_place = any(each.kind == "principle" for each in leaving)
            if evidence == "approved" and not frees_a_place and _principles(store, project) >= MAX_PRINCIPLES:
                incoming = _as_skill(incoming)
            home = EVERYWHERE if candidate.everywhere else project
            changes.append(_replacement(home, live_memory(store, home, incoming.name), incoming, evidence, model))
            if before and before.project not in (home, EVERYWHERE):  # it would hide the shared one
                changes.insert(0, MemoryChange(before=before, after=None))
        changes += [MemoryChange(before=memory, after=None) for memory in retired]
        if not changes:
            raise SeasonedError(f"What candidate {candidate.id} would retire is gone already. Reject it instead.")
        subject = next((each.after for each in changes if each.after), changes[0].subject)
        summary = f"{VERBS[candidate.action]} {subject.kind} {subject.name}"
        store.candidates.save(candidate.model_copy(update={"state": "released"}))
        release = Release(project=project, summary=summary, evidence=evidence, changes=changes, candidate=candidate.id)
        return append(store, release)


def roll_back(store: Store, release: Release, why: str = "", evidence: Evidence = "approved") -> Release:
    """Undo one release with a new one. Later releases stay, so none of them may have changed the same memory."""
    with store.transaction():
        if undoing := rolled_back_by(store, release.id):
            raise SeasonedError(f"Release {release.id} was rolled back already, by {undoing}.")
        if restorations := rollbacks_of(store, release.id):  # undo the release that restored it
            release = store.releases.resolve(release.project, restorations[-1])
        changes = [_reversal(store, change) for change in reversed(release.changes)]
        first, verb = release, "Roll back"
        while undone := store.releases.get(first.undoes or ""):
            first, verb = undone, "Restore" if verb == "Roll back" else "Roll back"
        summary = f"{verb} {first.id} ({first.summary})" + (f": {why}" if why else "")
        undo = Release(project=release.project, summary=summary, evidence=evidence, changes=changes, undoes=release.id)
        return append(store, undo)


def move_memory(store: Store, project: str, memory: LiveMemory, destination: str, evidence: Evidence) -> Release:
    """Make a memory serve all projects (`EVERYWHERE`), or only one."""
    moved = memory.model_copy(update={"project": destination})
    if _in_place_of(store, moved):
        raise SeasonedError(f"A memory named {memory.name} is there already. Retire one of the two first.")
    change = MemoryChange(before=memory, after=moved)
    place = "all projects" if destination == EVERYWHERE else "this project"
    summary = f"Move {memory.kind} {memory.name} to {place}"
    return append(store, Release(project=project, summary=summary, evidence=evidence, changes=[change]))


def append(store: Store, release: Release) -> Release:
    with store.transaction():
        principles_before = _principles(store, release.project)
        for change in release.changes:
            if change.before:
                store.memories.delete_having(project=change.before.project, name=change.before.name)
        for change in release.changes:
            if change.after:
                change.after = change.after.model_copy(update={"id": new_id(), "release": release.id})
                store.memories.save(change.after)
        if _principles(store, release.project) > max(MAX_PRINCIPLES, principles_before):
            raise SeasonedError(f"A project keeps at most {MAX_PRINCIPLES} principles. Retire one first.")
        return store.releases.save(release)


def _principles(store: Store, project: str) -> int:
    return store.memories.count_having(project=(project, EVERYWHERE), kind="principle")


def _as_skill(memory: Memory) -> Memory:
    """Turn a principle into a short skill, for when the principles are full. It is still in the briefing."""
    if memory.kind != "principle":
        return memory
    text = lesson_text(memory.description, memory.body)
    return memory.model_copy(update={"kind": "skill", "description": one_line(text, SHORT), "body": text})


def _replacement(project: str, before: LiveMemory | None, new: Memory, evidence: Evidence, model: str) -> MemoryChange:
    content = {field: getattr(new, field) for field in Memory.model_fields}
    after = LiveMemory(**content, project=project, evidence=evidence, model=model, verified=time.time())
    after.pinned = bool(before and before.pinned)
    # An edit proven here says nothing about other projects, so it hides a shared memory and does not replace it.
    return MemoryChange(before=before if before and before.project == project else None, after=after)


def _reversal(store: Store, change: MemoryChange) -> MemoryChange:
    now = _in_place_of(store, change.subject)
    untouched = now.says_the_same(change.after) if now and change.after else now is change.after
    if not untouched:
        raise _changed_again(change, now)
    # To undo a move, the place that the memory left must still be free.
    moved = change.before if change.before and change.before.project != change.subject.project else None
    if moved and (newcomer := _in_place_of(store, moved)):
        raise _changed_again(change, newcomer)
    return MemoryChange(before=now, after=change.before)


def _in_place_of(store: Store, memory: LiveMemory) -> LiveMemory | None:
    return next(iter(store.memories.having(project=memory.project, name=memory.name)), None)


def _changed_again(change: MemoryChange, now: LiveMemory | None) -> SeasonedError:
    later = f"release {now.release}" if now else "a later release"
    return SeasonedError(f"{change.subject.name} was changed again by {later}. Roll that back first (`seasoned log`).")


def add(scope: Scope, memory: Memory) -> Release:
    with scope.store.transaction():
        require_free_name(scope, memory.name)
        new = LiveMemory(**dict(memory), project=scope.project.id, evidence="approved", verified=time.time())
        return _release(scope, "Add", None, new)


def edit(scope: Scope, before: LiveMemory, reworded: Memory) -> Release:
    """Release a person's rewording. The evidence becomes `approved`, because only the earlier text was proven."""
    reworded = in_step(before, reworded)
    words = {field: getattr(reworded, field) for field in WORDING}
    standing = {"evidence": "approved", "model": "", "old_evidence": False, "quiet": False, "verified": time.time()}
    return _release(scope, "Edit", before, before.model_copy(update=words | standing))


def in_step(before: Memory, reworded: Memory) -> Memory:
    """Update a description that only repeated the old body, so that the agent does not get both versions."""
    untouched = reworded.description.split() == before.description.split()
    if untouched and reworded.body.split() != before.body.split() and restates(before.description, before.body):
        return reworded.model_copy(update={"description": one_line(reworded.body, SHORT)})
    return reworded


def set_pinned(scope: Scope, memory: LiveMemory, pinned: bool) -> Release:
    return _release(scope, "Pin" if pinned else "Unpin", memory, memory.model_copy(update={"pinned": pinned}))


def retire(scope: Scope, memory: LiveMemory) -> Release:
    return _release(scope, "Retire", memory, None)


def require_free_name(scope: Scope, name: str) -> None:
    if live_memory(scope.store, scope.project.id, name):
        raise SeasonedError(f"A memory named {name} exists already. `seasoned edit {name}` changes it.")


def _release(scope: Scope, verb: str, before: LiveMemory | None, after: LiveMemory | None) -> Release:
    store, change = scope.store, MemoryChange(before=before, after=after)
    with store.transaction():
        if before and not store.memories.get(before.id):  # each release gives a memory a new id
            raise SeasonedError(f"{before.name} was changed meanwhile. Look at it again with `seasoned show`.")
        summary = f"{verb} {change.subject.kind} {change.subject.name}"
        return append(store, Release(project=scope.project.id, summary=summary, evidence="approved", changes=[change]))
