"""Counts what happened before and since each lesson's release. This is observation and no proof: the work changes too.

A reading cites the times, and the hook records each trigger that spoke. Light enough for `seasoned status`.
"""

from bisect import bisect_left
from typing import Any, TypedDict

from seasoned.base.display import count
from seasoned.memory.summaries import gist
from seasoned.store.database import Database
from seasoned.store.overview import citation_times, memories_with_firings
from seasoned.store.reading import read_spans

FEW_CONVERSATIONS = 5  # in fewer, a lesson has hardly had a chance to come up


class Counts(TypedDict):
    conversations: int
    said: int  # prompts in which the user had to say it
    failed: int  # calls that met its failure


class LessonEffect(TypedDict):
    name: str
    text: str
    released: float
    before: Counts
    since: Counts
    has_trigger: bool
    spoke: int
    complied: int
    overrode: int
    still_comes: bool  # since the release it came up at least half as often as before


def effects(database: Database, project: str, name: str | None = None) -> list[LessonEffect]:
    """The named lesson, or all in use that have come up or have a trigger: first those that still come up."""
    lessons, spans = citation_times(database, project), read_spans(database, project).values()
    starts, ends = (sorted(span[side] for span in spans) for side in (0, 1))
    seen = [name] if name else [each for each, own in lessons.items() if any(own.values())]
    memories = [each for each in memories_with_firings(database, project, seen) if name in (None, each["name"])]
    found = [_effect(memory, lessons.get(memory["name"], {}), starts, ends) for memory in memories]
    return sorted(found, key=lambda each: (not each["still_comes"], -_weight(each), each["name"]))


def times(counts: Counts) -> int:
    return counts["said"] + counts["failed"]


def rate(counts: Counts) -> float:
    """How often the lesson came up in one conversation."""
    return times(counts) / counts["conversations"] if counts["conversations"] else 0.0


def side_in_words(effect: LessonEffect, counts: Counts) -> str:
    """One side of an effect, such as "you said it 3 times in 20 conversations"."""
    if not counts["conversations"]:
        return "no conversation is on record"
    before, since, parts = effect["before"], effect["since"], []
    if before["said"] or since["said"]:
        parts.append(f"you said it {count(counts['said'], 'time')}")
    if before["failed"] or since["failed"]:
        parts.append(f"it failed {count(counts['failed'], 'time')}")
    return f"{' and '.join(parts) or 'it did not come up'} in {count(counts['conversations'], 'conversation')}"


def trigger_in_words(effect: LessonEffect) -> str:
    if not effect["spoke"]:
        return "its trigger has not spoken" if effect["has_trigger"] else ""
    overrode = f", and went on regardless {count(effect['overrode'], 'time')}" if effect["overrode"] else ""
    complied = f"the agent complied {count(effect['complied'], 'time')}{overrode}"
    return f"its trigger spoke {count(effect['spoke'], 'time')}; {complied}"


def _effect(
    memory: dict[str, Any], repeats: dict[str, list[float]], starts: list[float], ends: list[float]
) -> LessonEffect:
    """A conversation that spans the release counts on both sides."""
    released, said, failed = memory["created"], repeats.get("said", []), repeats.get("failed", [])
    before = Counts(
        conversations=bisect_left(starts, released),
        said=bisect_left(said, released),
        failed=bisect_left(failed, released),
    )
    since = Counts(
        conversations=len(ends) - bisect_left(ends, released),
        said=len(said) - before["said"],
        failed=len(failed) - before["failed"],
    )
    return LessonEffect(
        name=memory["name"],
        text=gist(memory),
        released=released,
        before=before,
        since=since,
        has_trigger=bool(memory["has_trigger"]),
        spoke=memory["spoke"],
        complied=memory["complied"],
        overrode=memory["overrode"],
        still_comes=bool(times(since)) and rate(since) >= rate(before) / 2,
    )


def _weight(effect: LessonEffect) -> int:
    return times(effect["before"]) + times(effect["since"]) + effect["spoke"]
