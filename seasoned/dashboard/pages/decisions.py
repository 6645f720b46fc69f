"""The gate's decisions, and for each the grid of its cases against their trials."""

from seasoned.dashboard.visit import Context, Visit
from seasoned.gate.judge import stored_preference
from seasoned.memory.tracing import replayed_cases, source_episodes
from seasoned.store.records.trials import DecisionRecord

SIDES = ("without", "with")


def decisions(visit: Visit) -> Context:
    found, page = visit.newest(visit.scope.store.decisions, "decisions", "created DESC")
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
        "release": store.value("SELECT id FROM releases WHERE candidate = ?", record.candidate),
        "cases": cases,
        "finished": {each for each in trials if store.trials.count("id = ? AND finished", each)},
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
