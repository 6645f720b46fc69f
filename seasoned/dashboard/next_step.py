"""Chooses the user's next step from a project's overview."""

from typing import Any, NamedTuple

from seasoned.memory.store.codes import BUDGET_UNITS, CandidateReason

ENOUGH_CASES = 5


class NextStep(NamedTuple):
    command: str  # empty if there is nothing to run
    why: str


CONNECT = NextStep("seasoned init", "it connects your coding agent")


def next_step(facts: dict[str, Any]) -> NextStep:
    """Choose one step: first what is broken, then what waits for the user, then what would let learning do more."""
    waiting, allowed, funnel = facts["waiting"], facts["allowed"], facts["funnel"]
    hosts, replays = facts["hosts"].items(), allowed["replay_agent"] != "off"  # few need replays, so none are urged
    failing = [host for host, health in hosts if (health["last_error_time"] or 0) > (health["last_capture"] or 0)]
    if allowed["problem"]:
        return NextStep("seasoned config edit", "nothing is learned until the settings are valid")
    if facts["paused"] or facts["switched_off"]:
        return NextStep("seasoned resume" if facts["paused"] else "seasoned resume --here", "nothing is being recorded")
    if facts["adoptable"] and facts["adoptable"][0]["same_history"] and not facts["learned"]["kinds"]:
        return NextStep(facts["adoptable"][0]["command"], "it shares that project's memory with this checkout")
    if failing:
        return NextStep("seasoned doctor", f"the last hook from {failing[0]} failed")
    if waiting["review"]:
        return NextStep("seasoned review", "keep or reject each lesson with one key")
    if facts["crash"] and (waiting["jobs"] or waiting["events"]):
        return NextStep("seasoned learn", "it retries the work on which the worker crashed")
    if not hosts and not facts["connected"] and (facts["learned"]["kinds"] or not funnel["episodes"]):
        return CONNECT
    if allowed["replay_problem"]:
        return NextStep("seasoned config edit", "no replay can run until its agent is set up")
    if facts["problems"] or any(each["cause"] for each in waiting["jobs"]):
        return NextStep("seasoned learn", "it retries the work that waits, once the cause above is removed")
    if waiting["jobs"] or (waiting["events"] and not funnel["episodes"]):
        return NextStep("seasoned learn", "it studies the recorded work now")
    if waiting["gate_reason"]:
        return _for_the_gate(waiting["gate_reason_code"])
    if not funnel["episodes"] and not facts["scanned"]:
        return NextStep("seasoned scan", "it finds lessons in past conversations; or just give the agent a task")
    if not allowed["model"]:
        return NextStep(
            "seasoned config set model.name MODEL",
            "a model then learns in the background. Use a litellm name, host:claude-code or host:codex",
        )
    if not allowed["budget"]["tokens"]:
        return NextStep("seasoned config set budget.tokens N", "the budget allows no reading")
    if replays and funnel["cases"] < ENOUGH_CASES:
        return NextStep("seasoned cases from-git", "it makes cases to replay from your git history")
    if replays and (not allowed["budget"]["runs"] or facts["decision"]["days"] is None):
        unit = min(("runs", "tokens", "usd"), key=allowed["budget"].get)
        return NextStep(f"seasoned config set budget.{unit} N", "the budget is too small to replay a lesson")
    if not facts["connected"]:
        return CONNECT
    if replays and funnel["held_out"] and facts["learned"]["kinds"] and not facts["helps"]["eval"]:
        return NextStep("seasoned eval", "it measures today's memory on the held-out cases")
    return NextStep("", "Nothing: keep working, and Seasoned learns in the background.")


def _for_the_gate(code: CandidateReason) -> NextStep:
    if code == "too-few-cases":
        return NextStep("seasoned cases add", "a lesson needs a similar task to be tested on (see `seasoned review`)")
    if code == "too-costly":
        return NextStep("seasoned review", "proving a lesson would take over a week's budget; this shows its price")
    if unit := BUDGET_UNITS.get(code):
        return NextStep(f"seasoned config set budget.{unit} N", "today's budget is used up; or wait until tomorrow")
    return NextStep("seasoned review", "replays could not decide on a lesson, but you can")
