"""The dashboard's plots, and the numbers behind them. Daily work and replays are always counted separately.

A plot is inline SVG with no style or script of its own, so that the page's stylesheet gives it both themes.
"""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple
from xml.etree import ElementTree

import pygal
from markupsafe import Markup
from pygal.etree import etree

from seasoned.gate.drift import interval
from seasoned.memory.summaries import replayed_cases
from seasoned.store import reports
from seasoned.store.records import DecisionRecord
from seasoned.store.store import Scope

PERIODS = 12
DECISIONS = 8
STEP_SAMPLE = 50
# Student's t for a 95% interval, by degrees of freedom. Between two entries, the wider one is used.
T_95 = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 7: 2.36, 10: 2.23, 15: 2.13, 30: 2.04}

SMALL_SAMPLE = 10
MOST_LABELS = 4


class PlotPoint(NamedTuple):
    value: float
    size: int
    bounds: tuple[float, float] | None  # the 95% interval; one observation of a mean has none


class Sample(NamedTuple):
    rate: PlotPoint | None
    steps: PlotPoint | None


class Period(NamedTuple):
    label: str
    live: Sample
    usd: float
    tokens: int


class Proof(NamedTuple):
    label: str
    decision: DecisionRecord
    without: Sample
    with_change: Sample


def is_young(scope: Scope) -> bool:
    """Whether the whole history fits a plot by days."""
    first = reports.first_episode_time(scope.store, scope.project.id)
    return not first or (date.today() - date.fromtimestamp(first)).days < PERIODS


def periods(scope: Scope, weekly: bool) -> list[Period]:
    today, length = date.today(), timedelta(7 if weekly else 1)
    latest = today - timedelta(today.weekday() if weekly else 0)
    return [_period(scope, latest - back * length, length) for back in reversed(range(PERIODS))]


def proofs(scope: Scope) -> list[Proof]:
    latest = reports.replayed_decisions(scope.store, scope.project.id, DECISIONS)[::-1]
    return [_proof(scope, *each) for each in zip(latest, _time_labels([each.created for each in latest]), strict=True)]


def _period(scope: Scope, first: date, length: timedelta) -> Period:
    store, project, days = scope.store, scope.project.id, (first, first + length)
    start, end = (time.mktime(day.timetuple()) for day in days)
    counts = reports.pass_counts(store, project, start, end)
    steps = [calls for calls in reports.calls_in_passed_episodes(store, project, start, end, STEP_SAMPLE) if calls]
    usd, tokens = reports.spent_between(store, project, *days)
    return Period(_label(first), Sample(_rate(counts["passed"], counts["verified"]), _mean(steps)), usd, tokens)


def _proof(scope: Scope, decision: DecisionRecord, label: str) -> Proof:
    cases, samples = replayed_cases(scope, decision), []
    for side in ("without", "with"):
        graded = [trial for case in cases for trial in case[side] if trial["passed"] is not None]
        steps = [trial["steps"] for trial in graded if trial["passed"]]
        samples.append(Sample(_rate(len(steps), len(graded)), _mean(steps)))
    return Proof(label, decision, *samples)


def _rate(passes: int, runs: int) -> PlotPoint | None:
    return PlotPoint(passes / runs, runs, interval(passes, runs)) if runs else None


def _mean(values: list[int]) -> PlotPoint | None:
    if len(values) < 2:
        return PlotPoint(values[0], 1, None) if values else None
    mean, size = statistics.fmean(values), len(values)
    half = T_95[max(freedom for freedom in T_95 if freedom < size)] * statistics.stdev(values) / size**0.5
    return PlotPoint(mean, size, (max(0.0, mean - half), mean + half))


def _time_labels(times: list[float]) -> list[str]:
    """Label each time with its day, adding hours or seconds only if two labels would be equal."""
    moments = list(map(datetime.fromtimestamp, times))
    labels = [_label(each) for each in moments]
    one_day = len(set(labels)) == 1
    for clock in ("%H:%M", "%H:%M:%S"):
        if len(set(labels)) < len(labels):
            labels = [f"{'' if one_day else _label(each)} {each:{clock}}".strip() for each in moments]
    return labels


def _label(day: date) -> str:
    return f"{day:%b} {day.day}"


Series = Sequence[PlotPoint | None]

etree.to_etree()  # pygal would take lxml wherever that is installed


def rate_chart(labels: list[str], *series: Series) -> Markup:
    return _dots(labels, series, "{:.0%}".format, range=(0, 1), y_labels=[0, 0.25, 0.5, 0.75, 1])


def steps_chart(labels: list[str], *series: Series) -> Markup:
    tops = [each.bounds[1] if each.bounds else each.value for one in series for each in one if each]
    return _dots(labels, series, lambda steps: f"{round(steps, 1):g}", range=(0, max(tops, default=0) * 1.1 + 1))


def spend_chart(labels: list[str], amounts: Sequence[float], written: Callable[[float], str]) -> Markup:
    if not any(amounts):
        return Markup()
    chart = _chart(pygal.Bar, labels, written)
    chart.add(
        "", [{"value": each, "label": f"{at}: {written(each)}"} for at, each in zip(labels, amounts, strict=True)]
    )
    return _inline(chart)


def _dots(labels: list[str], series: Sequence[Series], written: Callable[[float], str], **options: object) -> Markup:
    """Plot dots with intervals. No line joins them, since it would suggest a trend that may not be real."""
    if not any(map(any, series)):
        return Markup()
    chart = _chart(pygal.Line, ["", *labels, ""], written, stroke=False, dots_size=4, **options)
    for estimates in series:
        chart.add("", [None, *(each and _dot(each, written) for each in estimates), None])
    return _inline(chart)


def _dot(estimate: PlotPoint, written: Callable[[float], str]) -> dict[str, Any]:
    dot = {
        "value": estimate.value,
        "label": f"{written(estimate.value)}, from a sample of {estimate.size}",
        "node": {"class": "dot few" if estimate.size < SMALL_SAMPLE else "dot"},
    }
    return dot | ({"ci": dict(zip(("low", "high"), estimate.bounds, strict=True))} if estimate.bounds else {})


def _chart(kind: Any, labels: list[str], written: Callable[[float], str], **options: object) -> Any:
    named = [number for number, label in enumerate(labels) if label]
    shown = named[:: -math.ceil(len(named) / MOST_LABELS)]  # counted from the latest
    return kind(
        width=460,
        height=210,
        margin=10,
        margin_right=18,
        css=[],
        js=[],
        show_legend=False,
        truncate_label=-1,
        min_scale=3,
        max_scale=6,
        value_formatter=written,
        x_labels=[label if number in shown else "" for number, label in enumerate(labels)],
        **options,
    )


def _inline(chart: Any) -> Markup:
    svg = chart.render_tree()
    for child in list(svg):
        if child.tag != "g":
            svg.remove(child)
    for element in svg.iter():
        element.attrib.pop("style", None)
    svg.attrib = {"viewBox": svg.get("viewBox"), "aria-hidden": "true"}  # a table beside it has the numbers
    return Markup(ElementTree.tostring(svg, encoding="unicode"))
