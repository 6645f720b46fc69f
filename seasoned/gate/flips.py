"""Whether one case really ends differently on the two arms."""

from collections.abc import Iterable
from math import comb

from seasoned.gate.contest import Contest

LOOKS = (4, 8)  # runs on each arm at which the counts are compared
CHANCE = 0.015  # four of four against none of four just gets under this


def confirmed_flips(contest: Contest, case_ids: Iterable[str]) -> tuple[list[str], list[str]]:
    """(fixed, broken). Each case runs once on each arm, and again only while the arms seem to differ."""
    doubtful = list(case_ids)
    flips: dict[str, bool] = {}
    for times in (1, *LOOKS):
        contest.play(doubtful, times)
        for case in list(doubtful):
            old, new = ([bool(run.passed) for run in contest.runs(case, arm)[:times]] for arm in (False, True))
            if min(len(old), len(new)) < times or 2 * abs(sum(new) - sum(old)) < times:
                doubtful.remove(case)
            elif _chance_of(max(sum(old), sum(new)), sum(old) + sum(new), times) < CHANCE:
                doubtful.remove(case)
                flips[case] = sum(new) > sum(old)
    return [case for case in flips if flips[case]], [case for case in flips if not flips[case]]


def _chance_of(on_one_arm: int, passes: int, runs: int) -> float:
    """Fisher's exact test: how often equal arms put at least this many of the passes on a given one."""
    ways = sum(comb(runs, k) * comb(runs, passes - k) for k in range(on_one_arm, min(runs, passes) + 1))
    return ways / comb(2 * runs, passes)


def interval(passes: int, runs: int) -> tuple[float, float]:
    """The 95% Wilson interval of a pass rate."""
    if not runs:
        return 0.0, 1.0
    z = 1.96
    middle = (passes + z * z / 2) / (runs + z * z)
    half = z * (passes * (runs - passes) / runs + z * z / 4) ** 0.5 / (runs + z * z)
    return round(max(0.0, middle - half), 3), round(min(1.0, middle + half), 3)
