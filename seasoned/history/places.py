"""A place in the history: one moment, with what came before it and what followed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seasoned.history.moments import Moment, Thread
from seasoned.history.threads import conversations_named, load_threads
from seasoned.memory.store.episodes import CLOCK_SECONDS
from seasoned.memory.store.store import Scope

GONE = "This conversation is no longer on record: it has expired, or was erased."


class Place(NamedTuple):
    thread: Thread
    at: int

    @property
    def conversation(self) -> str:
        return self.thread.conversation

    @property
    def moment(self) -> Moment:
        return self.thread.moments[self.at]

    @property
    def reply_before(self) -> str:
        before = self.thread.moments[max(self.at - 1, 0)]
        return before.text if before.kind == "reply" else ""

    def following(self) -> Iterator[Moment]:
        """What the agent did from here until the user spoke again."""
        for at in range(self.at + 1, len(self.thread.moments)):
            if self.thread.moments[at].kind == "user":
                return
            yield self.thread.moments[at]


class Places:
    """Finds the place that a citation points to."""

    def __init__(self, threads: Sequence[Thread]) -> None:
        self.threads: dict[str, list[Thread]] = defaultdict(list)
        for thread in threads:
            self.threads[thread.conversation].append(thread)

    def at(self, conversation: str, time: float, is_said: bool) -> Place | None:
        """The user's message, or else the failed call, at this time. None if it is no longer on record."""
        near = [
            Place(thread, at)
            for thread in self.threads.get(conversation, [])
            for at, moment in enumerate(thread.moments)
            if _fits(moment, time, "said" if is_said else "failed")
        ]
        return min(near, key=lambda place: abs(place.moment.time - time), default=None)


def place_at(scope: Scope, conversation: str, time: float, kind: str) -> Place | None:
    """The moment nearest to the time. Several may share it, so one of the citation's `kind` is preferred."""
    names = {conversation}.union(*(ids for ids in conversations_named(scope, conversation) if conversation in ids))
    threads = [each for each in load_threads(scope) if each.conversation in names]
    places = (Place(each, at) for each in threads for at in range(len(each.moments)))
    return min(places, key=lambda at: (not _fits(at.moment, time, kind), abs(at.moment.time - time)), default=None)


def _fits(moment: Moment, time: float, kind: str) -> bool:
    if abs(moment.time - time) > CLOCK_SECONDS:
        return False
    is_said = moment.kind == "user"
    return {"said": is_said, "opposed": is_said, "failed": moment.failed}.get(kind, not is_said)
