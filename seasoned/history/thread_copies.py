"""Makes one thread of its copies: what hooks recorded, its transcript, and what that transcript held before.

Lessons cite a moment by its time. So each moment has a time of its own, and keeps the one under which it was first
stored, in every copy. Copies can then be joined by time alone.
"""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, NamedTuple

from seasoned.history.moments import Moment
from seasoned.memory.store.history import CLOCKS_DIFFER_SECONDS, Span, StoredCopy

TICK = 0.001  # seconds between moments that share a time
PROMPT_SECONDS = 5  # a hook and a transcript date a prompt alike, within this
COMPARED_CHARACTERS = 100  # each copy cuts long texts in its own way
NEIGHBOURS = 4  # on each side, the moments of the same content among which one's twin is looked for


class Copy(NamedTuple):
    moments: list[Moment]
    covers: Span | None = None  # the period that a transcript tells of; None for episodes
    rewound: tuple[Span, ...] = ()

    @classmethod
    def loaded(cls, stored: StoredCopy) -> "Copy":
        """A thread whose transcript is gone keeps its earlier format, which lacks the last fields."""
        rows: Iterable[list[Any]] = ([tuple(x) if type(x) is list else x for x in row] for row in stored.moments)
        return cls([Moment(*row) for row in rows], stored.covers, tuple((a, b) for a, b in stored.rewound))

    def stored(self) -> StoredCopy:
        return StoredCopy(self.moments, self.covers, list(self.rewound))


def joined(copies: Iterable[Copy]) -> list[Moment]:
    """Where a transcript tells of a period, it overrules episodes. What one says was rewound is gone from all."""
    ordered = sorted(copies, key=lambda copy: (not copy.covers, -len(copy.moments)))
    if len(ordered) == 1:
        return ordered[0].moments
    times = [{moment.time for moment in copy.moments} for copy in ordered]
    kept: dict[float, Moment] = {}
    runs = []
    for copy in ordered:
        denials = [
            (span, held)
            for other, held in zip(ordered, times, strict=True)
            for span in (*other.rewound, *([other.covers] if other.covers and not copy.covers else []))
        ]
        run = []
        for moment in copy.moments:
            if twin := kept.get(moment.time):
                if moment.failed and not twin.failed and moment.kind == twin.kind:  # not every transcript has results
                    kept[moment.time] = moment
            elif not any(_within(moment, span, not copy.covers) and moment.time not in held for span, held in denials):
                kept[moment.time] = moment
                run.append(moment.time)
        runs.append(run)
    return with_last_replies(kept[time] for time in heapq.merge(*runs))


def merged(copies: list[Copy]) -> Copy:
    ends = [end for copy in copies for end in copy.covers or ()]
    rewound = dict.fromkeys(span for copy in copies for span in copy.rewound)
    return Copy(joined(copies), (min(ends), max(ends)) if ends else None, tuple(rewound))


def with_last_replies(moments: Iterable[Moment]) -> list[Moment]:
    """Of several replies in a row, the last is what the user answers."""
    kept: list[Moment] = []
    for moment in moments:
        if moment.kind == "reply" and kept and kept[-1].kind == "reply":
            kept.pop()
        kept.append(moment)
    return kept


def dated_like(others: Collection[Copy], copy: Copy, is_timed: bool) -> list[Moment]:
    """A copy's moments, each at the time of its twin in the others, or else at a time that no other has."""
    known, moments = joined(others), _spread(copy.moments, {}, set())
    if not known:
        return moments
    # A transcript may go on where another stops, and the same thing may well happen in both.
    period = (copy.covers[0] if copy.covers and is_timed else 0, float("inf"))
    possible = [
        each
        for each in known
        if _within(each, period, True) and (each.kind == "user" or not any(a <= each.time < b for a, b in copy.rewound))
    ]
    twins = _twins(possible, moments, is_timed, any(bool(each.covers) != bool(copy.covers) for each in others))
    if not is_timed:
        last_twin, dated = max(twins, default=-1), list[Moment]()
        for number, moment in enumerate(moments):
            time = twins.get(number) or (dated[-1].time + TICK if dated else min(moment.time, known[0].time - TICK))
            if number > last_twin and moment.kind == "user":  # it comes after all that it may have replaced
                time = max(time, moment.time, known[-1].time + TICK)
            dated.append(moment._replace(time=time))
        moments = dated
    return _spread(moments, twins, {moment.time for moment in known})


def confirmed(recorded: list[Moment], told: Copy, is_timed: bool) -> list[Moment]:
    """What hooks recorded, without the turns that the transcript leaves out. Nothing of the transcript is added."""
    twins = _twins(told.moments, recorded, is_timed, by_another_clock=True)
    spans = (*told.rewound, *([told.covers] if told.covers and is_timed else []))
    kept, is_taken_back = [], False
    for number, moment in enumerate(recorded):
        is_denied = number not in twins and any(_within(moment, span, True) for span in spans)
        is_taken_back = is_denied if moment.kind == "user" else is_taken_back
        if not (is_denied and is_taken_back):
            kept.append(moment)
    return kept


def _within(moment: Moment, span: Span, by_another_clock: bool) -> bool:
    return span[0] - PROMPT_SECONDS * (by_another_clock and moment.kind == "user") <= moment.time <= span[1]


def _spread(moments: list[Moment], fixed: dict[int, float], taken: set[float]) -> list[Moment]:
    spread: list[Moment] = []
    next_free: dict[float, float] = {}
    for number, moment in enumerate(moments):
        if (time := fixed.get(number)) is None:
            time = next_free.get(moment.time, moment.time)
            while time in taken:
                time += TICK
            next_free[moment.time] = time
            taken.add(time)
        spread.append(moment if time == moment.time else moment._replace(time=time))
    return spread


def _twins(known: list[Moment], moments: list[Moment], is_timed: bool, by_another_clock: bool) -> dict[int, float]:
    """For the number of each moment that is known, its known time."""
    twins: dict[int, float] = {}
    if not is_timed:
        waiting = _times_by(_content, known)
        return {n: waiting[key].pop(0) for n, key in enumerate(map(_content, moments)) if waiting[key]}
    # A host may word a prompt differently to its hooks, and a later format may word any moment differently.
    ways: list[tuple[Callable[[Moment], Hashable], float]] = [
        (lambda moment: (_content(moment), moment.time), 0),
        (_content, CLOCKS_DIFFER_SECONDS),
        (lambda moment: moment.kind == "user" or (moment.kind, moment.time), PROMPT_SECONDS * by_another_clock),
    ]
    for key, tolerance in ways:
        used = set(twins.values())
        free, pairs = _times_by(key, (each for each in known if each.time not in used)), []
        for number, moment in enumerate(moments):
            if number not in twins and (times := free.get(key(moment))):
                at = bisect_left(times, moment.time)
                nearby = times[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS]
                pairs += [(abs(time - moment.time), number, time) for time in nearby]
        for distance, number, time in sorted(pairs):
            if distance <= tolerance and number not in twins and time not in used:
                twins[number] = time
                used.add(time)
    return twins


def _times_by(key: Callable[[Moment], Hashable], moments: Iterable[Moment]) -> dict[Hashable, list[float]]:
    times = defaultdict(list)
    for moment in sorted(moments, key=lambda each: each.time):
        times[key(moment)].append(moment.time)
    return times


def _content(moment: Moment) -> Hashable:
    return moment.kind, moment.tool if moment.kind == "tool" else moment.text[:COMPARED_CHARACTERS].strip()
