"""The lessons that were found in the history, best first, as `scan` and the dashboard list them."""

from typing import NamedTuple

from seasoned.gate.inbox import UNDECIDED
from seasoned.memory.releases import live_memories
from seasoned.memory.store.citations import citations_of, conversations_in, sightings
from seasoned.memory.store.records import Candidate, Citation, LiveMemory
from seasoned.memory.store.store import Scope


class FoundLesson(NamedTuple):
    candidate: Candidate  # if it is in use, with today's text
    live: LiveMemory | None
    citations: list[Citation]

    @property
    def quotes(self) -> list[Citation]:
        """Where it came up. Only a lesson with nothing better rests on the commands and files that it cites."""
        return sightings(self.citations) or [each for each in self.citations if each.kind == "used"]

    @property
    def conversations(self) -> list[str]:
        return conversations_in(self.quotes)


def found_lessons(scope: Scope) -> list[FoundLesson]:
    """Those that wait or are in use."""
    store, project = scope.store, scope.project.id
    live = {memory.name: memory for memory in live_memories(store, project)}
    found = {}
    for candidate in store.candidates.having(project=project, state=(*UNDECIDED, "released")):
        memory = live.get(candidate.subject) if candidate.state == "released" else None
        if candidate.rank is not None and (memory or candidate.state != "released"):
            shown = candidate.model_copy(update={"memory": memory}) if memory else candidate
            found[candidate.subject] = FoundLesson(shown, memory, citations_of(store, project, candidate.subject))
    return sorted(found.values(), key=lambda each: each.candidate.rank or 0)
