"""Counts what happened before and since each lesson's release. This is observation and no proof: the work changes too.

A conversation counts only if a reading has looked for the lesson in it, and counts as "since" only if the hooks
recorded it while the lesson was in use. Light enough for `seasoned status`.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from seasoned.base.display import count
from seasoned.memory.store import effects as stored
from seasoned.memory.store.database import Database
from seasoned.memory.store.effects import NameChange, Sighting
from seasoned.memory.store.reading import checked_times, read_spans
from seasoned.memory.summaries import gist

FEW_CONVERSATIONS = 5  # fewer give no rate
LATELY = 10  # conversations

Side = Literal["before", "since"]
SIDES: tuple[Side, ...] = ("before", "since")


class Counts(TypedDict):
    counted: bool  # if not, the zeros below mean nothing
    conversations: int
    said: int  # prompts in which the user had to say it
    asked: int  # for a procedure, prompts that asked for its kind of task
    failed: int  # calls that met its error


class LessonEffect(TypedDict):
    name: str
    text: str
    released: float  # for the first time, in any wording
    received: bool  # by an agent
    before: Counts
    since: Counts
    unread: int  # conversations since that no reading has covered
    has_trigger: bool
    spoke: int
    complied: int
    overrode: int
    still_comes: bool


@dataclass
class Life:
    """A lesson through its rewordings, rollbacks and restores."""

    names: set[str]
    periods: list[tuple[float, float]] = field(default_factory=list)  # in use

    def was_in_use(self, time: float) -> bool:
        return any(began <= time < ended for began, ended in self.periods)

    def overlapping(self, spans: dict[str, tuple[float, float]]) -> set[str]:
        return {
            name
            for began, ended in self.periods
            for name, (start, end) in spans.items()
            if began <= end and start < ended
        }


@dataclass
class ObservedLesson:
    effect: LessonEffect
    names: set[str]
    conversations: dict[Side, set[str]]
    repeats: dict[Side, list[Sighting]]  # the times that the user had to say it
    unread: set[str]
    expected: float  # repeats since, had they gone on at the earlier rate


class Observations:
    """The named lesson, or all in use that have come up or have a trigger: first those that still come up."""

    def __init__(self, database: Database, project: str, name: str | None = None) -> None:
        self._database, self._project = database, project
        self.in_use = stored.names_in_use(database, project)
        self.received = stored.names_received(database, project) if self.in_use else set()
        self._sightings = stored.sightings_by_lesson(database, project)
        memories = stored.memories_to_count(database, project, [name] if name else list(self._sightings))
        self.lessons: list[ObservedLesson] = []
        if not (memories := [each for each in memories if name in (None, each["name"])]):
            return
        lives = _lives(stored.name_changes(database, project))
        for memory in memories:  # `seasoned forget` may have erased its releases
            lives.setdefault(memory["name"], Life({memory["name"]}, [(memory["created"], math.inf)]))
        earliest = min(lives[each["name"]].periods[0][0] for each in memories)
        self._connected = stored.connected_conversations(database, project, earliest)
        self._spans, self._checked = read_spans(database, project), checked_times(database, project)
        seen = sorted((at for each in self._sightings.values() for at in each), key=lambda at: -at.time)
        self.began = {at.conversation: at.time for at in seen} | {name: at[0] for name, at in self._spans.items()}
        self._proposed, self._procedures = stored.first_proposed(database, project), stored.procedures(database)
        self.lessons = sorted((self._observe(each, lives[each["name"]]) for each in memories), key=_importance)

    def _observe(self, memory: dict[str, Any], life: Life) -> ObservedLesson:
        released = life.periods[0][0]
        known = min(released, *(self._proposed.get(name, released) for name in life.names))
        seen = {each for name in life.names for each in self._sightings.get(name, [])}
        sightings: dict[Side, list[Sighting]] = {
            "before": [each for each in seen if each.time < released],
            "since": [at for at in seen if at.conversation in self._connected and life.was_in_use(at.time)],
        }
        checked = {
            name for name, (began, _) in self._spans.items() if began < released and self._checked[name] >= known
        }
        is_received = bool(life.names & self.received)
        with_it = life.overlapping(self._connected)
        read = {name for name in with_it & self._spans.keys() if self._spans[name][1] >= released}
        counted: dict[Side, set[str]] = {"before": checked, "since": read if is_received else set()}
        counted = {side: counted[side] | {each.conversation for each in sightings[side]} for side in SIDES}
        is_procedure = bool(life.names & self._procedures)
        repeats = {side: [at for at in sightings[side] if at.kind == "said" and not is_procedure] for side in SIDES}
        faults = repeats["since"] + [each for each in sightings["since"] if each.kind == "failed"]
        latest = sorted(counted["since"], key=lambda name: self._connected[name][1])[-LATELY:]
        outcomes = stored.firing_outcomes(self._database, self._project, sorted(life.names))
        effect = LessonEffect(
            name=memory["name"],
            text=gist(memory),
            released=released,
            received=is_received,
            before=_counts(counted["before"], sightings["before"], is_procedure),
            since=_counts(counted["since"], sightings["since"], is_procedure),
            unread=len(with_it) - len(read),
            has_trigger=bool(memory["has_trigger"]),
            spoke=sum(outcomes.values()),
            complied=outcomes.get("complied", 0),
            overrode=outcomes.get("overrode", 0),
            still_comes=any(each.conversation in latest for each in faults),
        )
        said = sum(each.conversation in checked for each in repeats["before"])
        rate = said / len(checked) if len(checked) >= FEW_CONVERSATIONS else 0
        return ObservedLesson(effect, life.names, counted, repeats, with_it - read, rate * len(counted["since"]))


def effect_of(database: Database, project: str, name: str) -> LessonEffect | None:
    return next((each.effect for each in Observations(database, project, name).lessons), None)


def wordings(database: Database, project: str) -> dict[str, set[str]]:
    """For each released lesson, its name with those of the wordings that it replaced."""
    return {name: life.names for name, life in _lives(stored.name_changes(database, project)).items()}


def effect_in_words(effect: LessonEffect) -> list[tuple[str, str]]:
    """A label and a sentence for each side, and for the trigger."""
    before, since, unread = effect["before"], effect["since"], count(effect["unread"], "conversation")
    lines = [("Before", _side_in_words(effect, before) or "Not counted: no reading has looked for it there.")]
    if since["counted"]:
        no_chance = " Perhaps no task called for it." * bool(before["failed"] and not since["failed"])
        left_out = f" Not counted: {unread} that no model has read." * bool(effect["unread"])
        lines.append(("Since", f"{_side_in_words(effect, since)}{no_chance}{left_out}"))
    elif not effect["received"]:
        lines.append(("Since", "Not counted: no agent has received it yet."))
    elif effect["unread"]:
        lines.append(("Since", f"Not counted: no model has read the {unread}."))
    else:
        lines.append(("Since", "Not counted: no conversation has begun."))
    if effect["spoke"]:
        overrode = f", and went on regardless {count(effect['overrode'], 'time')}" * bool(effect["overrode"])
        complied = f"The agent complied {count(effect['complied'], 'time')}{overrode}."
        lines.append(("Trigger", f"It spoke {count(effect['spoke'], 'time')}. {complied}"))
    elif effect["has_trigger"]:
        lines.append(("Trigger", "It has not spoken."))
    return lines


def _side_in_words(effect: LessonEffect, counts: Counts) -> str:
    """Such as "In 20 conversations counted, you said it 3 times." Empty if the side is not counted."""
    phrases: dict[Literal["said", "asked", "failed"], str] = {
        "said": "you said it",
        "asked": "its kind of task came up",
        "failed": "its error came",
    }
    kinds = [kind for kind in phrases if any(effect[side][kind] for side in SIDES)]
    told = " and ".join(f"{phrases[kind]} {count(counts[kind], 'time')}" for kind in kinds) or "you did not say it"
    return f"In {count(counts['conversations'], 'conversation')} counted, {told}." * counts["counted"]


def _counts(conversations: set[str], sightings: list[Sighting], is_procedure: bool) -> Counts:
    prompts = sum(each.kind == "said" for each in sightings)
    return Counts(
        counted=bool(conversations),
        conversations=len(conversations),
        said=0 if is_procedure else prompts,
        asked=prompts if is_procedure else 0,
        failed=len(sightings) - prompts,
    )


def _lives(changes: list[NameChange]) -> dict[str, Life]:
    """A name that comes in as others leave carries their lives on, unless the user reversed them."""
    releases: dict[str, list[NameChange]] = defaultdict(list)
    for each in changes:
        releases[each.release].append(each)
    lives: dict[str, Life] = {}
    copies: dict[str, int] = defaultdict(int)  # a project's own may hide a shared one
    for release in releases.values():
        gone = []
        for each in release:
            copies[each.name] = max(copies[each.name] + each.change, 0)
            if each.change < 0 and not copies[each.name] and (life := lives.get(each.name)):
                life.periods = [(began, min(ended, each.time)) for began, ended in life.periods]
                gone += [life] * (not each.is_reversed)
        for each in (each for each in release if each.change > 0):
            merged = [lives.get(each.name, Life({each.name})), *gone]
            periods = {(each.time, math.inf), *(period for life in merged for period in life.periods)}
            lives[each.name] = Life({name for life in merged for name in life.names}, sorted(periods))
    return lives


def _importance(lesson: ObservedLesson) -> tuple[bool, int, int, str]:
    effect = lesson.effect
    before, since = (effect[side]["said"] + effect[side]["failed"] for side in SIDES)
    return not effect["still_comes"], -since - effect["spoke"], -before, effect["name"]
