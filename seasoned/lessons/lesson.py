"""A lesson that was found, with the places where it came up, and how lessons are ranked."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from seasoned.store.records import Trigger

LessonKind = Literal["rule", "request", "check", "companion", "failure", "fact", "procedure"]

DAY = 86400
HALF_LIFE_DAYS = 120
# What one conversation is worth: most where the user had to step in, least where the agent found its own way.
WEIGHTS: dict[LessonKind, float] = {
    "rule": 4.5,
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
    remedy: list[str] = field(default_factory=list)  # the words that a failure's remedy adds to a command
    observed: bool = False  # the record proves it, and it needs nobody's approval
    caution: str = ""  # why a person must read it

    @property
    def conversations(self) -> list[str]:
        return list(dict.fromkeys(each.conversation for each in sorted(self.sightings, key=lambda each: each.time)))

    def score(self, latest: float) -> float:
        """What the user would save. Age counts from the project's latest work, so that a pause mends nothing."""
        idle_days = (latest - max(each.time for each in self.sightings)) / DAY
        recency = 0.4 + 0.6 * 0.5 ** (idle_days / HALF_LIFE_DAYS)
        return float(WEIGHTS[self.kind] * self.weight * math.sqrt(len(self.conversations)) * recency)


def spread(sightings: Iterable[Sighting]) -> int:
    """The number of conversations."""
    return len({each.conversation for each in sightings})


def listed(items: list[str]) -> str:
    """`a`, `b` and `c`."""
    quoted = [f"`{item}`" for item in items]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))
