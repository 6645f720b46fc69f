"""Reading the release line: what lies between two releases, and where a memory came from."""

from seasoned.base.project import EVERYWHERE
from seasoned.memory.releases import live_memory
from seasoned.store.records.memories import Candidate, Change, Release
from seasoned.store.store import Store


def changes_between(store: Store, first: Release, second: Release) -> list[Change]:
    """What turns the memory as it was after `first` into the memory as it was after `second`, in either order."""
    start, end = (store.value("SELECT rowid FROM releases WHERE id = ?", each.id) for each in (first, second))
    net: dict[str, Change] = {}
    for release in store.releases.find(
        "project = ? AND rowid > ? AND rowid <= ?", first.project, *sorted((start, end))
    ):
        for change in release.changes:
            name = change.subject.name
            net[name] = Change(before=net.get(name, change).before, after=change.after)
    changes = [change for change in net.values() if _differs(change)]
    return changes if start <= end else [Change(before=change.after, after=change.before) for change in changes]


def releases_of(store: Store, project: str, name: str) -> list[Release]:
    """Oldest first. A memory that serves all projects has part of its history in the one where it was learned."""
    touching = [
        (release, change)
        for release in store.releases.find("instr(changes, ?)", f'"name": "{name}"')
        for change in release.changes
        if change.subject.name == name
    ]
    shared_by = {release.project for release, change in touching if change.after and change.after.project == EVERYWHERE}
    return list({release.id: release for release, _ in touching if release.project in {project, *shared_by}}.values())


def overtaken(store: Store, candidate: Candidate) -> list[str]:
    """The live memories that a candidate would overwrite or retire, and that were written after it was."""
    names = []
    for name in dict.fromkeys([*([candidate.memory.name] if candidate.memory else []), *candidate.replaces]):
        since = [each for each in releases_of(store, candidate.project, name) if each.created > candidate.created]
        if since and (now := live_memory(store, candidate.project, name)):
            then = next(change.before for change in since[0].changes if change.subject.name == name)
            if not then or not then.says_the_same(now):
                names.append(name)
    return names


def _differs(change: Change) -> bool:
    before, after = change.before, change.after
    if not before or not after:
        return before is not after
    standing = ("project", "pinned", "evidence")
    return not before.says_the_same(after) or any(getattr(before, key) != getattr(after, key) for key in standing)
