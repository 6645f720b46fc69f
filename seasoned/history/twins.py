"""Recognises the steps in a transcript that are on record already, from hooks or from an earlier reading of it."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from seasoned.history.moments import Moment
from seasoned.memory.store.step_rows import CLOCKS_DIFFER_SECONDS, Span, StepRow

PROMPT_SECONDS = 5  # a hook and a transcript date a prompt alike, within this
COMPARED_CHARACTERS = 100  # of a call, which hooks and transcripts may cut in different ways
NEIGHBOURS = 4  # on each side, the moments of the same content among which one's twin is looked for

Known = Mapping[StepRow, Moment]  # oldest first
Key = Callable[[Moment], Hashable]


def find_twins(told: Sequence[Moment], known: Known, is_timed: bool) -> dict[int, StepRow]:
    """For the position of each told moment that is known, its step."""
    twins = _in_order(told, known, lambda moment: (_content(moment), is_timed and moment.time))
    if is_timed:
        _add_nearest(twins, told, known, _content, CLOCKS_DIFFER_SECONDS)
        # A host may word a prompt differently to its hooks, and a later release may word any step differently.
        prompts = {step: moment for step, moment in known.items() if moment.kind == "user" and not step.thread}
        _add_nearest(twins, told, prompts, lambda moment: moment.kind, PROMPT_SECONDS)
        _add_nearest(twins, told, known, lambda moment: moment.kind, 0)
    elif {step for step, moment in known.items() if moment.kind == "user" and step.thread}.difference(twins.values()):
        # A prompt was edited. What follows its new wording is new, however like the old it is.
        edited = next((at for at, moment in enumerate(told) if moment.kind == "user" and at not in twins), len(told))
        twins = {at: step for at, step in twins.items() if at < edited}
    return twins


def is_within(moment: Moment, spans: Iterable[Span]) -> bool:
    """Whether a moment that a hook may have dated lies in one of a transcript's periods."""
    early = PROMPT_SECONDS if moment.kind == "user" else 0
    return any(since - early <= moment.time <= until for since, until in spans)


def _in_order(told: Sequence[Moment], known: Known, key: Key) -> dict[int, StepRow]:
    waiting: dict[Hashable, deque[StepRow]] = defaultdict(deque)
    for step, moment in known.items():
        waiting[key(moment)].append(step)
    return {at: steps.popleft() for at, moment in enumerate(told) if (steps := waiting.get(key(moment)))}


def _add_nearest(twins: dict[int, StepRow], told: Sequence[Moment], known: Known, key: Key, tolerance: float) -> None:
    used, free, pairs = {step.id for step in twins.values()}, defaultdict(list), []
    for step, moment in known.items():
        if step.id not in used:
            free[key(moment)].append(step)
    for at, moment in enumerate(told if free else ()):
        if at not in twins and (alike := free.get(key(moment))):
            middle = bisect_left(alike, moment.time, key=lambda step: step.time)
            nearby = alike[max(middle - NEIGHBOURS, 0) : middle + NEIGHBOURS]
            pairs += [(abs(step.time - moment.time), at, step) for step in nearby]
    for distance, at, step in sorted(pairs, key=lambda pair: pair[:2]):
        if distance <= tolerance and at not in twins and step.id not in used:
            twins[at] = step
            used.add(step.id)


def _content(moment: Moment) -> Hashable:
    if moment.kind == "user":
        return moment.kind, " ".join(moment.text.split())
    return moment.kind, moment.tool if moment.kind == "tool" else moment.text[:COMPARED_CHARACTERS].strip()
