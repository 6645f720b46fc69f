"""The pages that show what a figure rests on: the quotations, and the conversation around each."""

import math

from seasoned.base.errors import SeasonedError
from seasoned.dashboard.helping import compared, conversation_times
from seasoned.dashboard.rendering import Context, Visit
from seasoned.history.places import GONE, place_at
from seasoned.memory.effects import SIDES, Observations
from seasoned.memory.quotations import grouped

TURNS_SHOWN = 20


def repeats(visit: Visit) -> Context:
    """The quotations behind the Overview's count of repeats, or behind one period of its plot."""
    store, project = visit.scope.store, visit.scope.project.id
    observed = Observations(store, project)
    start, end = _time(visit, "start", -math.inf), _time(visit, "end", math.inf)
    within = {key for key, time in conversation_times(observed).items() if start <= time < end}
    lessons = []
    for lesson in compared(observed.lessons):
        cited = store.citations.having(project=project, lesson=sorted(lesson.names), order="time DESC")
        sides = {
            side: grouped([at for at in cited if (at.kind, at.conversation, at.time) in counted])
            for side in SIDES[::-1]
            if (counted := {at for at in lesson.repeats[side] if (at.conversation, side) in within})
        }
        lessons += [(lesson.effect, sides)] * bool(sides)
    return {"lessons": lessons}


def conversation(visit: Visit) -> Context:
    if not (place := place_at(visit.scope, visit.get("id"), _time(visit, "at", 0), visit.get("kind"))):
        raise SeasonedError(GONE)
    turns = place.thread.turns
    at = next(at for at, turn in enumerate(turns) if any(each is place.moment for each in (turn.prompt, *turn.work)))
    visit.given.setdefault("page", str(at // TURNS_SHOWN + 1))
    page = visit.page(len(turns), TURNS_SHOWN)
    return {
        "thread": place.thread,
        "here": place.moment,
        "turns": page.of(turns),
        "page": page,
        "query": {name: visit.get(name) for name in ("id", "at", "kind")},
    }


def _time(visit: Visit, name: str, default: float) -> float:
    try:
        return float(visit.get(name))
    except ValueError:
        return default
