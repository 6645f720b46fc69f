"""What each page of the dashboard shows, and what its forms do."""

import hashlib
from collections import Counter, defaultdict

from seasoned.base.errors import SeasonedError
from seasoned.base.spool import spooled_files
from seasoned.dashboard import charts
from seasoned.dashboard.charts import SMALL_SAMPLE, rate_chart, spend_chart, steps_chart
from seasoned.dashboard.rendering import Context, Destination, Visit
from seasoned.gate import inbox as gate_inbox
from seasoned.gate.judge import stored_preference
from seasoned.memory import catalogue
from seasoned.memory.history import candidate_diff, memory_diff, releases_of
from seasoned.memory.library import find_skill, problems
from seasoned.memory.releases import live_memory, roll_back
from seasoned.memory.summaries import (
    plain_addition,
    replayed_cases,
    source_episodes,
    standing_changes,
    unreleased_candidates,
)
from seasoned.store import reports
from seasoned.store.records import Candidate, DecisionRecord, Release
from seasoned.store.store import Scope
from seasoned.worker.status import RECENT_DAYS
from seasoned.worker.status import overview as standing

LATEST_DECISIONS = 3

SHOWN = 10

RECENT_EPISODES = 1000
MOST_FOUND = 100

SIDES = ("without", "with")

STEPS_SHOWN = 100


def overview(visit: Visit) -> Context:
    scope, project = visit.scope, visit.scope.project.id
    weekly = {"week": True, "day": False}.get(visit.get("by"), not charts.is_young(scope))
    periods, proofs = charts.periods(scope, weekly), charts.proofs(scope)
    dates, decided = [each.label for each in periods], [each.label for each in proofs]
    arms = ([each.without for each in proofs], [each.with_change for each in proofs])
    return standing(scope.store, scope.project) | {
        "candidates": scope.store.candidates.count_having(project=project),
        "released": scope.store.candidates.count_having(project=project, state="released"),
        "latest": scope.store.decisions.having(project=project, order="created DESC", limit=LATEST_DECISIONS),
        "unit": "week" if weekly else "day",
        "periods": periods,
        "proofs": proofs,
        "charts": {
            "proof_rate": rate_chart(decided, *([sample.rate for sample in arm] for arm in arms)),
            "proof_steps": steps_chart(decided, *([sample.steps for sample in arm] for arm in arms)),
            "live_rate": rate_chart(dates, [each.live.rate for each in periods]),
            "live_steps": steps_chart(dates, [each.live.steps for each in periods]),
            "usd": spend_chart(dates, [each.usd for each in periods], _dollars),
            "tokens": spend_chart(dates, [each.tokens for each in periods], "{:,.0f}".format),
        },
        "RECENT_DAYS": RECENT_DAYS,
        "SMALL_SAMPLE": SMALL_SAMPLE,
        "STEP_SAMPLE": charts.STEP_SAMPLE,
    }


def _dollars(usd: float) -> str:
    return f"${usd:.2g}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def inbox(visit: Visit) -> Context:
    scope, candidates = visit.scope, visit.scope.store.candidates
    waiting = gate_inbox.waiting(scope)
    page, project = visit.page(len(waiting), SHOWN), scope.project.id
    return {
        "items": [_described(scope, candidate) for candidate in page.of(waiting)],
        "page": page,
        "approved": scope.store.releases.having(project=project, id=visit.get("approved")),
        "rejected": candidates.having(project=project, state="rejected", id=visit.get("rejected")),
    }


def approve(visit: Visit) -> Destination:
    """Release a candidate, unless its text or the memory that it replaces changed after the page was loaded."""
    scope = visit.scope
    with scope.store.transaction():
        candidate = visit.record(scope.store.candidates)
        if candidate.state in gate_inbox.WITH_A_PERSON and visit.get("seen") != _described(scope, candidate)["seen"]:
            raise SeasonedError("This lesson changed after the page was loaded. Open Review, and read it again.")
        if candidate.state == "quarantined" and not visit.get("despite_quarantine"):
            raise SeasonedError(f"This is quarantined. {candidate.reason} Tick the box in Review to release it anyway.")
        return "/review", {"approved": gate_inbox.approve(scope, candidate).id, "page": visit.get("page")}


def reject(visit: Visit) -> Destination:
    scope = visit.scope
    with scope.store.transaction():
        candidate = visit.record(scope.store.candidates)
        gate_inbox.reject(scope, candidate, visit.reason())
    return "/review", {"rejected": candidate.id, "page": visit.get("page")}


def _described(scope: Scope, candidate: Candidate) -> Context:
    diff = candidate_diff(scope, candidate)
    return {
        "candidate": candidate,
        "diff": diff,
        "unsaid": plain_addition(scope, candidate),
        "outdated": gate_inbox.outdated(scope, candidate),
        "seen": hashlib.sha256(diff.encode(errors="replace")).hexdigest(),
        "episodes": source_episodes(scope, candidate),
        "decision": reports.last_replayed_decision(scope.store, candidate.id),
    }


def library(visit: Visit) -> Context:
    scope, query = visit.scope, visit.get("q").strip()
    entries = catalogue.search(scope, query, MOST_FOUND) if query else catalogue.entries(scope)
    page = visit.page(len(entries))
    return _use(scope) | {
        "entries": page.of(entries),
        "page": page,
        "query": query,
        "unserved": problems(scope),
        "releases": scope.store.releases.count_having(project=scope.project.id),
    }


def entry(visit: Visit) -> Context:
    """One memory's page. A memory that was retired, rolled back or rejected has one too."""
    scope, name = visit.scope, visit.get("name")
    releases, candidates = releases_of(scope.store, scope.project.id, name), unreleased_candidates(scope, name)
    in_use = live_memory(scope.store, scope.project.id, name) or find_skill(scope, name)
    page = visit.page(len(releases))
    return _use(scope) | {
        "name": name,
        "entry": catalogue.find(scope, name) if in_use or not (releases or candidates) else None,
        "timeline": [described(scope, release) for release in page.of(releases[::-1])],
        "page": page,
        "candidates": candidates,
    }


def _use(scope: Scope) -> Context:
    """For each name, the latest episodes that were shown it or loaded it, and their verdicts."""
    use: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for shown, loaded, verdict, episodes in reports.recent_use(scope.store, scope.project.id, RECENT_EPISODES):
        for how, names in (("shown", shown), ("loaded", loaded)):
            for name in set(names):
                use[name][how] += episodes
                use[name][f"{how} {verdict}"] += episodes
    return {"use": use, "RECENT_EPISODES": RECENT_EPISODES}


def releases(visit: Visit) -> Context:
    found, page = visit.newest(visit.scope.store.releases, "rowid DESC")
    return {"timeline": [described(visit.scope, each) for each in found], "page": page}


def release(visit: Visit) -> Context:
    scope = visit.scope
    item = described(scope, visit.record(scope.store.releases))
    candidate = scope.store.candidates.get(item["release"].candidate or "")
    return {
        "item": item,
        "candidate": candidate,
        "episodes": source_episodes(scope, candidate) if candidate else [],
        "just_made": bool(visit.get("made")),
    }


def rollback(visit: Visit) -> Destination:
    store = visit.scope.store
    return f"/releases/{roll_back(store, visit.record(store.releases), visit.reason()).id}", {"made": "1"}


def described(scope: Scope, release: Release) -> Context:
    decisions = scope.store.decisions.having(candidate=release.candidate, order="rowid DESC", limit=1)
    return {
        "release": release,
        "is_local": release.project == scope.project.id,  # a shared memory has releases in other projects too
        "undone_by": next((each.id for each in scope.store.releases.having(undoes=release.id)), None),
        "decision": next(iter(decisions), None),
        "changes": [
            {"name": each.subject.name, "notes": standing_changes(each), "diff": memory_diff(each.before, each.after)}
            for each in release.changes
        ],
    }


def decisions(visit: Visit) -> Context:
    found, page = visit.newest(visit.scope.store.decisions, "created DESC")
    return {"decisions": found, "page": page}


def decision(visit: Visit) -> Context:
    scope, store = visit.scope, visit.scope.store
    record = visit.record(store.decisions)
    cases, candidate = replayed_cases(scope, record), store.candidates.get(record.candidate)
    trials = [trial["id"] for case in cases for side in SIDES for trial in case[side]]
    return {
        "decision": record,
        "candidate": candidate,
        "episodes": source_episodes(scope, candidate) if candidate else [],
        "release": next((each.id for each in store.releases.having(candidate=record.candidate)), None),
        "cases": cases,
        "finished": {each for each in trials if store.trials.count_having(id=each, finished=True)},
        "pair": _pair(visit, record, cases) if cases else None,
    }


def _pair(visit: Visit, record: DecisionRecord, cases: list[Context]) -> Context:
    """The nth run of one case on each arm, or an arm's last if it has fewer. At first, the case that decided."""
    by_id = {case["id"]: case for case in cases}
    case = next(by_id[each] for each in (visit.get("case"), *record.broken, *record.fixed, *by_id) if each in by_id)
    asked = visit.number("run", max(len(case[side]) for side in SIDES))
    numbers = {side: min(asked, len(case[side])) for side in SIDES}
    runs = {side: visit.scope.store.trials.get(case[side][n - 1]["id"]) if n else None for side, n in numbers.items()}
    old, new = runs.values()
    preference = stored_preference(visit.scope, old, new) if old and new and old.passed is None else None
    return {"case": case, "numbers": numbers, "runs": runs, "preference": preference}


def episodes(visit: Visit) -> Context:
    store, verdict = visit.scope.store, visit.get("verdict")
    found, page = visit.newest(store.episodes, "created DESC", verdict=verdict)
    return {
        "episodes": found,
        "with_case": {each.id for each in found if store.cases.count_having(episode=each.id)},
        "page": page,
        "verdict": verdict,
        "unread": bool(spooled_files(store.home)),
    }


def episode(visit: Visit) -> Context:
    store = visit.scope.store
    record = visit.record(store.episodes)
    steps = store.steps(record.id)
    page = visit.page(len(steps), STEPS_SHOWN)
    return {
        "episode": record,
        "steps": page.of(steps),
        "page": page,
        "cases": store.cases.having(episode=record.id),
    }
