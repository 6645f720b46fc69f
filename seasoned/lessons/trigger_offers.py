"""Offers a trigger to a lesson in use that still comes up, and quiets a trigger that the agent ignores."""

from seasoned.base.display import count, one_line
from seasoned.gate.inbox import ask_about_trigger
from seasoned.lessons.backtest import backtest
from seasoned.lessons.past import Past
from seasoned.lessons.rule_triggers import dues_in_rule
from seasoned.memory.effects import effects, times
from seasoned.memory.releases import live_memories
from seasoned.store.store import Scope
from seasoned.store.trigger import Trigger
from seasoned.store.triggers import firings_of, set_quiet

FEWEST_OVERRIDES, LATEST_FIRINGS = 4, 10


def offer_triggers(scope: Scope, past: Past, found: dict[str, list[Trigger]]) -> None:
    """Offer a trigger, once, to each lesson that lacks one. `found` has those that the scan derived, by memory."""
    store, project = scope.store, scope.project.id
    had_one = {
        each.subject for each in store.candidates.having(project=project) if each.memory and each.memory.stopping
    }
    since = {each["name"]: times(each["since"]) for each in effects(store, project)}
    for memory in live_memories(store, project):
        if memory.stopping or memory.pinned or memory.name in had_one:
            continue
        dues, again = found.get(memory.name, []), since.get(memory.name, 0)
        if again and not dues:
            dues = dues_in_rule(memory.body)
            dues = dues if dues and backtest(past, dues, is_rule=True).passes else []
        if dues and (again or memory.evidence != "approved"):
            why = f"It has come up {count(again, 'time')} since its release." if again else "The record foretells it."
            ask_about_trigger(scope, memory, dues, why)


def quiet_ignored_triggers(scope: Scope) -> None:
    """A trigger that the agent mostly overrides is probably too wide. It is silent until a person has looked."""
    store, project = scope.store, scope.project.id
    for memory in (each for each in live_memories(store, project) if each.stops_the_agent):
        asked = store.candidates.having(project=project, reason_code="rejected-by-person", origin="watch")
        since = max(
            [memory.verified or memory.created, *(each.created for each in asked if each.subject == memory.name)]
        )
        latest = [each for each in firings_of(store, project, memory.name, since) if each.outcome][-LATEST_FIRINGS:]
        ignored = [each for each in latest if each.outcome == "overrode"]
        if len(ignored) >= FEWEST_OVERRIDES and 2 * len(ignored) > len(latest):
            why = f"The agent went on regardless {len(ignored)} of the last {len(latest)} times that its trigger spoke"
            reason = (
                "The trigger is quiet for now. Approve to remove it and keep the lesson, reject to have it speak "
                f"again, or narrow it with `seasoned edit {memory.name}`."
            )
            with store.transaction():
                set_quiet(store, memory, True)
                why += f": “{one_line(ignored[-1].subject, 120)}”"
                ask_about_trigger(scope, memory, [], why, reason, "trigger-overridden")
