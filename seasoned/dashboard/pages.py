"""What each page of the dashboard shows, and what its forms do.

A double click sends a form twice, so a form whose work is done already gives the same answer as the first time.
"""

import hashlib
import itertools
from collections import Counter

from seasoned.base.display import CHOICES
from seasoned.base.errors import SeasonedError
from seasoned.base.spool import spooled_files
from seasoned.dashboard import charts
from seasoned.dashboard.charts import SMALL_SAMPLE, rate_chart, spend_chart, steps_chart
from seasoned.dashboard.rendering import Context, Destination, Visit, dollars
from seasoned.gate import inbox as gate_inbox
from seasoned.gate.judge import stored_preference
from seasoned.lessons.trigger_report import TriggerReports
from seasoned.memory import catalogue
from seasoned.memory.effects import effects
from seasoned.memory.history import candidate_diff, memory_diff, releases_of
from seasoned.memory.library import find_skill, problems
from seasoned.memory.releases import live_memory, roll_back
from seasoned.memory.summaries import (
    plain_addition,
    probe_tally,
    probed_moments,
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
            "usd": spend_chart(dates, [each.usd for each in periods], dollars),
            "tokens": spend_chart(dates, [each.tokens for each in periods], "{:,.0f}".format),
        },
        "RECENT_DAYS": RECENT_DAYS,
        "SMALL_SAMPLE": SMALL_SAMPLE,
        "STEP_SAMPLE": charts.STEP_SAMPLE,
    }


def inbox(visit: Visit) -> Context:
    scope, candidates = visit.scope, visit.scope.store.candidates
    waiting, triggers = gate_inbox.waiting(scope), TriggerReports(scope)
    page, project = visit.page(len(waiting), SHOWN), scope.project.id
    approved = scope.store.releases.having(project=project, id=visit.get("approved"))
    return {
        "items": [_described(scope, each) | {"trigger": triggers.of(each)} for each in page.of(waiting)],
        "page": page,
        "approved": [each for each in approved if not reports.rolled_back_by(scope.store, each.id)],
        "rejected": candidates.having(project=project, state="rejected", id=visit.get("rejected")),
    }


def approve(visit: Visit) -> Destination:
    """Release a candidate, unless its text or the memory that it replaces changed after the page was loaded."""
    scope = visit.scope
    with scope.store.transaction():
        candidate = visit.record(scope.store.candidates)
        release = reports.release_of(scope.store, candidate.id)
        if release and candidate.reason_code == "approved-by-person":
            if reports.rolled_back_by(scope.store, release):
                raise SeasonedError("This lesson was approved and then rolled back. You can restore it in Releases.")
            return "/review", {"approved": release, "page": visit.get("page")}
        if candidate.state in gate_inbox.WITH_A_PERSON and visit.get("seen") != _described(scope, candidate)["seen"]:
            raise SeasonedError("This lesson changed after the page was loaded. Open Review, and read it again.")
        if candidate.state == "quarantined" and not visit.get("despite_quarantine"):
            raise SeasonedError(f"This is quarantined. {candidate.reason} Tick the box in Review to release it anyway.")
        return "/review", {"approved": gate_inbox.approve(scope, candidate).id, "page": visit.get("page")}


def reject(visit: Visit) -> Destination:
    scope = visit.scope
    with scope.store.transaction():
        candidate = visit.record(scope.store.candidates)
        if candidate.reason_code != "rejected-by-person":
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
    entries = catalogue.search(scope, query) if query else catalogue.entries(scope)
    page = visit.page(len(entries))
    return _use(scope, page.of(entries)) | {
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
    found = catalogue.find(scope, name) if in_use or not (releases or candidates) else None
    return _use(scope, [found] if found else []) | {
        "name": name,
        "entry": found,
        "working": effects(scope.store, scope.project.id, name),
        "timeline": [described(scope, release) for release in page.of(releases[::-1])],
        "page": page,
        "candidates": candidates,
    }


def _use(scope: Scope, entries: list[catalogue.CatalogueEntry]) -> Context:
    """For each entry, how many recent episodes were shown it or loaded it, and the verdicts of those that used it."""
    use = {entry["name"]: Counter[str]() for entry in entries}
    given_in_full = {entry["name"] for entry in entries if catalogue.is_given_in_full(entry)}
    for shown, loaded, verdict, episodes in reports.recent_use(scope.store, scope.project.id, RECENT_EPISODES):
        users = {*loaded, *given_in_full.intersection(shown)}
        for counted, names in (("shown", shown), ("loaded", loaded), (verdict, users)):
            for name in use.keys() & names:
                use[name][counted] += episodes
    return {"use": use, "RECENT_EPISODES": RECENT_EPISODES}


def _episodes_using(scope: Scope, entry: catalogue.CatalogueEntry, verdict: str) -> list[str]:
    """The ids of the recent episodes that used a memory and count as having this verdict (or any, if it is empty)."""
    given_in_full = catalogue.is_given_in_full(entry)
    used = reports.episodes_using(scope.store, scope.project.id, entry["name"], given_in_full, RECENT_EPISODES)
    return [episode for episode, result in used.items() if verdict in ("", result)]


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
    with store.transaction():
        release = visit.record(store.releases)
        undo = reports.rolled_back_by(store, release.id) or roll_back(store, release, visit.reason()).id
    return f"/releases/{undo}", {"made": "1"}


def described(scope: Scope, release: Release) -> Context:
    decisions = scope.store.decisions.having(candidate=release.candidate, order="rowid DESC", limit=1)
    return {
        "release": release,
        "is_local": release.project == scope.project.id,  # a shared memory has releases in other projects too
        "undone_by": reports.rolled_back_by(scope.store, release.id),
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
        "release": reports.release_of(store, record.candidate),
        "cases": cases,
        "moments": probed_moments(scope, record),
        "probe_tally": probe_tally,
        "choice": CHOICES.get(record.choice, ""),
        "finished": {each for each in trials if store.trials.count_having(id=each, finished=True)},
        "pair": _pair(visit, record, cases) if cases else None,
    }


def _pair(visit: Visit, record: DecisionRecord, cases: list[Context]) -> Context:
    """The two runs to show side by side: the nth of the chosen case on each side, or else a pair that differs."""
    if case := next((each for each in cases if each["id"] == visit.get("case")), None):
        asked = visit.number("run", max(len(case[side]) for side in SIDES))
        numbers = {side: min(asked, len(case[side])) for side in SIDES}
    else:
        case, numbers = _pair_that_differs(visit.scope, record, cases)
    runs = {side: visit.scope.store.trials.get(case[side][n - 1]["id"]) if n else None for side, n in numbers.items()}
    old, new = runs.values()
    preference = stored_preference(visit.scope, old, new) if old and new and old.passed is None else None
    return {"case": case, "numbers": numbers, "runs": runs, "preference": preference}


def _pair_that_differs(scope: Scope, record: DecisionRecord, cases: list[Context]) -> tuple[Context, dict[str, int]]:
    """A case and a run number for each side, chosen to show what the change broke, or else what it improved."""
    cases = sorted(cases, key=lambda case: (case["id"] not in record.broken, case["id"] not in record.fixed))
    for case in cases:
        wanted = {-1} if case["id"] in record.broken else {1} if case["id"] in record.fixed else {-1, 1}
        pairs = itertools.product(*(enumerate(case[side], 1) for side in SIDES))
        for (i, old), (j, new) in sorted(pairs, key=lambda pair: abs(pair[0][0] - pair[1][0])):
            if _difference(scope, record, old, new) in wanted:
                return case, {"without": i, "with": j}
    return cases[0], {side: min(1, len(cases[0][side])) for side in SIDES}


def _difference(scope: Scope, record: DecisionRecord, old: Context, new: Context) -> int:
    """1 if the run with the change did better than the run without it, -1 if it did worse, and otherwise 0."""
    if old["passed"] is None or new["passed"] is None:
        first, second = (scope.store.trials.get(each["id"]) for each in (old, new))
        return (stored_preference(scope, first, second) or 0) if first and second else 0
    if record.aim == "shorten" and old["passed"] and new["passed"] and old["steps"] != new["steps"]:
        return 1 if new["steps"] < old["steps"] else -1
    return int(new["passed"] - old["passed"])


def episodes(visit: Visit) -> Context:
    store, verdict, memory = visit.scope.store, visit.get("verdict"), visit.get("memory")
    if memory:
        ids = _episodes_using(visit.scope, catalogue.find(visit.scope, memory), verdict)
        page = visit.page(len(ids))
        found = store.episodes.having(id=page.of(ids), order="created DESC")
    else:
        found, page = visit.newest(store.episodes, "created DESC", verdict=verdict)
    return {
        "episodes": found,
        "with_case": {each.id for each in found if store.cases.count_having(episode=each.id)},
        "page": page,
        "verdict": verdict,
        "memory": memory,
        "RECENT_EPISODES": RECENT_EPISODES,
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
