"""The recorded work, and one episode with its steps."""

from seasoned.base.spool import spooled_files
from seasoned.dashboard.visit import Context, Visit

STEPS_SHOWN = 100


def episodes(visit: Visit) -> Context:
    store, verdict = visit.scope.store, visit.get("verdict")
    found, page = visit.newest(store.episodes, "episodes", "created DESC", verdict=verdict)
    return {
        "episodes": found,
        "with_case": {each.id for each in found if store.cases.count("episode = ?", each.id)},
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
        "cases": store.cases.find("episode = ?", record.id),
    }
