"""The figures, each with its 95% interval over test tasks, and beside its target."""

import random
from statistics import fmean, quantiles

from benchmarks.learning.curriculum import Curriculum, Task
from benchmarks.learning.exam import Result
from benchmarks.learning.scores import Score
from seasoned.gate.drift import interval

GAIN_POINTS, LOST_PERCENT, ADDED_PERCENT = 25, 1, 15
RESAMPLES = 2000


def describe(
    curriculum: Curriculum, baseline: list[Result], rerun: list[Result], pasted: list[Result], arms: dict[str, Score]
) -> str:
    tasks = curriculum.tests
    lines = ["no memory", *_passes(tasks, baseline), _line("steps a task", _mean(_steps(baseline)))]
    lines.append(_line("passes lost by an identical rerun", _share(_losses(baseline, rerun))))
    lines.append(_line("prompt tokens a step, ordinary tasks", _mean(_ordinary_tokens(tasks, baseline))))
    lines += ["", "every correction pasted", *_passes(tasks, pasted)]
    lines.append(_line("points over no memory", _mean(_gains(baseline, pasted))))
    for name, arm in arms.items():
        lines += ["", name, *_passes(tasks, arm.results), *_against(tasks, baseline, rerun, arm)]
        lines += [*_against_pasting(pasted, arm.results), *_learning(arm)]
    return "\n".join(lines)


def _passes(tasks: list[Task], results: list[Result]) -> list[str]:
    lines = [_line("done, and in the project's way", _share([result.passed for result in results]))]
    for kind in dict.fromkeys(task.kind for task in tasks):
        own = [result for task, result in zip(tasks, results, strict=True) if task.kind == kind]
        done = f" ({sum(result.done for result in own)} done)"
        lines.append(_line(f"  {kind}", _share([result.passed for result in own]) + done))
    return [*lines, _line("prompt tokens a task", _mean([sum(result.prompt_tokens) for result in results]))]


def _gains(before: list[Result], after: list[Result]) -> list[float]:
    return [100.0 * (new.passed - old.passed) for old, new in zip(before, after, strict=True)]


def _against_pasting(pasted: list[Result], results: list[Result]) -> list[str]:
    gains = _gains(pasted, results)
    saved: list[float] = [sum(a.prompt_tokens) - sum(b.prompt_tokens) for a, b in zip(pasted, results, strict=True)]
    return [
        _line("points over pasting", _mean(gains), "above 0", fmean(gains) > 0),
        _line("prompt tokens a task saved over pasting", _mean(saved), "above 0", fmean(saved) > 0),
    ]


def _against(tasks: list[Task], baseline: list[Result], rerun: list[Result], arm: Score) -> list[str]:
    gains, losses = _gains(baseline, arm.results), _losses(baseline, arm.results)
    excess = 100 * (sum(losses) - sum(_losses(baseline, rerun))) / (len(losses) or 1)
    old, new = (_ordinary_tokens(tasks, results) for results in (baseline, arm.results))
    added = [after - before for before, after in zip(old, new, strict=True)]
    growth = [100 * more / fmean(old) for more in added]
    return [
        _line("points over no memory", _mean(gains), f"at least {GAIN_POINTS}", fmean(gains) >= GAIN_POINTS),
        _line("passes lost", _share(losses), f"at most {LOST_PERCENT}% beyond a rerun", excess <= LOST_PERCENT),
        _line("steps a task", _mean(_steps(arm.results))),
        _line("prompt tokens added a step, ordinary tasks", _mean(added)),
        _line("  in percent", _mean(growth), f"at most {ADDED_PERCENT}", fmean(growth) <= ADDED_PERCENT),
    ]


def _learning(arm: Score) -> list[str]:
    harmful = {release.id: release.summary for release in [*arm.misleading, *(arm.blamed or [])]}
    blamed = "lost passes not traced yet" if arm.blamed is None else f"{len(arm.blamed)} lost a pass"
    count = f"{len(harmful)} of {len(arm.releases)} ({len(arm.misleading)} teach a wrong command, {blamed})"
    purposes = ", ".join(f"{purpose} {tokens:,}" for purpose, tokens in arm.tokens.most_common())
    return [
        _line("harmful releases", count, "none" * bool(harmful or arm.blamed is not None), not harmful),
        *(f"      {summary}" for summary in harmful.values()),
        _line("candidates", ", ".join(f"{count} {state}" for state, count in arm.outcomes.most_common())),
        _line("cost of learning", f"{arm.tokens.total():,} tokens ({purposes}), {arm.replays} replays, ${arm.usd:.2f}"),
    ]


def _losses(before: list[Result], after: list[Result]) -> list[bool]:
    return [not new.passed for old, new in zip(before, after, strict=True) if old.passed]


def _steps(results: list[Result]) -> list[float]:
    return [len(result.steps) for result in results]


def _ordinary_tokens(tasks: list[Task], results: list[Result]) -> list[float]:
    return [fmean(result.prompt_tokens) for task, result in zip(tasks, results, strict=True) if task.kind == "ordinary"]


def _share(hits: list[bool]) -> str:
    low, high = interval(sum(hits), len(hits))
    return f"{sum(hits)} of {len(hits)}, {fmean(hits or [0]):.0%} [{low:.0%}, {high:.0%}]"


def _mean(values: list[float]) -> str:
    """With a bootstrap interval."""
    chance = random.Random(0)
    cuts = quantiles((fmean(chance.choices(values, k=len(values))) for _ in range(RESAMPLES)), n=40)
    return f"{fmean(values):.1f} [{cuts[0]:.1f}, {cuts[-1]:.1f}]"


def _line(name: str, value: str, target: str = "", met: bool = False) -> str:
    return f"  {name:<44}{value}" + (f"  target {target}: {'met' if met else 'MISSED'}" if target else "")
