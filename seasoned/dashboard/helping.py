"""The one short answer to "Is it helping?", which `seasoned status` and the dashboard's Overview both give.

It claims a gain only for what the user no longer has to say, and for a trigger that was obeyed. An error that stays
away proves nothing, since no task may have called for it.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypedDict

from seasoned.base.display import ago, count, dollars, one_line
from seasoned.base.durations import DAY
from seasoned.memory.effects import SIDES, LessonEffect, Observations, ObservedLesson, Side

RECENT_DAYS = 30
MOST_NAMED, LONGEST_NAMED = 3, 70
TELLING = 3  # where fewer repeats were to be expected, having none is common luck
UNITS = {"tokens": "token", "runs": "replay"}
MOST_PERIODS = 11

Topic = Literal["unreceived", "repeats", "uncounted", "stopped", "failing", "replays", "cost"]


class AnswerLine(TypedDict):
    topic: Topic
    text: str
    lesson: str  # the name of the one lesson that it is about, if any


class PlotPeriod(TypedDict):
    start: float
    end: float
    conversations: int  # none: the period is not counted
    before: int  # times that the user said a lesson which was not yet in use
    since: int


def answer(
    observed: Observations, is_connected: bool, helps: Mapping[str, Any], spent: Mapping[str, Any]
) -> list[AnswerLine]:
    lines = []
    if observed.in_use and not _has_arrived(observed):
        remedy = "A new conversation will." if is_connected else "None is connected: run `seasoned init`."
        lines.append(_line("unreceived", f"No agent has received anything yet. {remedy}"))
    elif observed.in_use:
        effects = [each.effect for each in observed.lessons]
        lines += [*_repeats(observed.lessons), *_stopped(effects), *_failing(effects)]
        lines = lines or [_line("uncounted", "Nothing can be counted yet.")]
    lines += _replays(helps)
    if spent["usd"] or spent["tokens"] or spent["runs"]:
        parts = [dollars(spent["usd"])] + [count(spent[key], unit) for key, unit in UNITS.items() if spent[key]]
        lines.append(_line("cost", f"Learning cost {', '.join(parts)} in {RECENT_DAYS} days."))
    elif lines:
        lines.append(_line("cost", f"Seasoned spent nothing in {RECENT_DAYS} days."))
    return lines


def compared(lessons: list[ObservedLesson]) -> list[ObservedLesson]:
    """The lessons that the user has ever had to say, and that are counted since their release."""
    return [each for each in lessons if any(each.repeats.values()) and each.conversations["since"]]


def repeats_over_time(observed: Observations) -> list[PlotPeriod]:
    """Equal periods, of which one begins with the first release. A repeat counts where its conversation began."""
    if not (times := conversation_times(observed)):
        return []
    rules = compared(observed.lessons)
    first = min(each.effect["released"] for each in rules)
    length = DAY * max(1, math.ceil((max(times.values()) - min(times.values())) / DAY / MOST_PERIODS))
    places = {key: int((time - first) // length) for key, time in times.items()}
    conversations = Counter(place for _, place in {(name, place) for (name, _), place in places.items()})
    said = Counter((places[at.conversation, side], side) for it in rules for side in SIDES for at in it.repeats[side])
    return [
        PlotPeriod(
            start=first + place * length,
            end=first + (place + 1) * length,
            conversations=conversations[place],
            before=said[place, "before"],
            since=said[place, "since"],
        )
        for place in range(min(places.values()), max(places.values()) + 1)
    ]


def conversation_times(observed: Observations) -> dict[tuple[str, Side], float]:
    """Where each counted conversation stands in the plot. One that spans the first release stands on both sides."""
    rules = compared(observed.lessons)
    first = min((each.effect["released"] for each in rules), default=0)
    return {
        (name, side): max(observed.began[name], first) if side == "since" else observed.began[name]
        for each in rules
        for side in SIDES
        for name in each.conversations[side]
    }


def _has_arrived(observed: Observations) -> bool:
    return bool(observed.in_use & observed.received) or any(each.effect["received"] for each in observed.lessons)


def _repeats(lessons: list[ObservedLesson]) -> Iterator[AnswerLine]:
    if rules := compared(lessons):
        before, since = (sum(len(each.repeats[side]) for each in rules) for side in SIDES)
        earlier, later = (len({name for each in rules for name in each.conversations[side]}) for side in SIDES)
        expected = sum(each.expected for each in rules)
        was = f", against {before:,} in {earlier:,} before." if earlier else ". The time before is not counted."
        verdict = " That is too few to tell." * (since < TELLING)
        if expected >= TELLING:
            verdict = f" At the earlier rate it would be {round(expected):,}."
        now = f"{count(since, 'time')} in {count(later, 'conversation')}"
        yield _line("repeats", f"You repeated a kept lesson {now}{was}{verdict}")
    if unread := len({name for each in lessons for name in each.unread}):
        yield _line("uncounted", f"Repeats are not counted in {count(unread, 'conversation')} that no model has read.")


def _stopped(effects: list[LessonEffect]) -> Iterator[AnswerLine]:
    obeyed = sorted((each for each in effects if each["complied"]), key=lambda each: -each["complied"])
    for each in obeyed[:MOST_NAMED]:
        yield _line("stopped", f"Stopped {count(each['complied'], 'mistake')}: {_named(each)}", each["name"])
    if rest := sum(each["complied"] for each in obeyed[MOST_NAMED:]):
        yield _line("stopped", f"Other triggers stopped {count(rest, 'mistake')}.")


def _failing(effects: list[LessonEffect]) -> Iterator[AnswerLine]:
    failing = [each for each in effects if each["still_comes"] or each["overrode"] > each["complied"]]
    for each in failing[:MOST_NAMED]:
        ways = {"said again": each["since"]["said"], "error": each["since"]["failed"], "overridden": each["overrode"]}
        how = ", ".join(f"{way} {times:,}×" for way, times in ways.items() if times)
        yield _line("failing", f"Still fails ({how}): {_named(each)}", each["name"])
    if rest := len(failing[MOST_NAMED:]):
        yield _line("failing", f"Still failing too: {count(rest, 'more lesson')}.")


def _replays(helps: Mapping[str, Any]) -> Iterator[AnswerLine]:
    if measured := helps["eval"]:
        rates = f"{measured['with']:.0%} pass with memory, {measured['without']:.0%} without"
        yield _line("replays", f"{rates} ({count(measured['cases'], 'held-out case')}, {ago(measured['time'])}).")
    elif (proven := helps["proven"])["memories"]:
        fixed = count(proven["cases_fixed"], "case")
        yield _line("replays", f"Replays proved {proven['memories']:,} of the memories in use, improving {fixed}.")
    elif helps["eval_outdated"]:
        yield _line("replays", "Not measured since memory changed: `seasoned eval` replays the held-out cases.")


def _named(effect: LessonEffect) -> str:
    return f"“{one_line(effect['text'], LONGEST_NAMED)}”"


def _line(topic: Topic, text: str, lesson: str = "") -> AnswerLine:
    return AnswerLine(topic=topic, text=text, lesson=lesson)
