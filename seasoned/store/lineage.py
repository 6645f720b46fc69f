"""Everything that was made from some episodes, and so may repeat their words."""

import json
from dataclasses import dataclass, field

from seasoned.base.project import EVERYWHERE
from seasoned.store.records.memories import LiveMemory, Release
from seasoned.store.store import Store

Place = tuple[str, str]  # a memory's project and name


@dataclass
class Lineage:
    cases: list[str]
    candidates: set[str]
    releases: list[str] = field(default_factory=list)
    # Each memory that the episodes shaped, as it was before they did: None if it did not exist.
    memories: dict[Place, LiveMemory | None] = field(default_factory=dict)


def trace(store: Store, episodes: list[str], with_memories: bool, project: str | None = None) -> Lineage:
    """With `project`, all that was released there counts too, wherever it has gone since."""
    listed, among = json.dumps(episodes), "IN (SELECT value FROM json_each(?1))"
    cases = [case for (case,) in store.execute(f"SELECT id FROM cases WHERE episode {among}", listed)]
    written_from = store.execute(
        f"SELECT id FROM candidates WHERE EXISTS (SELECT 1 FROM json_each(episodes) WHERE value {among}) "
        f"OR EXISTS (SELECT 1 FROM json_each(memory, '$.sources') WHERE value {among}) "
        "OR id IN (SELECT findings.id FROM findings, json_each(conversations) WHERE value IN "
        f"(SELECT session FROM episodes WHERE id {among}))",
        listed,
    )
    lineage = Lineage(cases, {candidate for (candidate,) in written_from})
    if with_memories:
        sources = set(episodes)
        for release in store.releases.find("1"):
            if release.project == project or _descends(release, lineage, sources):
                _include(lineage, release, project)
        lineage.candidates |= _proposed_changes(store, lineage)
    return lineage


def _descends(release: Release, lineage: Lineage, episodes: set[str]) -> bool:
    """A release that only retired a memory brought in no words, whatever prompted it."""
    incoming = [change.after for change in release.changes if change.after]
    if any(release.candidate in lineage.candidates or episodes.intersection(each.sources) for each in incoming):
        return True
    sides = [side for change in release.changes for side in (change.before, change.after) if side]
    return any((side.project, side.name) in lineage.memories for side in sides)


def _include(lineage: Lineage, release: Release, project: str | None) -> None:
    lineage.releases.append(release.id)
    lineage.candidates |= {release.candidate} if release.candidate else set()
    for change in release.changes:
        if before := change.before:
            lineage.memories.setdefault((before.project, before.name), None if before.project == project else before)
        if after := change.after:
            lineage.memories.setdefault((after.project, after.name), None)


def _proposed_changes(store: Store, lineage: Lineage) -> set[str]:
    """An unreleased change to such a memory holds its words too."""
    return {
        candidate.id
        for candidate in store.candidates.find("state != 'released' AND replaces != '[]'")
        for name in candidate.replaces
        if {(candidate.project, name), (EVERYWHERE, name)} & lineage.memories.keys()
    }
