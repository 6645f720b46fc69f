"""A lesson that was found, with the places where it came up, and how lessons are ranked."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from seasoned.store.trigger import Trigger

LessonKind = Literal["rule", "instruction", "request", "check", "companion", "failure", "fact", "procedure"]

DAY = 86400
HALF_LIFE_DAYS = 120
OLD_LESSON_SHARE = 0.4  # of its score, which a lesson keeps however old it is
MINOR_WEIGHT = 0.3
# What one conversation is worth: most where the user had to step in, least where the agent found its own way.
WEIGHTS: dict[LessonKind, float] = {
    "rule": 4.5,
    "instruction": 3.0,
    "check": 2.5,
    "request": 2.0,
    "companion": 2.0,
    "failure": 1.5,
    "fact": 1.1,
    "procedure": 1.0,
}


class Sighting(NamedTuple):
    conversation: str
    time: float
    quote: str

    @property
    def moment(self) -> tuple[str, float]:
        """Identifies the prompt or the call, whichever words are quoted from it."""
        return self.conversation, self.time


@dataclass
class Lesson:
    kind: LessonKind
    key: str  # the same in every scan
    text: str
    sightings: list[Sighting]
    gist: str = ""  # the words that an instruction file would hold if it said this already; empty: all of the text
    weight: float = 1.0  # below 1 where the lesson is weaker than others of its kind
    title: str = ""  # when a procedure applies
    trigger: Trigger | None = None
    possible_dues: list[Trigger] = field(default_factory=list)  # triggers that have had no backtest yet
    due: list[Trigger] = field(default_factory=list)  # those that passed it
    remedy: list[str] = field(default_factory=list)  # the words that a failure's remedy adds to a command
    observed: bool = False  # the record proves it, and it needs nobody's approval
    caution: str = ""  # why a person must read it

    @property
    def conversations(self) -> list[str]:
        return list(dict.fromkeys(each.conversation for each in sorted(self.sightings, key=lambda each: each.time)))

    @property
    def last_seen(self) -> float:
        return max(each.time for each in self.sightings)

    def score(self, latest: float) -> float:
        """How much the lesson would save. Its age counts from the project's `latest` work, so a break ages nothing."""
        idle_days = (latest - self.last_seen) / DAY
        recency = OLD_LESSON_SHARE + (1 - OLD_LESSON_SHARE) * 0.5 ** (idle_days / HALF_LIFE_DAYS)
        return float(WEIGHTS[self.kind] * self.weight * math.sqrt(len(self.conversations)) * recency)


def spread(sightings: Iterable[Sighting]) -> int:
    """The number of conversations that the sightings come from."""
    return len({each.conversation for each in sightings})


def listed(items: list[str]) -> str:
    """`a`, `b` and `c`."""
    quoted = [f"`{item}`" for item in items]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))
