"""Reads the release line: which release or candidate a person means, what changed, and where a memory came from."""

import difflib
from pathlib import Path
from typing import TypeVar

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.memory.recall.trigger import in_words
from seasoned.memory.releases import live_memory
from seasoned.memory.skill_file import REFERENCE_FILE, parse_skill
from seasoned.memory.store.candidates import named_candidates
from seasoned.memory.store.memories import release_position, releases_between, releases_naming
from seasoned.memory.store.record_base import Record
from seasoned.memory.store.records import Candidate, Memory, MemoryChange, Release
from seasoned.memory.store.reports import rolled_back_by
from seasoned.memory.store.store import Scope, Store, Table

R = TypeVar("R", bound=Record)
MOST_LISTED = 5


def changes_between(store: Store, first: Release, second: Release) -> list[MemoryChange]:
    """What turns the memory as it was after `first` into the memory as it was after `second`, in either order."""
    start, end = release_position(store, first), release_position(store, second)
    net: dict[str, MemoryChange] = {}
    for release in releases_between(store, first.project, min(start, end), max(start, end)):
        for change in release.changes:
            name = change.subject.name
            net[name] = MemoryChange(before=net.get(name, change).before, after=change.after)
    changes = [change for change in net.values() if _differs(change)]
    return changes if start <= end else [MemoryChange(before=change.after, after=change.before) for change in changes]


def releases_of(store: Store, project: str, name: str) -> list[Release]:
    """The releases that changed a memory, oldest first. For a shared memory, also those of the project it came from."""
    touching = [
        (release, change)
        for release in releases_naming(store, name)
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


def _differs(change: MemoryChange) -> bool:
    before, after = change.before, change.after
    if not before or not after:
        return before is not after
    standing = ("project", "pinned", "evidence")
    return not before.says_the_same(after) or any(getattr(before, key) != getattr(after, key) for key in standing)


def unreleased_candidates(scope: Scope, name: str) -> list[Candidate]:
    """Those that would write a memory of this name."""
    return [each for each in named_candidates(scope.store, scope.project.id, name) if each.state != "released"]


def candidate_meant(scope: Scope, word: str) -> Candidate:
    """Find a candidate by its id or its memory's name. For a name, an undecided candidate is preferred."""
    named = [each for each in scope.store.candidates.having(project=scope.project.id) if each.subject == word]
    if not named and word.isdigit() and len(word) <= 2:  # a place in a list would match the start of another's id
        raise SeasonedError(
            f"{word} looks like a lesson's place in a list. Give its id, as `seasoned review` shows it."
        )
    undecided = [each for each in named if each.state not in ("released", "rejected")]
    return _the_one(scope, scope.store.candidates, word, undecided or named[-1:])


def release_meant(scope: Scope, word: str) -> Release:
    """Find a release by its id or its memory's name. A name prefers a release in effect, and never means a rollback."""
    releases = [each for each in releases_of(scope.store, scope.project.id, word) if each.project == scope.project.id]
    named = [each for each in releases if not each.undoes]
    in_effect = [each for each in named if not rolled_back_by(scope.store, each.id)]
    return _the_one(scope, scope.store.releases, word, in_effect or named[-1:])


def _the_one(scope: Scope, table: Table[R], word: str, named: list[R]) -> R:
    if not named:
        return table.resolve(scope.project.id, word)
    by_id = table.starting_with(scope.project.id, word)  # a name such as `add` may also be the start of an id
    ids = list(dict.fromkeys(each.id for each in [*reversed(named), *by_id]))
    if ids[1:]:
        raise SeasonedError(f"{word} could mean {' or '.join(ids[:MOST_LISTED])}, newest first. Give the id.")
    return named[0]


def memory_text(memory: Memory) -> str:
    lines = [f"{memory.kind}: {memory.name}"]
    if memory.description:
        lines.append(f"description: {memory.description}")
    lines += [f"{'stops the agent' if each.stops else 'shown'}: {in_words(each)}" for each in memory.triggers]
    lines += [f"depends on: {', '.join(memory.files)}"] if memory.files else []
    bundled = ["", f"bundled file: {REFERENCE_FILE}", "", memory.reference.strip()] if memory.reference else []
    return "\n".join([*lines, "", memory.body.strip(), *bundled])


def memory_diff(before: Memory | None, after: Memory | None) -> str:
    old, new = (memory_text(memory) if memory else "" for memory in (before, after))
    return _unified(old, new, before.name if before else "/dev/null", after.name if after else "/dev/null")


def candidate_diff(scope: Scope, candidate: Candidate) -> str:
    incoming = candidate.memory
    if incoming and candidate.file and Path(candidate.file).is_file():
        return _file_diff(Path(candidate.file), incoming)
    names = dict.fromkeys([*([incoming.name] if incoming else []), *candidate.replaces])
    return "\n".join(
        memory_diff(
            live_memory(scope.store, candidate.project, name), incoming if incoming and incoming.name == name else None
        )
        for name in names
    )


def _file_diff(file: Path, incoming: Memory) -> str:
    """A diff against the file as it is, with its front matter kept, so that its owner can apply it with `patch`."""
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    head, found, _ = text.rpartition(parse_skill(text, file.parent.name).body.strip() or text)
    return _unified(text, (head if found else "") + incoming.body.strip(), str(file), str(file))


def _unified(old: str, new: str, old_name: str, new_name: str) -> str:
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), old_name, new_name, lineterm=""))
