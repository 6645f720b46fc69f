"""Where a project stands, and what is most worth a person's next minute, for `seasoned status` and the dashboard."""

import hashlib
import re
import time
from datetime import date, timedelta
from types import SimpleNamespace
from typing import Any, NamedTuple

from seasoned.base.capture_enabled import is_switched_off
from seasoned.base.paths import EVERYWHERE, Project, home, is_paused
from seasoned.base.spool import host_health, spooled_files
from seasoned.cases.funnel import funnel
from seasoned.gate.pace import TOO_FEW_CASES, estimate_decision, is_resting
from seasoned.hosts.connection import connected_hosts
from seasoned.llm.budget import NO_ROOM, spent_today
from seasoned.store.database import Database
from seasoned.store.permissions import permissions
from seasoned.worker.crashes import recent_crash

ENOUGH_CASES = 5

PROBLEMS_FACT = "learning_problems"
EVAL_FACT = "last_eval"
RECENT_DAYS = 30
# The memories that project ?1 sees, where ?2 is EVERYWHERE.
VISIBLE = (
    "FROM memories WHERE project = ?1 OR project = ?2 AND name NOT IN (SELECT name FROM memories WHERE project = ?1)"
)

Overview = dict[str, Any]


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


def overview(database: Database, project: Project) -> Overview:
    allowed = permissions()
    budget: Any = SimpleNamespace(**allowed["budget"])
    facts = {
        "project": {"id": project.id, "root": project.root},
        "paused": is_paused(),
        "switched_off": is_switched_off(project),
        "learned": _learned(database, project.id),
        "waiting": _waiting(database, project.id),
        "helps": _helps(database, project.id),
        "cost": _cost(database, project.id),
        "allowed": allowed,
        "decision": estimate_decision(database, project.id, budget)._asdict(),
        "funnel": funnel(database, project.id),
        "hosts": host_health(),
        "connected": connected_hosts(),
        "problems": database.fact(project.id, PROBLEMS_FACT) or [],
        "resting": is_resting(database, project.id),
        "notices": database.fact(project.id, "notices") or [],
        "crash": recent_crash(),
    }
    return facts | {"next": next_step(facts)._asdict()}


def memory_digest(database: Database, project: str) -> str:
    """It changes when what the project's memories say does."""
    said = database.execute(
        f'SELECT name, kind, description, body, "trigger" {VISIBLE} ORDER BY 1', project, EVERYWHERE
    )
    return hashlib.sha256(repr(said.fetchall()).encode()).hexdigest()[:16]


def _learned(database: Database, project: str) -> Overview:
    latest = "SELECT id, summary, created FROM releases WHERE project = ? ORDER BY rowid DESC LIMIT 1"
    return {
        "kinds": dict(database.execute(f"SELECT kind, count(*) {VISIBLE} GROUP BY 1", project, EVERYWHERE)),
        "evidence": dict(database.execute(f"SELECT evidence, count(*) {VISIBLE} GROUP BY 1", project, EVERYWHERE)),
        "latest": next(iter(database.query(latest, project)), None),
    }


def _waiting(database: Database, project: str) -> Overview:
    states = dict(database.execute("SELECT state, count(*) FROM candidates WHERE project = ? GROUP BY 1", project))
    jobs = "SELECT cause, count(*) AS jobs FROM jobs WHERE project = ? GROUP BY cause ORDER BY cause = '', 2 DESC"
    held = "SELECT reason FROM candidates WHERE project = ? AND state = 'waiting' ORDER BY rowid DESC"
    return {
        "review": states.get("review", 0) + states.get("quarantined", 0),
        "quarantined": states.get("quarantined", 0),
        "gate": states.get("new", 0) + states.get("waiting", 0),
        "gate_reason": database.value(held, project),
        "jobs": database.query(jobs, project),  # an empty cause: the worker has not come to them yet
        "events": len(spooled_files(home())),  # of all projects
    }


def _helps(database: Database, project: str) -> Overview:
    """Replays are proof. What is seen in live work is not, since the tasks differ from month to month."""
    proven = (
        "SELECT count(*) AS memories, coalesce(sum(json_array_length(fixed)), 0) AS cases_fixed FROM decisions "
        "WHERE outcome = 'release' AND trials_with != '[]' AND candidate IN (SELECT candidate FROM releases "
        'WHERE project = ?1 AND id IN (SELECT "release" FROM memories WHERE project = ?1))'
    )
    live = (
        "SELECT count(*) AS verified, count(*) FILTER (WHERE verdict = 'passed') AS passed FROM episodes "
        "WHERE project = ? AND created > ? AND created <= ? AND verdict != 'unknown'"
    )
    now, span = time.time(), RECENT_DAYS * 86400
    measured = database.fact(project, EVAL_FACT)
    outdated = bool(measured) and measured.get("memory") != memory_digest(database, project)
    return {
        "eval": None if outdated else measured,
        "eval_outdated": outdated,
        "proven": database.query(proven, project)[0],
        "recent": database.query(live, project, now - span, now)[0],
        "earlier": database.query(live, project, now - 2 * span, now - span)[0],
    }


def _cost(database: Database, project: str) -> Overview:
    recent = (
        "SELECT total(usd) AS usd, coalesce(sum(tokens), 0) AS tokens, coalesce(sum(runs), 0) AS runs "
        "FROM ledger WHERE day > ? AND project = ?"
    )
    since = (date.today() - timedelta(RECENT_DAYS)).isoformat()
    return {"today": spent_today(database)._asdict(), "recent": database.query(recent, since, project)[0]}
