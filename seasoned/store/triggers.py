"""Each time that a trigger spoke, what the agent did then, and which triggers are quiet."""

from typing import NamedTuple

from seasoned.store.records import Firing, LiveMemory
from seasoned.store.store import Store


class FiringCounts(NamedTuple):
    spoke: int = 0
    complied: int = 0
    overrode: int = 0  # the rest of `spoke` has no outcome yet, or its conversation ended before one


def note_firing(store: Store, firing: Firing) -> None:
    """Store a firing, or the outcome of a stored one. An override stands, even if it comes a turn later."""
    known = store.firings.get(firing.id)
    if not known:
        store.firings.save(firing)
    elif firing.outcome and known.outcome != "overrode":
        store.firings.update(firing.id, outcome=firing.outcome)


def firings_of(store: Store, project: str, memory: str, since: float = 0) -> list[Firing]:
    """The times that the memory of this name spoke in a project, oldest first."""
    return store.firings.find("project = ? AND memory = ? AND created >= ?", project, memory, since, order="created")


def firing_counts(store: Store, project: str, since: float = 0) -> dict[str, FiringCounts]:
    """The counts of each memory that has spoken in a project, by its name."""
    rows = store.execute(
        "SELECT memory, count(*), sum(outcome = 'complied'), sum(outcome = 'overrode') FROM firings "
        "WHERE project = ? AND created >= ? GROUP BY memory",
        *(project, since),
    )
    return {memory: FiringCounts(*counts) for memory, *counts in rows}


def set_quiet(store: Store, memory: LiveMemory, quiet: bool) -> None:
    """Stop a memory's triggers from speaking, or let them again. The lesson itself stays in use."""
    store.memories.update(memory.id, quiet=quiet)
