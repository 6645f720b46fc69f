"""The lessons so far, in use, waiting and dropped, as a reading is told of them."""

from typing import NamedTuple

from seasoned.gate.inbox import UNDECIDED
from seasoned.memory.releases import live_memories
from seasoned.memory.store.records import Candidate, LiveMemory, Memory
from seasoned.memory.store.store import Scope

LESSON = "m"  # the letter of a lesson's key and id
MOST_DROPPED = 40
DROPPED = {"rejected-by-person": "dropped by the owner", "pooled": "set aside"}


class KnownLesson(NamedTuple):
    memory: Memory
    candidate: Candidate | None  # none: it is in use

    @property
    def key(self) -> str:
        return LESSON + self.memory.name

    @property
    def live(self) -> LiveMemory | None:
        return self.memory if isinstance(self.memory, LiveMemory) else None

    @property
    def waits(self) -> bool:
        return bool(self.candidate and self.candidate.state in UNDECIDED)

    @property
    def standing(self) -> str:
        if not self.candidate:
            return "in use"
        if self.waits:
            return "waiting"
        if self.candidate.state == "released":
            return "no longer in use"
        return DROPPED.get(self.candidate.reason_code, "rejected by tests")


def known_lessons(scope: Scope) -> list[KnownLesson]:
    """One for each name: first those in use, then those that wait, then the latest that were dropped."""
    store, project = scope.store, scope.project.id
    known = {memory.name: KnownLesson(memory, None) for memory in live_memories(store, project)}
    offered = [KnownLesson(each.memory, each) for each in store.candidates.having(project=project) if each.memory]
    for lesson in sorted(offered, key=lambda each: each.waits)[::-1]:
        known.setdefault(lesson.memory.name, lesson)
    return list(known.values())


def worth_showing(known: list[KnownLesson]) -> list[KnownLesson]:
    """A mined tip that its rerun refuted is no news to a reader."""
    current = [each for each in known if each.live or each.waits]
    dropped = [each for each in known if each.candidate and not each.waits and not each.candidate.rerun]
    return current + dropped[:MOST_DROPPED]
