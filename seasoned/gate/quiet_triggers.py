"""Quiets a trigger that the agent mostly overrides. It is probably too wide, and stays silent until a person looks."""

from seasoned.base.display import one_line
from seasoned.gate.inbox import ask_about_trigger
from seasoned.memory.releases import live_memories
from seasoned.memory.store.store import Scope
from seasoned.memory.store.triggers import firings_of, set_quiet

FEWEST_OVERRIDES, LATEST_FIRINGS = 4, 10


def quiet_ignored_triggers(scope: Scope) -> None:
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
