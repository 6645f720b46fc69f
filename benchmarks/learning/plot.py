"""The learning curve."""

from itertools import accumulate
from pathlib import Path
from statistics import fmean

from benchmarks.learning.curriculum import Day
from benchmarks.learning.exam import Result
from benchmarks.learning.scores import Score
from seasoned.gate.drift import interval

LABELS = {"gate": "full gate", "let-in": "every lesson let in"}


def plot(file: Path, title: str, days: list[Day], baseline: list[Result], arms: dict[str, Score]) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    episodes = [0, *accumulate(len(day.tasks) for day in days)]
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.axhline(_rate(baseline)[0], color="grey", linestyle="--", label="no memory")
    for number, (name, arm) in enumerate(arms.items()):
        curve = [baseline, *arm.curve]
        rates, *errors = zip(*map(_rate, curve), strict=True)
        apart = [seen + number * episodes[-1] / 120 for seen in episodes[: len(curve)]]  # no bar may hide another
        axes.errorbar(apart, rates, errors, marker="o", capsize=3, elinewidth=0.8, label=LABELS.get(name, name))
    axes.set(xlabel="Training episodes", ylabel="Held-out tasks passed, % (95% interval)", ylim=(0, 100))
    axes.set_xticks(episodes)
    axes.set_title(title, fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "seasoned"}):
        figure.savefig(file, metadata={"Date": None})


def _rate(results: list[Result]) -> tuple[float, float, float]:
    """The pass rate, and how far its interval reaches below and above it."""
    passed = [result.passed for result in results]
    rate, (low, high) = fmean(passed), interval(sum(passed), len(passed))
    return 100 * rate, 100 * (rate - low), 100 * (high - rate)
