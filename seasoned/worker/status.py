"""Gathers a project's state and chooses the user's next step, for `seasoned status` and the dashboard."""

import re
import time
from datetime import date, timedelta
from types import SimpleNamespace
from typing import Any, NamedTuple

from seasoned.base.capture_enabled import is_switched_off
from seasoned.base.display import ago, count
from seasoned.base.paths import EVERYWHERE, Project, home, is_paused
from seasoned.base.spool import host_health, spooled_files
from seasoned.gate.pace import estimate_decision, is_resting
from seasoned.hosts.setup.connection import connected_hosts
from seasoned.llm.budget import spent_today, today
from seasoned.memory.effects import Observations
from seasoned.memory.helping import RECENT_DAYS, answer, repeats_over_time
from seasoned.memory.store import overview as counts
from seasoned.memory.store.cases import funnel
from seasoned.memory.store.codes import BUDGET_UNITS, CandidateReason
from seasoned.memory.store.database import STARTED_AFRESH_FACT, Database
from seasoned.memory.store.ledger import spent_after
from seasoned.memory.store.projects import related_projects
from seasoned.memory.store.reports import pass_counts, rolled_back_by
from seasoned.worker.crashes import recent_crash
from seasoned.worker.permissions import permissions

ENOUGH_CASES = 5

PROBLEMS_FACT = "learning_problems"
EVAL_FACT = "last_eval"
LOSS_SHOWN_DAYS = 7

Overview = dict[str, Any]


class NextStep(NamedTuple):
    command: str  # empty if there is nothing to run
    why: str


CONNECT = NextStep("seasoned init", "it connects your coding agent")


def next_step(facts: dict[str, Any]) -> NextStep:
    """Choose one step: first what is broken, then what waits for the user, then what would let learning do more."""
    waiting, allowed, funnel = facts["waiting"], facts["allowed"], facts["funnel"]
    hosts = facts["hosts"].items()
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
    if not funnel["episodes"]:
        return NextStep("seasoned import", "it reads your agent's earlier work; or just give the agent a task")
    if allowed["missing"] == "model":
        return NextStep(
            "seasoned config set model.name MODEL",
            "a model writes skills. Use a litellm name, host:claude-code or host:codex",
        )
    if funnel["cases"] < ENOUGH_CASES:
        return NextStep("seasoned cases from-git", "it makes test cases from your git history")
    if allowed["missing"] == "replays":
        return NextStep(
            "seasoned config set replay.agent AGENT",
            "replays test lessons. Use claude-code, codex or builtin; it shows the cost",
        )
    if allowed["missing"] or facts["decision"]["days"] is None:
        unit = min(("runs", "tokens", "usd"), key=allowed["budget"].get)
        return NextStep(f"seasoned config set budget.{unit} N", "the budget is too small to test a lesson")
    if not facts["connected"]:
        return CONNECT
    if funnel["held_out"] and facts["learned"]["kinds"] and not facts["helps"]["eval"]:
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


def overview(database: Database, project: Project) -> Overview:
    allowed = permissions()
    budget: Any = SimpleNamespace(**allowed["budget"])
    observed, connected, cost = Observations(database, project.id), connected_hosts(), _cost(database, project.id)
    helps = _helps(database, project.id)
    helps |= {"answer": answer(observed, bool(connected), helps, cost["recent"]), "plot": repeats_over_time(observed)}
    facts = {
        "project": {"id": project.id, "root": project.root},
        "paused": is_paused(),
        "switched_off": is_switched_off(project),
        "learned": _learned(database, project.id),
        "waiting": _waiting(database, project.id),
        "working": [each.effect for each in observed.lessons],
        "helps": helps,
        "cost": cost,
        "allowed": allowed,
        "decision": estimate_decision(database, project.id, budget)._asdict(),
        "funnel": funnel(database, project.id),
        "hosts": host_health(),
        "connected": connected,
        "adoptable": adoptable(database, project),
        "started_afresh": lost_database(database),
        "problems": database.fact(project.id, PROBLEMS_FACT) or [],
        "resting": is_resting(database, project.id),
        "notices": _notices(database, project.id),
        "crash": recent_crash(),
    }
    return facts | {"next": next_step(facts)._asdict()}


def adoptable(database: Database, project: Project) -> list[Overview]:
    """The projects whose memory this checkout is offered, each with the `command` and a `text` for people."""
    offers = []
    for other in related_projects(database, project):
        command = f"seasoned adopt {other.id}"
        memories = "1 memory" if other.memories == 1 else f"{other.memories:,} memories"
        held = f"{memories}, {count(other.cases, 'case')} and {count(other.episodes, 'episode')}"
        if other.same_history:
            text = f"Seasoned knows this repository from {other.root}, with {held}. `{command}` uses them here too."
        else:
            text = f"The project in {other.root} is gone, and had {held}. If this is that project, run `{command}`."
        offers.append(other._asdict() | {"command": command, "text": text})
    return offers


def lost_database(database: Database) -> str | None:
    """A message, for a week after a missing database was replaced by a new one."""
    moment = database.fact(EVERYWHERE, STARTED_AFRESH_FACT)
    if not moment or time.time() - moment > LOSS_SHOWN_DAYS * 86400:
        return None
    return f"The database was missing, so a new one was started {ago(moment)}. `seasoned restore FILE` loads a backup."


def _notices(database: Database, project: str) -> list[str]:
    """What Seasoned did by itself, without what the user has since undone."""
    return [
        line
        for line in database.fact(project, "notices") or []
        if not any(rolled_back_by(database, id) for id in re.findall(r"`seasoned rollback (\w+)`$", line))
    ]


def _learned(database: Database, project: str) -> Overview:
    return {
        "kinds": counts.count_memories(database, project, by="kind"),
        "evidence": counts.count_memories(database, project, by="evidence"),
        "latest": counts.latest_release(database, project),
    }


def _waiting(database: Database, project: str) -> Overview:
    states = counts.count_candidates(database, project)
    reason, reason_code = counts.latest_waiting_reason(database, project)
    return {
        "review": states.get("review", 0) + states.get("quarantined", 0),
        "quarantined": states.get("quarantined", 0),
        "gate": states.get("new", 0) + states.get("waiting", 0),
        "gate_reason": reason,
        "gate_reason_code": reason_code,
        "jobs": counts.count_jobs(database, project),
        "events": len(spooled_files(home())),  # of all projects
    }


def _helps(database: Database, project: str) -> Overview:
    """Whether memory helps. Only replays prove that: live pass rates also change with each month's tasks."""
    now, span = time.time(), RECENT_DAYS * 86400
    measured = database.fact(project, EVAL_FACT)
    outdated = bool(measured) and measured.get("memory") != counts.memory_digest(database, project)
    return {
        "eval": None if outdated else measured,
        "eval_outdated": outdated,
        "proven": counts.proven_by_replays(database, project),
        "recent": pass_counts(database, project, now - span, now),
        "earlier": pass_counts(database, project, now - 2 * span, now - span),
    }


def _cost(database: Database, project: str) -> Overview:
    since = (date.today() - timedelta(RECENT_DAYS)).isoformat()
    spent, reserved = (spent_today(database, settled)._asdict() for settled in (True, False))
    return {"today": spent, "reserved": reserved, "recent": spent_after(database, project, since, today())}
