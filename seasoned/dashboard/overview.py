"""Gathers a project's state, which the Overview page shows and `seasoned status` prints. It must be light to import."""

import json
import re
import time
from datetime import date, timedelta
from types import SimpleNamespace
from typing import Any

from seasoned.base.capture_enabled import is_switched_off
from seasoned.base.display import ago, count
from seasoned.base.durations import DAY
from seasoned.base.paths import EVERYWHERE, Project, home, is_paused
from seasoned.base.spool import host_health, spooled_files
from seasoned.dashboard.helping import RECENT_DAYS, answer, repeats_over_time
from seasoned.dashboard.next_step import next_step
from seasoned.dashboard.permissions import permissions
from seasoned.gate.pace import estimate_decision, is_resting
from seasoned.hosts.setup.connection import connected_hosts
from seasoned.llm.budget import spent_today, today
from seasoned.memory.effects import Observations
from seasoned.memory.store import overview as counts
from seasoned.memory.store.cases import funnel
from seasoned.memory.store.database import STARTED_AFRESH_FACT, Database
from seasoned.memory.store.ledger import spent_after
from seasoned.memory.store.projects import related_projects
from seasoned.memory.store.reading import read_spans
from seasoned.memory.store.reports import rolled_back_by
from seasoned.memory.summaries import title_in_words
from seasoned.worker.crashes import recent_crash

LOSS_SHOWN_DAYS = 7

Overview = dict[str, Any]


def overview(database: Database, project: Project) -> Overview:
    allowed = permissions()
    budget: Any = SimpleNamespace(**allowed["budget"])
    observed, connected, cost = Observations(database, project.id), connected_hosts(), _cost(database, project.id)
    helps = counts.measured(database, project.id)
    helps |= {"answer": answer(observed, bool(connected), helps, cost["recent"]), "plot": repeats_over_time(observed)}
    waiting = counts.waiting(database, project.id)
    waiting["events"] = len(spooled_files(home()))  # of all projects
    learned, problems = counts.learned(database, project.id), database.fact(project.id, counts.PROBLEMS_FACT) or []
    if latest := learned["latest"]:
        latest["text"] = title_in_words(latest["summary"], json.loads(latest.pop("changes")))
    facts = {
        "project": {"id": project.id, "root": project.root},
        "paused": is_paused(),
        "switched_off": is_switched_off(project),
        "learned": learned,
        "waiting": waiting,
        "working": [each.effect for each in observed.lessons],
        "helps": helps,
        "cost": cost,
        "allowed": allowed,
        "decision": estimate_decision(database, project.id, budget)._asdict(),
        "funnel": funnel(database, project.id),
        "scanned": len(read_spans(database, project.id)),  # conversations
        "hosts": host_health(),
        "connected": connected,
        "adoptable": adoptable(database, project),
        "started_afresh": lost_database(database),
        "problems": problems,
        "resting": is_resting(database, project.id),
        "notices": _notices(database, project.id),
        "crash": recent_crash(),
    }
    causes = [allowed["problem"], allowed["replay_problem"], *problems, *(each["cause"] for each in waiting["jobs"])]
    return facts | {"causes": list(dict.fromkeys(filter(None, causes))), "next": next_step(facts)._asdict()}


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
    if not moment or time.time() - moment > LOSS_SHOWN_DAYS * DAY:
        return None
    return f"The database was missing, so a new one was started {ago(moment)}. `seasoned restore FILE` loads a backup."


def _notices(database: Database, project: str) -> list[str]:
    """What Seasoned did by itself, without what the user has since undone."""
    return [
        line
        for line in database.fact(project, counts.NOTICES_FACT) or []
        if not any(rolled_back_by(database, id) for id in re.findall(r"`seasoned rollback (\w+)`$", line))
    ]


def _cost(database: Database, project: str) -> Overview:
    since = (date.today() - timedelta(RECENT_DAYS)).isoformat()
    spent, reserved = (spent_today(database, settled)._asdict() for settled in (True, False))
    return {"today": spent, "reserved": reserved, "recent": spent_after(database, project, since, today())}
