"""What the dashboard's lists and their pages show."""

import itertools

from seasoned.base.display import CHOICES
from seasoned.base.errors import SeasonedError
from seasoned.base.spool import spooled_files
from seasoned.dashboard.overview import overview as standing
from seasoned.dashboard.rendering import Context, Destination, Visit
from seasoned.gate.paired.judge import stored_preference
from seasoned.memory import catalogue
from seasoned.memory.effects import Observations
from seasoned.memory.library import find_skill, problems
from seasoned.memory.quotations import quoted, quoted_for_each
from seasoned.memory.release_log import memory_diff, releases_of, unreleased_candidates
from seasoned.memory.releases import live_memory, roll_back
from seasoned.memory.store import reports
from seasoned.memory.store.records import DecisionRecord, Release
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import (
    probed_moments,
    replayed_cases,
    standing_changes,
)

LATEST_RELEASES, STEPS_SHOWN, LATEST_FIRINGS = 3, 100, 50
SIDES = ("without", "with")


def overview(visit: Visit) -> Context:
    scope = visit.scope
    latest = scope.store.releases.having(project=scope.project.id, order="rowid DESC", limit=LATEST_RELEASES)
    return standing(scope.store, scope.project) | {"latest": [described(scope, each) for each in latest]}


def library(visit: Visit) -> Context:
    scope, query = visit.scope, visit.get("q").strip()
    entries = catalogue.search(scope, query) if query else catalogue.entries(scope)
    page = visit.page(len(entries))
    return {
        "use": catalogue.recent_use(scope, page.of(entries)),
        "entries": page.of(entries),
        "quoted": quoted_for_each(scope, [each["name"] for each in page.of(entries) if not each["path"]]),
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
    observed = next(iter(Observations(scope.store, scope.project.id, name).lessons), None)
    firings = {"project": scope.project.id, "memory": sorted(observed.names) if observed else []}
    return {
        "use": catalogue.recent_use(scope, [found] if found else []),
        "name": name,
        "entry": found,
        "effect": observed and observed.effect,
        "quoted": quoted(scope, name),
        "firings": scope.store.firings.having(order="created DESC", limit=LATEST_FIRINGS, **firings),
        "timeline": [described(scope, release) for release in page.of(releases[::-1])],
        "page": page,
        "candidates": candidates,
    }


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
        "just_made": bool(visit.get("made")),
    }


def rollback(visit: Visit) -> Destination:
    """A double click sends the form twice, and gets the same answer both times."""
    store, reason = visit.scope.store, visit.reason()
    with store.transaction():
        release = visit.record(store.releases)
        undo = store.releases.get(reports.rolled_back_by(store, release.id) or "")
        if undo and reason and not undo.summary.endswith(f": {reason}"):
            raise SeasonedError(f"That was done already, by release {undo.id}, so your reason was not saved.")
        undo = undo or roll_back(store, release, reason)
    return f"/releases/{undo.id}", {"made": "1"}


def described(scope: Scope, release: Release) -> Context:
    decisions = scope.store.decisions.having(candidate=release.candidate, order="rowid DESC", limit=1)
    undone_by = reports.rolled_back_by(scope.store, release.id)
    return {
        "release": release,
        "restores": _undoing_restores(scope.store.releases.get(undone_by or "") or release),
        "has_restored": bool(release.undoes) and not _undoing_restores(release),
        "is_local": release.project == scope.project.id,  # a shared memory has releases in other projects too
        "undone_by": undone_by,
        "decision": next(iter(decisions), None),
        "changes": [
            {"name": each.subject.name, "notes": standing_changes(each), "diff": memory_diff(each.before, each.after)}
            for each in release.changes
        ],
    }


def _undoing_restores(release: Release) -> bool:
    """Whether undoing it brings a lesson back: it took one out of use, or rolled back its change."""
    if all(each.after is None for each in release.changes) or all(each.before is None for each in release.changes):
        return release.changes[0].after is None
    return release.summary.startswith("Roll back ")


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
        "release": reports.release_of(store, record.candidate),
        "cases": cases,
        "moments": probed_moments(scope, record),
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
        ids = catalogue.episodes_using(visit.scope, catalogue.find(visit.scope, memory), verdict)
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
