"""Decides when the worker has the model read. Each reading costs a few cents however little is new."""

import time
from collections.abc import Callable, Iterable

from seasoned.base.durations import DAY, HOUR
from seasoned.history.importer import catch_up
from seasoned.history.threads import history_stamp
from seasoned.llm.budget import today
from seasoned.llm.model import Model, ModelError
from seasoned.memory.store.episodes import open_and_idle_since
from seasoned.memory.store.ledger import spent_for
from seasoned.memory.store.store import Scope
from seasoned.reflect.reading import files_changed, gather, read_with, unread
from seasoned.reflect.suggestion import suggest_reading

SCHEDULE_FACT = "reading_schedule"
PROMPT_SHARE = 0.15  # of the daily budget. Once readings have used it, they pause for an hour, then two, and so on


def read_when_due(
    scope: Scope,
    model: Model | None,
    asked: bool,
    on_read: Callable[[Iterable[str]], None] = lambda conversations: None,
) -> None:
    """Read once a conversation has come to rest. If a person `asked`, whatever is new is read now."""
    store, project, now = scope.store, scope.project.id, time.time()
    catch_up(scope)
    state = {"times": [], "not_before": 0, "seen": ""} | store.fact(project, SCHEDULE_FACT, {})
    times = [each for each in state["times"] if 0 <= now - each < DAY]
    pause = HOUR * 2 ** (len(times) - 1) if times and _have_used_their_share(scope) else 0
    may_read = bool(model) and (asked or now >= max(state["not_before"], max(times, default=0) + pause))
    busy = {each.session.partition("/")[0] for each in open_and_idle_since(store, now + DAY)}
    seen = f"{history_stamp(scope)} {may_read} {len(busy)}"
    if seen == state["seen"] and not asked:
        return
    material = gather(scope)
    if not model:
        suggest_reading(scope, len(unread(material)))
    elif may_read and (asked or set(unread(material)) - busy or files_changed(material)):
        try:
            read_with(material, model, with_earlier=True, on_read=on_read)
        except ModelError as error:  # an outage or a weak model must not be paid for at every wake-up
            store.set_fact(project, SCHEDULE_FACT, state | {"not_before": now + max(error.wait, HOUR)})
            raise
        state |= {"times": times + [now] * (not asked and _have_used_their_share(scope)), "not_before": 0}
    store.set_fact(project, SCHEDULE_FACT, state | {"seen": seen})


def _have_used_their_share(scope: Scope) -> bool:
    (usd, tokens), budget = spent_for(scope.store, today(), ("critic",)), scope.settings.budget
    return usd > PROMPT_SHARE * budget.usd or tokens > PROMPT_SHARE * budget.tokens
