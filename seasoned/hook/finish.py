"""Decides what is said as the agent stops: the triggers that are due, and a check that still fails."""

from seasoned.base.events import Event, Json
from seasoned.base.injected import SENT_BACK
from seasoned.base.paths import CONFIG, Project, in_home
from seasoned.base.text import fingerprint, shorten
from seasoned.hook.replies import HookReply
from seasoned.hook.state import open_database
from seasoned.hook.turn_log import EARLIER, TurnLog, is_a_question
from seasoned.hook.work import TurnWork
from seasoned.memory.recall.calls import ShellRun
from seasoned.memory.recall.due import due_at_finish, verdicts_in
from seasoned.memory.recall.trigger import TriggerFields
from seasoned.memory.recall.triggered import firing, stopping_memories

LONGEST_COMMAND = 200


def answer_finish(event: Event, project: Project) -> HookReply:
    """Also adds to the event what the triggers did. A turn is prolonged at most once."""
    log, connection = TurnLog(event["session"], project), open_database()
    turn = TurnWork(log, log.entries(), project, event["snapshot"])
    memories = stopping_memories(connection, project.id) if connection else []
    required = [each for memory in memories for each in memory.triggers if each.require]
    if _waits_for_background_work(event, turn, required):
        return HookReply()
    failing, earlier = _failing_checks(turn), [entry for entry in turn.entries if entry["is"] == "sent back"]
    notice = "\n".join(f"Seasoned: `{line}` failed after the last edit, and has not passed since." for line in failing)
    if not earlier and _asks_the_user(event, turn):
        return HookReply(notice=notice)  # the turn stays open, so its work is checked at the real finish
    unmet = {each: [due_at_finish(trigger, turn) for trigger in each.triggers] for each in memories}
    due = {memory: " ".join(filter(None, missing)) for memory, missing in unmet.items() if any(missing)}
    points = [memory.as_told(missing) for memory, missing in due.items()]
    if failing and _sends_back_on_failure():
        points += [
            f"- `{line}` failed after your last edit. Fix it, or tell the user that it fails." for line in failing
        ]
    if points and not earlier and not event.get("prolonged"):
        keys = {memory.name: fingerprint(event["session"], memory.name, event["time"]) for memory in due}
        log.add("sent back", event["time"], keys=keys)  # if this cannot be written, the agent is not sent back
        event["firings"] = [firing(keys[each.name], each.name, "finish", missing) for each, missing in due.items()]
        event["shown"] = list(keys)
        return HookReply(send_back="\n".join([SENT_BACK[0], *points, SENT_BACK[1]]))
    keys, still_due = earlier[0]["keys"] if earlier else {}, {memory.name for memory in due}
    event["firings"] = [
        firing(key, name, "finish", outcome="overrode" if name in still_due else "complied")
        for name, key in keys.items()
    ]
    if turn.entries:
        log.add(EARLIER, event["time"], **turn.summed_up(required))
        if earlier:
            log.add("sent back", event["time"], keys={})
        log.keep_only(EARLIER, "sent back")
        log.add("ended", event["time"])
    return HookReply(notice=notice)


def _since_the_prompt(turn: TurnWork) -> list[Json]:
    latest = max((entry["time"] for entry in turn.entries if entry["is"] == "prompt"), default=0)
    return [entry for entry in turn.entries if entry["time"] >= latest]


def _waits_for_background_work(event: Event, turn: TurnWork, required: list[TriggerFields]) -> bool:
    """Whether a subagent or a check still runs. A server or a watcher never ends, so it does not count."""
    if (tasks := event.get("arguments", {}).get("background_tasks")) is not None:
        running = [task for task in tasks if task.get("status", "running") in ("running", "pending")]
        return any(_is_awaited(task, required) for task in running)
    entries = _since_the_prompt(turn)
    agents = {entry["agent"]: entry["is"] for entry in entries if entry["is"].startswith("subagent")}
    checks = (entry for entry in entries if entry["is"] == "starts" and entry["is_check"])
    return "subagent started" in agents.values() or (
        event["host"] == "codex" and any(entry["key"] in turn.unfinished for entry in checks)
    )


def _is_awaited(task: dict[str, Json], required: list[TriggerFields]) -> bool:
    if not (line := str(task.get("command", ""))):
        return task.get("type") not in ("shell", "monitor")
    from seasoned.base.shell.check_kinds import is_check

    return "watch" not in line and (
        is_check(line) or any(verdicts_in(each, ShellRun(line, 0, "")) for each in required)
    )


def _asks_the_user(event: Event, turn: TurnWork) -> bool:
    entries = [entry for entry in _since_the_prompt(turn) if entry["is"] in ("said", "call", "shell", "edit")]
    last_of_each = {entry["is"] == "said": entry for entry in entries}.values()
    return is_a_question(event["input"]) or any(entry.get("asks") for entry in last_of_each)


def _failing_checks(turn: TurnWork) -> list[str]:
    """The lines of checks that failed after the last edit, with no pass of their kind since."""
    prompted = min((entry["time"] for entry in _since_the_prompt(turn)), default=0)
    if not (runs := [each for each in turn.runs if each.time >= prompted]):
        return []
    from seasoned.memory.recall.check_runs import still_failing

    if not still_failing([each.run for each in runs]):
        return []
    edits = [*turn.changes().values(), *turn.shown_edits().values(), *turn.earlier.get("changes", {}).values()]
    since = [each.run for each in runs if edits and each.time >= max(edits)]
    return [shorten(line, LONGEST_COMMAND) for line in still_failing(since)]


def _sends_back_on_failure() -> bool:
    import tomllib

    try:
        with open(in_home(CONFIG), encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())["finish"]["send_back"] is True
    except (OSError, ValueError, KeyError, TypeError):
        return False  # `seasoned doctor` reports a file that cannot be read
