"""A place in the history: one moment, with what came before it and what followed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seasoned.history.moments import Moment, Thread

CLOCKS_DIFFER = 10  # seconds, between a hook's time for a moment and the transcript's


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
            if abs(moment.time - time) <= CLOCKS_DIFFER and (moment.kind == "user" if is_said else moment.failed)
        ]
        return min(near, key=lambda place: abs(place.moment.time - time), default=None)
