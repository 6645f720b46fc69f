"""The gate's queries: which candidates are due, and how released memories fare in live work."""

from typing import NamedTuple

from seasoned.memory.store.records import JUDGING_FACT, Candidate, LiveMemory
from seasoned.memory.store.reports import uses_memory
from seasoned.memory.store.store import Store


class MemoryUse(NamedTuple):
    episode: str
    created: float
    went_badly: bool  # it failed, or the user corrected it


def retry_waiting(store: Store, project: str) -> None:
    """Make every waiting candidate due, whether or not anything has changed."""
    store.execute("UPDATE candidates SET tried = '' WHERE project = ? AND state = 'waiting'", project)


def named_candidates(store: Store, project: str, name: str) -> list[Candidate]:
    """The candidates, in any state, that would write a memory of this name."""
    return store.candidates.find("project = ? AND json_extract(memory, '$.name') = ?", project, name)


def delete_candidate(store: Store, candidate: str) -> None:
    """Delete a candidate with its decisions, its probes and the cost of its judging."""
    store.decisions.delete_having(candidate=candidate)
    store.probes.delete_having(paid_by=candidate)
    store.execute("DELETE FROM facts WHERE key = ?", JUDGING_FACT + candidate)
    store.candidates.delete_having(id=candidate)


def recent_uses(
    store: Store, project: str, name: str, given_in_full: bool, since: float, limit: int
) -> list[MemoryUse]:
    """The latest episodes with a known outcome that loaded a memory, or were shown it if it is given in full."""
    rows = store.execute(
        "SELECT id, created, verdict = 'failed' OR corrected FROM episodes WHERE project = ?1 AND created > ?3 "
        f"AND (verdict != 'unknown' OR corrected) AND {uses_memory(given_in_full)} ORDER BY created DESC LIMIT ?4",
        *(project, name, since, limit),
    )
    return [MemoryUse(*row) for row in rows]


def proven_memories(store: Store) -> list[LiveMemory]:
    """Every project's own memories that the gate proved, except those that a person pinned or brought back."""
    return store.memories.find(
        "project != '*' AND evidence IN ('replayed', 'judged', 'executed') AND NOT pinned "
        'AND "release" IN (SELECT id FROM releases WHERE candidate NOT NULL)'
    )
