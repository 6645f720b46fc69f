"""The first page: where the project stands, the funnel, and the plots."""

from seasoned.dashboard import trends
from seasoned.dashboard.charts import SMALL_SAMPLE, rate_chart, spend_chart, steps_chart
from seasoned.dashboard.visit import Context, Visit
from seasoned.worker.overview import RECENT_DAYS
from seasoned.worker.overview import overview as standing

LATEST_DECISIONS = 3


def overview(visit: Visit) -> Context:
    scope, project = visit.scope, visit.scope.project.id
    weekly = {"week": True, "day": False}.get(visit.get("by"), not trends.is_young(scope))
    periods, proofs = trends.periods(scope, weekly), trends.proofs(scope)
    dates, decided = [each.label for each in periods], [each.label for each in proofs]
    arms = ([each.without for each in proofs], [each.with_change for each in proofs])
    return standing(scope.store, scope.project) | {
        "candidates": scope.store.candidates.count("project = ?", project),
        "released": scope.store.candidates.count("project = ? AND state = 'released'", project),
        "latest": scope.store.decisions.find("project = ?", project, order="created DESC", limit=LATEST_DECISIONS),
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
        "STEP_SAMPLE": trends.STEP_SAMPLE,
    }


def _dollars(usd: float) -> str:
    return f"${usd:.2g}" if 0 < usd < 0.1 else f"${usd:,.2f}"
