"""What one case's replays say: a Bayes factor for each effect that a candidate may have, against "no effect"."""

from collections.abc import Sequence
from functools import lru_cache
from math import exp, fsum, log, sqrt
from typing import NamedTuple

# A case's true pass rate is unknown, so each likelihood is summed over this grid. It is finest near 0 and 1.
RATES = (0.01, 0.05, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.88, 0.95, 0.99)
# The prior weight of each rate, for a case that passed when first seen and for one that failed. Both are wide, as
# agents range from steady to flaky, and a narrow prior would mistake a case's own noise for the candidate's doing.
ONCE_PASSED = (0.2, 0.6, 1.5, 2.5, 4, 5, 6, 7, 9, 11, 13, 16, 24)
ONCE_FAILED = (10, 11, 11, 11, 11, 10, 9, 8, 7, 5, 3.5, 2, 1.5)

FIXED_RATE = 0.95  # a fixed case still fails now and then
BROKEN_RATE = 0.05  # and a broken one still passes now and then
STEADY_RATE = 0.7  # only a case that passes this often can be broken, and only one below it fixed
PARTIAL_GAIN = 0.3  # what a partial fix adds to a pass rate
FULL_FIX_ODDS = 0.5  # prior odds that a helped case is fixed outright rather than in part
ERODED_SHARE = 2 / 3  # what is left of a pass rate when a memory distracts the agent
QUITTING_SHARE = 1 / 2  # what is left of it when a memory saves steps by giving up
STEP_RATIOS = (0.7, 0.5, 0.35)  # the savings looked for: the candidate's steps over the incumbent's
STEP_SPREADS = (0.15, 0.25, 0.4, 0.7)  # how much the log of one case's step count may vary between reruns
MAX_LOG_ODDS = 50  # far past every threshold; keeps a long run from overflowing


class PassCounts(NamedTuple):
    """Finished runs of one case: "old" is the incumbent, "new" the candidate."""

    old_passes: int = 0
    old_fails: int = 0
    new_passes: int = 0
    new_fails: int = 0

    def plus(self, with_candidate: bool, passed: bool) -> "PassCounts":
        """This tally with one more run."""
        old_passes, old_fails, new_passes, new_fails = self
        if with_candidate:
            return PassCounts(old_passes, old_fails, new_passes + passed, new_fails + (not passed))
        return PassCounts(old_passes + passed, old_fails + (not passed), new_passes, new_fails)


class BayesFactor(NamedTuple):
    """The evidence for one effect on one case, and the best way to get more."""

    odds: float  # Bayes factor against no effect
    worth: float  # how much one more replay would tell
    with_candidate: bool  # the arm on which it would tell most


class BayesFactors(NamedTuple):
    """A Bayes factor for each effect on a case's pass rate."""

    fixed: BayesFactor
    helped: BayesFactor
    broken: BayesFactor
    eroded: BayesFactor
    quitting: BayesFactor


Scenario = tuple[float, float, float]  # prior weight, incumbent's pass rate, candidate's pass rate


@lru_cache(maxsize=1 << 16)
def weigh_passes(tally: PassCounts, once_passed: bool) -> BayesFactors:
    """Weigh every effect on a case's pass rate. Cached, since the same few tallies recur."""
    prior = list(zip(ONCE_PASSED if once_passed else ONCE_FAILED, RATES, strict=True))
    same, *same_chances = _fit(tally, [(weight, rate, rate) for weight, rate in prior])

    def factor(scenarios: list[Scenario]) -> BayesFactor:
        likelihood, *chances = _fit(tally, scenarios)
        old_worth, new_worth = map(_separation, chances, same_chances)
        return BayesFactor(_odds(likelihood, same), max(old_worth, new_worth), new_worth >= old_worth)

    def loss(share_left: float) -> BayesFactor:
        # Leans towards high rates, where there is most to lose.
        return factor([(weight * sqrt(rate), rate, rate * share_left) for weight, rate in prior])

    in_part = [(weight, rate, min(rate + PARTIAL_GAIN, RATES[-1])) for weight, rate in prior]
    outright = [(weight * FULL_FIX_ODDS, rate, max(rate, FIXED_RATE)) for weight, rate in prior]
    steady = [(weight, rate) for weight, rate in zip(ONCE_PASSED, RATES, strict=True) if rate >= STEADY_RATE]
    return BayesFactors(
        fixed=factor([(weight, rate, FIXED_RATE) for weight, rate in prior if rate < STEADY_RATE]),
        helped=factor(in_part + outright),
        broken=factor([(weight, rate, BROKEN_RATE) for weight, rate in steady]),
        eroded=loss(ERODED_SHARE),
        quitting=loss(QUITTING_SHARE),
    )


def weigh_steps(tally: PassCounts, old_steps: Sequence[int], new_steps: Sequence[int]) -> BayesFactor:
    """Weigh a saving in steps, taken as log-normal. Give it passing runs only: giving up early saves nothing."""
    old_count, new_count = len(old_steps), len(new_steps)
    with_candidate = new_count <= old_count
    fails = tally.new_fails if with_candidate else tally.old_fails
    passes = min(old_count, new_count)
    # The chance that the run passes, and so counts, shared among the runs already in hand.
    worth = (passes + 1) / (passes + fails + 1) / (old_count + new_count + 1)
    if not passes:
        return BayesFactor(1.0, worth, with_candidate)
    old, new = ([log(max(count, 1)) for count in steps] for steps in (old_steps, new_steps))
    old_mean, new_mean, runs = _mean(old), _mean(new), old_count + new_count
    scatter = sum((x - old_mean) ** 2 for x in old) + sum((x - new_mean) ** 2 for x in new)

    def log_likelihood(ratio: float) -> float:
        misfit = scatter + (new_mean - old_mean - log(ratio)) ** 2 * old_count * new_count / runs
        return _log_sum([(1 - runs) * log(spread) - misfit / (2 * spread**2) for spread in STEP_SPREADS])

    same = log_likelihood(1)
    return BayesFactor(_mean([_odds(log_likelihood(ratio), same) for ratio in STEP_RATIOS]), worth, with_candidate)


def _fit(tally: PassCounts, scenarios: list[Scenario]) -> tuple[float, float, float]:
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


def _odds(log_likelihood: float, log_likelihood_if_same: float) -> float:
    return exp(min(log_likelihood - log_likelihood_if_same, MAX_LOG_ODDS))


def _separation(chance: float, other: float) -> float:
    """How well one run tells two pass chances apart (squared Hellinger distance)."""
    return 1 - sqrt(chance * other) - sqrt((1 - chance) * (1 - other))


def _log_sum(logs: list[float]) -> float:
    """The log of a sum of exponentials, without underflow on long runs."""
    top = max(logs)
    return top + log(sum([exp(value - top) for value in logs]))


def _mean(values: Sequence[float]) -> float:
    """The mean. Importing `statistics` would slow `seasoned status`, which loads this package."""
    return fsum(values) / len(values)
