"""Refuses a call once if a trigger is due before it. The same call goes through when the agent sends it again."""

import os

from seasoned.base.events import REFUSAL, Event, new_event
from seasoned.base.paths import Project
from seasoned.base.text import fingerprint
from seasoned.hook.call import call_of
from seasoned.hook.state import open_database, refusals_in_turn
from seasoned.hook.turn_log import TurnLog, call_key
from seasoned.memory.recall.calls import Call
from seasoned.memory.recall.due import Checks, due_before, edits_named, may_run
from seasoned.memory.recall.trigger import TriggerFields
from seasoned.memory.recall.triggered import RecalledMemory, firing, stopping_memories

TYPE_CHECKING = False
if TYPE_CHECKING:
    from seasoned.hook.work import UnsharedWork

WAY_ON = "Follow the lesson. If it does not apply here, send the same call again and it will run."


def answer_call(event: Event, project: Project) -> tuple[str, Event | None]:
    """The reason for refusing the call, if any, and an event that records what the triggers did."""
    connection = open_database()
    memories = stopping_memories(connection, project.id) if connection else []
    if not memories:
        return "", None
    call, log = call_of(event, project), TurnLog(event["session"], project)
    work, due = _WorkOnDemand(event, log, project), dict[RecalledMemory, tuple[TriggerFields, str]]()
    for memory in memories:
        for trigger in memory.triggers:
            missing = due_before(trigger, call, work)
            if missing is not None and (not trigger.require or work.is_known()):
                earlier = due[memory][1] if memory in due else ""  # one refusal must name all that is missing
                due[memory] = trigger, missing if earlier in missing else f"{earlier} {missing}".strip()
    refusing, firings = _decide(due, call, event) if due else ([], [])
    if not refusing and call.line and os.path.exists(log.path):
        required = (each.require for memory in memories for each in memory.triggers if each.require)
        log.add("starts", event["time"], key=call_key(event), is_check=any(may_run(it, call.line) for it in required))
    if not firings:
        return "", None
    reason = "\n".join([REFUSAL, *(each.as_told(due[each][1]) for each in refusing), WAY_ON]) if refusing else ""
    shown = [each.name for each in refusing]
    return reason, new_event("trigger", host=event["host"], session=event["session"], firings=firings, shown=shown)


def _decide(
    due: dict[RecalledMemory, tuple[TriggerFields, str]], call: Call, event: Event
) -> tuple[list[RecalledMemory], list[dict[str, str]]]:
    """The memories that refuse the call, and their firings. All that one says to an agent in a turn is one firing."""
    marks = refusals_in_turn(event["session"])
    if event["id"] and not marks.add(f"call {event['id']}"):
        return [], []  # the host runs our hook twice
    refusing, firings = [], []
    for memory, (trigger, _) in due.items():
        spoke, (subject, content) = f"{event['agent']} {memory.name}", _identity(trigger, call)
        refused, insisted = fingerprint(spoke, subject, content), f"{spoke} insisted"
        if insisted in marks:
            continue
        marks.add(spoke)
        is_new = marks.add(refused)
        if refused not in marks:
            continue  # without its mark the call would be refused again and again
        key = fingerprint(event["session"], spoke, marks.added_at(spoke))
        if is_new:
            refusing.append(memory)
            firings.append(firing(key, memory.name, trigger.at))
        else:
            marks.add(insisted)
            firings.append(firing(key, memory.name, trigger.at, subject, "overrode"))
    return refusing, firings


def _identity(trigger: TriggerFields, call: Call) -> tuple[str, str]:
    """What makes two calls the same: the line, or the files and their change.

    An agent seldom writes a whole file twice alike, so there only the lines that break the rule count.
    """
    if trigger.at == "command":
        return call.line.strip(), ""
    edits = edits_named(trigger, call.edits())
    change = "".join(f"{each.old}\0{each.new}" for each in edits if each.old is not None)
    if trigger.adding:
        change += "".join(line for each in edits for line in each.new.splitlines() if trigger.adding in line)
    return "\n".join(sorted({each.path for each in edits})), "".join(change.split())


class _WorkOnDemand:
    """Only a guarded command needs the work so far, which is slow to load."""

    def __init__(self, event: Event, log: TurnLog, project: Project) -> None:
        self._event, self._log, self._project = event, log, project
        self._loaded: UnsharedWork | None = None

    def is_known(self) -> bool:
        """While nothing is recorded, a check that did run would look missing."""
        from seasoned.hook.recording import is_recorded

        return is_recorded(self._event, self._project)

    def changes(self) -> dict[str, float]:
        return self._work().changes()

    def checks(self, trigger: TriggerFields, since: float) -> Checks:
        return self._work().checks(trigger, since)

    def _work(self) -> "UnsharedWork":
        from seasoned.hook.work import UnsharedWork

        self._loaded = self._loaded or UnsharedWork(self._log, self._project)
        return self._loaded
