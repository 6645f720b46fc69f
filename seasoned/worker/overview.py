"""Where a project stands, as `seasoned status` and the dashboard show it.

It has to answer at once, so it uses raw SQL and imports neither the records nor the settings, which need pydantic.
"""

import hashlib
import time
from datetime import date, timedelta
from types import SimpleNamespace
from typing import Any

from seasoned.base.health import host_health
from seasoned.base.paths import home, is_paused
from seasoned.base.project import EVERYWHERE, Project
from seasoned.base.spool import spooled_files
from seasoned.base.switches import is_switched_off
from seasoned.cases.funnel import funnel
from seasoned.gate.pace import estimate_decision, is_resting
from seasoned.hosts.connection import connected_hosts
from seasoned.llm.budget import spent_today
from seasoned.store.database import Database
from seasoned.store.permissions import permissions
from seasoned.worker.crashes import recent_crash
from seasoned.worker.next_step import next_step

PROBLEMS_FACT = "learning_problems"
EVAL_FACT = "last_eval"
RECENT_DAYS = 30
# The memories that project ?1 sees, where ?2 is EVERYWHERE.
VISIBLE = (
    "FROM memories WHERE project = ?1 OR project = ?2 AND name NOT IN (SELECT name FROM memories WHERE project = ?1)"
)

Facts = dict[str, Any]


def overview(database: Database, project: Project) -> Facts:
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


def _learned(database: Database, project: str) -> Facts:
    latest = "SELECT id, summary, created FROM releases WHERE project = ? ORDER BY rowid DESC LIMIT 1"
    return {
        "kinds": dict(database.execute(f"SELECT kind, count(*) {VISIBLE} GROUP BY 1", project, EVERYWHERE)),
        "evidence": dict(database.execute(f"SELECT evidence, count(*) {VISIBLE} GROUP BY 1", project, EVERYWHERE)),
        "latest": next(iter(database.query(latest, project)), None),
    }


def _waiting(database: Database, project: str) -> Facts:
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


def _helps(database: Database, project: str) -> Facts:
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


def _cost(database: Database, project: str) -> Facts:
    recent = (
        "SELECT total(usd) AS usd, coalesce(sum(tokens), 0) AS tokens, coalesce(sum(runs), 0) AS runs "
        "FROM ledger WHERE day > ? AND project = ?"
    )
    since = (date.today() - timedelta(RECENT_DAYS)).isoformat()
    return {"today": spent_today(database)._asdict(), "recent": database.query(recent, since, project)[0]}
