"""What one case's replays say: a Bayes factor for each effect that a candidate may have, against "no effect"."""

from collections.abc import Sequence
from functools import lru_cache
from math import exp, log, sqrt
from statistics import fmean
from typing import NamedTuple

# A case's true pass rate is unknown, so each likelihood is summed over this grid. It is finest near 0 and 1.
RATES = (0.01, 0.05, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.95, 0.99)
# The prior weight of each rate, for a case that passed when first seen and for one that failed.
ONCE_PASSED = (0.2, 0.6, 1.5, 2.5, 4, 5, 6, 7, 9, 11, 13, 16, 24)
ONCE_FAILED = (13, 13, 13, 12, 11, 9, 8, 7, 5, 4, 2.5, 1.5, 1)

FIXED_RATE = 0.95  # a fixed case still fails now and then
BROKEN_RATE = 0.05  # and a broken one still passes now and then
STEADY_RATE = 0.6  # only a case that passes this often can be broken, and only one below it fixed
SMALL_GAIN = 0.3  # what a partial fix adds to a pass rate
ERODED_SHARE = 2 / 3  # what is left of an eroded pass rate
STEP_RATIOS = (0.7, 0.5, 0.35)  # the savings looked for: candidate's steps over incumbent's
STEP_SPREADS = (0.15, 0.25, 0.4, 0.7)  # how much the log of one case's step count may vary between reruns


class Tally(NamedTuple):
    """Finished runs of one case: "old" is the incumbent, "new" the candidate."""

    old_passes: int = 0
    old_fails: int = 0
    new_passes: int = 0
    new_fails: int = 0


class Clue(NamedTuple):
    """The evidence for one effect on one case, and the best way to get more."""

    odds: float  # Bayes factor against no effect
    worth: float  # how much one more replay would tell
    with_candidate: bool  # the arm on which it would tell most


class Belief(NamedTuple):
    """A clue for each effect on a case's pass rate."""

    fixed: Clue
    helped: Clue
    broken: Clue
    eroded: Clue


Scenario = tuple[float, float, float]  # prior weight, incumbent's pass rate, candidate's pass rate


@lru_cache(maxsize=1 << 16)
def weigh_passes(tally: Tally, once_passed: bool) -> Belief:
    """Weigh every effect on a case's pass rate. Cached, since the same few tallies recur."""
    prior = list(zip(ONCE_PASSED if once_passed else ONCE_FAILED, RATES, strict=True))
    same, *same_chances = _fit(tally, [(weight, rate, rate) for weight, rate in prior])

    def clue(scenarios: list[Scenario]) -> Clue:
        likelihood, *chances = _fit(tally, scenarios)
        old_worth, new_worth = map(_separation, chances, same_chances)
        return Clue(exp(min(likelihood - same, 100)), max(old_worth, new_worth), new_worth >= old_worth)

    lifted = [(weight, rate, min(rate + SMALL_GAIN, RATES[-1])) for weight, rate in prior]
    return Belief(
        fixed=clue([(weight, rate, FIXED_RATE) for weight, rate in prior if rate < STEADY_RATE]),
        helped=clue(lifted + [(weight / 2, rate, max(rate, FIXED_RATE)) for weight, rate in prior]),
        broken=clue([(w, rate, BROKEN_RATE) for w, rate in zip(ONCE_PASSED, RATES, strict=True) if rate >= STEADY_RATE]),
        eroded=clue([(weight, rate, rate * ERODED_SHARE) for weight, rate in prior]),
    )


def weigh_steps(tally: Tally, old_steps: Sequence[int], new_steps: Sequence[int]) -> Clue:
    """Weigh a saving in steps, taken as log-normal. Give it passing runs only: giving up early saves nothing."""
    old_count, new_count = len(old_steps), len(new_steps)
    with_candidate = new_count <= old_count
    fails = tally.new_fails if with_candidate else tally.old_fails
    passes = min(old_count, new_count)
    worth = (passes + 1) / (passes + fails + 1) / (old_count + new_count + 1)
    if not passes:
        return Clue(1.0, worth, with_candidate)
    old, new = ([log(max(count, 1)) for count in steps] for steps in (old_steps, new_steps))
    old_mean, new_mean, runs = fmean(old), fmean(new), old_count + new_count
    scatter = sum((x - old_mean) ** 2 for x in old) + sum((x - new_mean) ** 2 for x in new)

    def log_likelihood(ratio: float) -> float:
        misfit = scatter + (new_mean - old_mean - log(ratio)) ** 2 * old_count * new_count / runs
        return _log_sum([(1 - runs) * log(spread) - misfit / (2 * spread**2) for spread in STEP_SPREADS])

    same = log_likelihood(1)
    return Clue(fmean([exp(min(log_likelihood(ratio) - same, 100)) for ratio in STEP_RATIOS]), worth, with_candidate)


def _fit(tally: Tally, scenarios: list[Scenario]) -> tuple[float, float, float]:
    """The tally's log likelihood, then the chance that the next run passes on the incumbent and on the candidate."""
    logs = [
        log(weight)
        + tally.old_passes * log(old)
        + tally.old_fails * log(1 - old)
        + tally.new_passes * log(new)
        + tally.new_fails * log(1 - new)
        for weight, old, new in scenarios
    ]
    total = _log_sum(logs)
    posterior = [(exp(value - total), old, new) for value, (_, old, new) in zip(logs, scenarios, strict=True)]
    return (
        total - log(sum(weight for weight, _, _ in scenarios)),
        sum(share * old for share, old, _ in posterior),
        sum(share * new for share, _, new in posterior),
    )


def _separation(chance: float, other: float) -> float:
    """How well one run tells two pass chances apart (squared Hellinger distance)."""
    return 1 - sqrt(chance * other) - sqrt((1 - chance) * (1 - other))


def _log_sum(logs: list[float]) -> float:
    """The log of a sum of exponentials, without underflow on long runs."""
    top = max(logs)
    return top + log(sum([exp(value - top) for value in logs]))
