"""The one thing that is most worth a person's next minute."""

import re
from typing import Any, NamedTuple

from seasoned.gate.pace import TOO_FEW_CASES
from seasoned.llm.budget import NO_ROOM

ENOUGH_CASES = 5


class NextStep(NamedTuple):
    command: str  # empty if there is nothing to run
    why: str


CONNECT = NextStep("seasoned init", "it connects your coding agent")


def next_step(facts: dict[str, Any]) -> NextStep:
    """First what is broken, then what waits for the person, then what would let learning go further."""
    waiting, allowed, funnel = facts["waiting"], facts["allowed"], facts["funnel"]
    hosts = facts["hosts"].items()
    failing = [host for host, health in hosts if (health["last_error_time"] or 0) > (health["last_capture"] or 0)]
    if allowed["problem"]:
        return NextStep("seasoned config edit", "nothing is learned until the settings are valid")
    if facts["paused"] or facts["switched_off"]:
        return NextStep("seasoned resume" if facts["paused"] else "seasoned resume --here", "nothing is being recorded")
    if failing:
        return NextStep("seasoned doctor", f"the last hook from {failing[0]} failed")
    if waiting["review"]:
        return NextStep("seasoned review", "one key decides each")
    if facts["crash"] and (waiting["jobs"] or waiting["events"]):
        return NextStep("seasoned learn", "it retries the work on which the worker crashed")
    if not hosts and not funnel["episodes"] and not facts["connected"]:
        return CONNECT
    if allowed["replay_problem"]:
        return NextStep("seasoned config edit", "no replay can run until its agent is set up")
    if facts["problems"] or any(each["cause"] for each in waiting["jobs"]):
        return NextStep("seasoned learn", "it retries the work that waits, once the cause above is removed")
    if waiting["jobs"] or (waiting["events"] and not funnel["episodes"]):
        return NextStep("seasoned learn", "it studies the recorded work now")
    if waiting["gate_reason"]:
        return _for_the_gate(waiting["gate_reason"])
    if not funnel["episodes"]:
        return NextStep("seasoned import", "it reads your agent's earlier work; or just give the agent a task")
    if allowed["missing"] == "model":
        return NextStep("seasoned config set model.name MODEL", "a litellm name, host:claude-code or host:codex")
    if funnel["cases"] < ENOUGH_CASES:
        return NextStep("seasoned cases from-git", "proof needs cases, and your git history has some")
    if allowed["missing"] == "replays":
        return NextStep("seasoned config set replay.agent AGENT", "claude-code, codex or builtin; it shows the cost")
    if allowed["missing"] or facts["decision"]["days"] is None:
        unit = min(("runs", "tokens", "usd"), key=allowed["budget"].get)
        return NextStep(f"seasoned config set budget.{unit} N", "the budget allows no decision")
    if not facts["connected"]:
        return CONNECT
    if funnel["held_out"] and facts["learned"]["kinds"] and not facts["helps"]["eval"]:
        return NextStep("seasoned eval", "it measures today's memory on the held-out cases")
    return NextStep("", "Nothing: keep working, and Seasoned learns in the background.")


def _for_the_gate(reason: str) -> NextStep:
    if reason == TOO_FEW_CASES:
        return NextStep("seasoned cases add", "a candidate waits for a case of its kind; `seasoned review` shows which")
    if reason.startswith(NO_ROOM) and (key := re.search(r"budget\.\w+", reason)):
        return NextStep(f"seasoned config set {key[0]} N", "the gate ran out of budget; or let it go on the next day")
    return NextStep("seasoned review", "the gate has not settled a candidate, and you can")
