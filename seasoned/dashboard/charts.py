"""Plots as inline SVG with no style or script of their own, so that the page's stylesheet gives them both themes."""

import math
from collections.abc import Callable, Sequence
from typing import Any
from xml.etree import ElementTree

import pygal
from markupsafe import Markup
from pygal.etree import etree

from seasoned.dashboard.trends import Estimate

SMALL_SAMPLE = 10
MOST_LABELS = 4
Series = Sequence[Estimate | None]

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
    """No line joins the dots, since it would suggest a trend that the intervals may not support."""
    if not any(map(any, series)):
        return Markup()
    chart = _chart(pygal.Line, ["", *labels, ""], written, stroke=False, dots_size=4, **options)
    for estimates in series:
        chart.add("", [None, *(each and _dot(each, written) for each in estimates), None])
    return _inline(chart)


def _dot(estimate: Estimate, written: Callable[[float], str]) -> dict[str, Any]:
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
