"""The one thing that is most worth a person's next minute."""

from typing import Any, NamedTuple

ENOUGH_CASES = 5


class NextStep(NamedTuple):
    command: str  # empty if there is nothing to run
    why: str


def next_step(facts: dict[str, Any]) -> NextStep:
    """First what is broken, then what waits for the person, then what would let learning go further."""
    waiting, allowed, funnel = facts["waiting"], facts["allowed"], facts["funnel"]
    hosts = facts["hosts"].items()
    failing = [host for host, health in hosts if (health["last_error_time"] or 0) > (health["last_capture"] or 0)]
    if allowed["problem"]:
        return NextStep("seasoned config edit", "nothing is learned until the settings are valid")
    if facts["paused"] or facts["switched_off"]:
        return NextStep("seasoned resume" + " --here" * (not facts["paused"]), "nothing is being recorded")
    if failing:
        return NextStep("seasoned doctor", f"the last hook from {failing[0]} failed")
    if waiting["review"]:
        return NextStep("seasoned review", "one key decides each")
    if facts["crash"] and (waiting["jobs"] or waiting["events"]):
        return NextStep("seasoned learn", "it retries the work on which the worker crashed")
    if not hosts and not funnel["episodes"] and not _any_host_is_connected():
        return NextStep("seasoned init", "it connects your coding agent")
    if facts["problems"] or any(each["cause"] for each in waiting["jobs"]):
        return NextStep("seasoned learn", "it retries the work that waits, once the cause above is removed")
    if waiting["jobs"] or (waiting["events"] and not funnel["episodes"]):
        return NextStep("seasoned learn", "it studies the recorded work now")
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
    latest, measured = facts["learned"]["latest"], facts["helps"]["eval"]
    if funnel["held_out"] and latest and (not measured or measured["time"] < latest["created"]):
        return NextStep("seasoned eval", "it measures today's memory on the held-out cases")
    return NextStep("", "Nothing: keep working, and Seasoned learns in the background.")


def _any_host_is_connected() -> bool:
    from seasoned.hosts.connection import is_connected  # slow to import, and needed only before the first capture
    from seasoned.hosts.registry import HOST_NAMES, load_host

    return any(is_connected(load_host(name)) for name in HOST_NAMES)
