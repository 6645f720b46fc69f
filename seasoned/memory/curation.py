"""What a person does to memory by hand. Each change is a release, so it shows in the log and can be undone."""

import time

from seasoned.base.errors import SeasonedError
from seasoned.base.words import one_line
from seasoned.memory.releases import append, live_memory
from seasoned.recall.lesson_text import SHORT, restates
from seasoned.store.records.memories import Change, LiveMemory, Memory, Release
from seasoned.store.scope import Scope


def add(scope: Scope, memory: Memory) -> Release:
    with scope.store.transaction():
        require_free_name(scope, memory.name)
        new = LiveMemory(**dict(memory), project=scope.project.id, evidence="approved", verified=time.time())
        return _release(scope, "Add", None, new)


def edit(scope: Scope, before: LiveMemory, reworded: Memory) -> Release:
    """What was proven was the earlier text, so the evidence becomes `approved`."""
    reworded = in_step(before, reworded)
    words = {field: getattr(reworded, field) for field in ("description", "body", "trigger")}
    standing = {"evidence": "approved", "model": "", "old_evidence": False, "verified": time.time()}
    return _release(scope, "Edit", before, before.model_copy(update=words | standing))


def in_step(before: Memory, reworded: Memory) -> Memory:
    """A description that only repeated the body follows it. Else the agent would get the old rule beside the new."""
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
    store, change = scope.store, Change(before=before, after=after)
    with store.transaction():
        if before and not store.memories.get(before.id):  # each release gives a memory a new id
            raise SeasonedError(f"{before.name} was changed meanwhile. Look at it again with `seasoned show`.")
        summary = f"{verb} {change.subject.kind} {change.subject.name}"
        return append(store, Release(project=scope.project.id, summary=summary, evidence="approved", changes=[change]))
