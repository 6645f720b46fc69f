"""One run of the hook: reads a payload, replies, and records the event, each against a deadline.

A host waits for this before every call, so each stage imports only what it needs.
"""

import _thread
import json
import os
import time
from collections.abc import Callable

from seasoned.base.errors import SeasonedError
from seasoned.base.events import Event, Json, place
from seasoned.base.paths import CONFIG, OWN_RUN_VARIABLE
from seasoned.base.spool import note_error
from seasoned.hook.payloads import EVENTS, read_payload, sender
from seasoned.hook.placement import Placement
from seasoned.hook.replies import HookReply, encoded, send

PAYLOAD_BYTES = 32 * 2**20
# Seconds from our start by which each stage must be over. One that hangs is left behind, and the next still runs.
READ_BY, REPLY_BY, SNAPSHOT_BY, RECORD_BY, EXIT_BY = 1.0, 1.2, 1.35, 1.55, 1.65
ANSWER_SECONDS = 7  # the user's answer to our own question is waited for, and the deadlines above start after it


def is_answered_elsewhere(registered_as: str, event: Event) -> bool:
    """Cursor runs Claude Code's hooks beside its own. If we are in both, only its own replies."""
    if event["host"] != "cursor" or registered_as == "cursor":
        return False
    try:
        with open(os.path.expanduser("~/.cursor/hooks.json"), "rb") as hooks:
            return b"seasoned" in hooks.read()
    except OSError:
        return False


class Stages:
    """Runs each stage in a thread of its own against a deadline, and collects the faults."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        self.faults: list[str] = []
        self.sender = ""  # the host, which may be another than the one that we are registered for

    def run(self, doing: str, deadline: float, action: Callable[[], Json]) -> Json:
        """The action's result, or None if it failed or is late."""
        results, done = [], _thread.allocate_lock()

        def attempt() -> None:
            try:
                results.append(action())
            except Exception as error:
                cause = error if isinstance(error, SeasonedError) else f"{type(error).__name__}: {error}"
                self.faults.append(f"{doing}: {cause}")
            finally:
                done.release()

        done.acquire()
        _thread.start_new_thread(attempt, ())
        if not done.acquire(timeout=max(0.05, self.began + deadline - time.monotonic())):
            self.faults.append(f"{doing}: not finished after {deadline} s")
        return results[0] if results else None


def run_hook(arguments: list[str]) -> None:
    stages = Stages()
    host, folder = _arguments(arguments)
    if host in ("-h", "--help"):
        print(f"Usage: seasoned-hook [--project FOLDER] {'|'.join(EVENTS)} < PAYLOAD", flush=True)
        return
    try:
        _handle(host, folder, stages)
    finally:
        if "cursor" in (host, stages.sender):
            send(b"{}")  # Cursor blocks a call if the reply is not JSON
    if stages.faults:
        cause = "; ".join(stages.faults)
        stages.run("Noting the fault", EXIT_BY, lambda: note_error(host if host in EVENTS else "unknown", cause))


def _handle(host: str, folder: str | None, stages: Stages) -> None:
    arrived = stages.run("Reading the payload", READ_BY, lambda: _read(host, folder, stages))
    if not arrived:
        return
    event, placement = arrived
    project, answers = placement.project, not is_answered_elsewhere(host, event)
    if event["moment"] == "before":
        if answers and (spoken := stages.run("Reading the triggers", REPLY_BY, lambda: _refuse(event, placement))):
            stages.run("Recording the trigger", RECORD_BY, lambda: _record_trigger(spoken, event, placement))
        return
    from seasoned.hook.recording import hold, is_recorded, record, snapshot_for

    if event["kind"] == "prompt" or event["moment"] == "end":
        stages.run("Arming the triggers", REPLY_BY, lambda: _arm_triggers(event))
    answered = _take_answer(event, stages) if answers and event["kind"] == "prompt" else None
    if answers and event["moment"] != "turn_end":
        stages.run("Reading memory from the database", REPLY_BY, lambda: _give_context(event, placement, answered))
    if placement.others and placement.must_hold(event):
        stages.run("Holding the event", RECORD_BY, lambda: hold(event, placement))
    elif stages.run("Reading the settings", SNAPSHOT_BY, lambda: is_recorded(event, project)):
        event["snapshot"] = stages.run("Taking a snapshot", SNAPSHOT_BY, lambda: snapshot_for(event, project))
        if answers and event["moment"] == "turn_end" and event["answerable"]:
            stages.run("Reading the triggers", SNAPSHOT_BY, lambda: _finish(event, placement))
        stages.run("Recording the event", RECORD_BY, lambda: record(event, placement))
    elif answers and event["moment"] == "turn_end" and event["answerable"]:
        stages.run("Asking about rules", REPLY_BY, lambda: _ask_while_paused(event, placement))


def _arguments(arguments: list[str]) -> tuple[str, str | None]:
    """The host, and the folder given with --project."""
    words = [word for argument in arguments for word in argument.replace("--project=", "--project\0", 1).split("\0")]
    folder = None
    if "--project" in words[:-1]:
        folder = words.pop(words.index("--project") + 1)
        words.remove("--project")
    return (words[0] if words else ""), folder


def _read(host: str, folder: str | None, stages: Stages) -> tuple[Event, Placement] | None:
    payload = _payload()
    stages.sender = sender(host, payload)
    event = None if os.environ.get(OWN_RUN_VARIABLE) else read_payload(host, payload)
    if not event:
        return None
    placement = Placement(event, folder)
    place(event, placement.project.root)
    return event, placement


def _payload() -> Json:
    """Stops at the end of the JSON, since a host may leave the pipe open."""
    data = bytearray()
    while chunk := os.read(0, 2**20):
        if len(data) <= PAYLOAD_BYTES:  # past the limit we only drain, so that the host's write does not fail
            data += chunk
            if len(chunk) < 2**16 and chunk.rstrip().endswith(b"}") and (payload := _parsed(data)) is not None:
                return payload
    if len(data) > PAYLOAD_BYTES:
        raise SeasonedError(f"It is over the limit of {PAYLOAD_BYTES // 2**20} MB, so this one event was left out.")
    if (payload := _parsed(data)) is None:
        raise SeasonedError(
            f"It is {'not JSON' if data.strip() else 'empty'}. `seasoned init` repairs the hook's entry."
        )
    return payload


def _parsed(data: bytearray) -> Json:
    try:
        return json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
    except ValueError:
        return None


def _arm_triggers(event: Event) -> None:
    from seasoned.hook.state import refusals_in_turn

    refusals_in_turn(event["session"]).clear()


def _take_answer(event: Event, stages: Stages) -> HookReply | None:
    from seasoned.hook.remembering import take_reply

    reply: HookReply | None = stages.run("Taking the user's answer", ANSWER_SECONDS, lambda: take_reply(event))
    if reply:
        stages.began = time.monotonic()
    return reply


def _give_context(event: Event, placement: Placement, answered: HookReply | None) -> None:
    from seasoned.hook.context import news_for_the_user, respond

    reply = answered or HookReply(notice=news_for_the_user(event, placement.project))
    delivery = respond(event, placement.project, placement.others)
    if event["kind"] == "prompt" and not answered:
        from seasoned.hook.remembering import nudge

        reply = HookReply(nudge(event, placement.project))
    elif event["kind"] == "memory" and not event["agent"]:  # so that no other conversation asks in its place
        from seasoned.memory.recall.questions import claim

        claim(placement.project, event["session"])
    context = "\n".join(filter(None, [delivery.text, reply.context])) if event["answerable"] else ""
    send(encoded(reply._replace(context=context), event))
    event["shown"] = delivery.names if delivery.text else []


def _refuse(event: Event, placement: Placement) -> Event | None:
    from seasoned.hook.before_call import answer_call

    reason, spoken = answer_call(event, placement.project)
    reply, given = HookReply(refusal=reason), str(event["input"]).lower()
    if not reason and ("seasoned" in given or CONFIG in given):
        from seasoned.hook.consent import consent_question

        reply = HookReply(question=consent_question(event, placement.project.root))
    send(encoded(reply, event))
    return spoken


def _record_trigger(spoken: Event, call: Event, placement: Placement) -> None:
    from seasoned.hook.recording import is_recorded, record_trigger

    if is_recorded(call, placement.project):
        record_trigger(spoken, placement.project)


def _ask_while_paused(event: Event, placement: Placement) -> None:
    from seasoned.base.capture_enabled import is_only_paused
    from seasoned.hook.remembering import ask_at_stop

    if is_only_paused(placement.project):
        send(encoded(HookReply(notice=ask_at_stop(event, placement.project, may_suggest=False)), event))


def _finish(event: Event, placement: Placement) -> None:
    from seasoned.hook.finish import answer_finish
    from seasoned.hook.remembering import ask_at_stop

    reply = answer_finish(event, placement.project)
    if not reply.send_back:
        _arm_triggers(event)  # the next turn may begin without a prompt of the user's
        reply = reply._replace(notice="\n".join(filter(None, [reply.notice, ask_at_stop(event, placement.project)])))
    send(encoded(reply, event))
