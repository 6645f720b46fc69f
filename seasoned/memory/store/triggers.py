"""Each time that a trigger spoke, what the agent did then, and which triggers are quiet."""

from seasoned.memory.store.records import Firing, LiveMemory
from seasoned.memory.store.store import Store


def note_firing(store: Store, firing: Firing) -> None:
    """Store a firing, or the outcome of a stored one. An override stands, even if it comes a turn later."""
    known = store.firings.get(firing.id)
    if not known:
        store.firings.save(firing)
    elif firing.outcome and known.outcome != "overrode":
        store.firings.update(firing.id, outcome=firing.outcome, subject=firing.subject or known.subject)


def note_compliance(store: Store, project: str, session: str) -> None:
    """A turn has ended, so the agent heeded each refusal whose call it did not send again."""
    store.execute(
        """UPDATE firings SET outcome = 'complied' WHERE project = ? AND session = ? AND outcome = ''
        AND "before" != 'finish' """,
        *(project, session),
    )


def firings_of(store: Store, project: str, memory: str, since: float = 0) -> list[Firing]:
    """The times that the memory of this name spoke in a project, oldest first."""
    return store.firings.find("project = ? AND memory = ? AND created >= ?", project, memory, since, order="created")


def set_quiet(store: Store, memory: LiveMemory, quiet: bool) -> None:
    """Stop a memory's triggers from speaking, or let them again. The lesson itself stays in use."""
    store.memories.update(memory.id, quiet=quiet)
