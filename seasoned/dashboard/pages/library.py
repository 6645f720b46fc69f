"""The library, and one memory with its history."""

import json
from collections import Counter, defaultdict

from seasoned.dashboard.pages.releases import described
from seasoned.dashboard.visit import Context, Visit
from seasoned.memory import catalogue
from seasoned.memory.history import releases_of
from seasoned.memory.library import find_skill, problems
from seasoned.memory.releases import live_memory
from seasoned.memory.tracing import unreleased_candidates
from seasoned.store.scope import Scope

RECENT_EPISODES = 1000
MOST_FOUND = 100


def library(visit: Visit) -> Context:
    scope, query = visit.scope, visit.get("q").strip()
    entries = catalogue.search(scope, query, MOST_FOUND) if query else catalogue.entries(scope)
    page = visit.page(len(entries))
    return _use(scope) | {
        "entries": page.of(entries),
        "page": page,
        "query": query,
        "unserved": problems(scope),
        "releases": scope.store.releases.count("project = ?", scope.project.id),
    }


def entry(visit: Visit) -> Context:
    """Also for a memory that was retired, rolled back or rejected."""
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
    latest = "SELECT shown, loaded, verdict FROM episodes WHERE project = ? ORDER BY created DESC LIMIT ?"
    alike = f"SELECT shown, loaded, verdict, count(*) FROM ({latest}) GROUP BY 1, 2, 3"
    for shown, loaded, verdict, episodes in scope.store.execute(alike, scope.project.id, RECENT_EPISODES):
        for how, names in (("shown", shown), ("loaded", loaded)):
            for name in set(json.loads(names)):
                use[name][how] += episodes
                use[name][f"{how} {verdict}"] += episodes
    return {"use": use, "RECENT_EPISODES": RECENT_EPISODES}
