"""The release rule: a sequential Bayes-factor test that first shows a gain and then rules out harm."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import prod
from typing import Literal, NamedTuple, get_args

from seasoned.gate.bayes import BayesFactor, PassCounts, weigh_passes, weigh_steps

RuleAim = Literal["fix", "shorten"]
RuleVerdict = Literal["release", "reject", "undecided"]

# Bayes factors against "the candidate changes nothing". An effect is shown above one bound and absent below another.
GAIN_SHOWN = 24.0  # chance alone gets this far at most about one time in 24
GAIN_ABSENT = 0.15  # lenient: a missed gain costs less than a long search for one
FLIP_SHOWN = 3.0  # what a single case must show by itself to be listed as fixed
BREAK_SHOWN = 150.0  # strict, since every case is one more chance of a false alarm
BREAK_ABSENT = 0.04  # just out of reach of one pass a guard, which a broken guard can manage by luck
EROSION_SHOWN = 20.0  # for a loss spread over the guards, or over the targets
EROSION_ABSENT = 0.1  # about seven guard passes in a row
QUITTING_ABSENT = 0.03  # strict, since giving up is the easiest way to save steps

LONE_GAIN_SHARE = 0.25  # prior chance that a gain sits on one target rather than on all
CONFIRMATIONS = 2  # runs on each arm that a flip needs, whatever the odds say
NO_ROOM_RUNS = 6  # this many alike, and as many more for each exception, leave nothing to gain or to lose
UNFINISHED_LIMIT = 8  # this many unfinished runs in a row are an outage, not bad luck


class Trial(NamedTuple):
    """One replay. `passed` is None if it did not finish for reasons outside the task, which is no evidence."""

    passed: bool | None
    steps: int


@dataclass(frozen=True)
class Decision:
    """A verdict and the evidence behind it."""

    verdict: RuleVerdict
    reason: str
    fixed: tuple[str, ...]  # targets with a confirmed fail-to-pass flip or, for the aim "shorten", fewer steps
    broken: tuple[str, ...]  # cases with a confirmed pass-to-fail flip
    replays: int  # unfinished ones included
    gain_odds: float  # Bayes factor for a gain on the targets


def _nearly_always(runs: int, exceptions: int) -> bool:
    return runs >= NO_ROOM_RUNS * (exceptions + 1)


class _CaseRuns:
    """One case's finished runs, and what they say."""

    def __init__(self, name: str, aim: RuleAim | None) -> None:
        self.name = name
        self.aim = aim  # None for a guard
        self.tally = PassCounts()
        self.passing_steps: tuple[list[int], list[int]] = ([], [])  # incumbent, candidate
        self._weigh()

    def record(self, with_candidate: bool, trial: Trial) -> None:
        self.tally = self.tally.plus(with_candidate, bool(trial.passed))
        if trial.passed:
            self.passing_steps[with_candidate].append(trial.steps)
        self._weigh()

    def _weigh(self) -> None:
        old_passes, old_fails, new_passes, new_fails = self.tally
        factors = weigh_passes(self.tally, self.aim != "fix")
        self.tried = new_passes + new_fails > 0
        self.can_lose = not _nearly_always(old_fails, old_passes)
        # `baseline_runs` are the incumbent's runs that a gain improves on: its slow passes, or its failures.
        if self.aim == "shorten":
            self.lone_gain = self.shared_gain = weigh_steps(self.tally, *self.passing_steps)
            self.can_gain = self.can_lose and not _nearly_always(new_fails, new_passes)
            self.erosion, self.baseline_runs = factors.quitting, old_passes
        else:
            self.lone_gain, self.shared_gain = factors.fixed, factors.helped
            self.can_gain = not _nearly_always(old_passes, old_fails)
            self.erosion, self.baseline_runs = factors.eroded, old_fails
        self.breakage = factors.broken
        self.gained = min(self.baseline_runs, new_passes) >= CONFIRMATIONS and self.shared_gain.odds >= FLIP_SHOWN
        self.broke = min(old_passes, new_fails) >= CONFIRMATIONS and self.breakage.odds >= BREAK_SHOWN


class _NextRun(NamedTuple):
    case: _CaseRuns
    with_candidate: bool


class _Stop(NamedTuple):
    verdict: RuleVerdict
    reason: str


class _EffectOdds:
    """The odds that an effect strikes just one of some cases (`lone`), or all of them."""

    def __init__(self, case_factors: dict[_CaseRuns, BayesFactor], *, lone: bool) -> None:
        self.case_factors, self.lone = case_factors, lone
        odds = [factor.odds for factor in case_factors.values()]
        self.odds = 0.0 if not odds else sum(odds) / len(odds) if lone else prod(odds)

    def best_run(self) -> _NextRun:
        # A run can only tell about a lone effect if it lands on the case that has it.
        worth = {case: factor.worth * (factor.odds if self.lone else 1) for case, factor in self.case_factors.items()}
        case = max(worth, key=worth.__getitem__)
        return _NextRun(case, self.case_factors[case].with_candidate)


def decide(
    targets: Iterable[str],
    guards: Iterable[str],
    replay: Callable[[str, bool], Trial],
    aim: RuleAim = "fix",
    max_replays: int = 120,
) -> Decision:
    """Call `replay(case_id, with_candidate)` until the evidence settles the candidate, or the budget is spent.

    The same answers always lead to the same next call, so answering from stored trials resumes a decision.
    A repeated id counts once, and as a target if it is in both lists.
    """
    if aim not in get_args(RuleAim):
        raise ValueError(f'aim must be "fix" or "shorten", not {aim!r}')
    target_ids = dict.fromkeys(targets)
    target_cases = [_CaseRuns(name, aim) for name in target_ids]
    guard_cases = [_CaseRuns(name, None) for name in dict.fromkeys(guards) if name not in target_ids]
    replays = unfinished = 0
    while isinstance(step := _next_step(target_cases, guard_cases, aim), _NextRun):
        if unfinished >= UNFINISHED_LIMIT:
            arm = "with" if step.with_candidate else "without"
            step = _Stop("undecided", f"Replays of {step.case.name} {arm} the candidate keep failing to finish.")
            break
        if replays >= max_replays:
            step = _Stop("undecided", "The replay budget ran out before the evidence was clear.")
            break
        trial = replay(step.case.name, step.with_candidate)
        replays += 1
        if trial.passed is None:
            unfinished += 1  # nothing was learned, so the same run comes next
        else:
            unfinished = 0
            step.case.record(step.with_candidate, trial)
    fixed = tuple(case.name for case in target_cases if case.gained)
    broken = tuple(case.name for case in target_cases + guard_cases if case.broke)
    return Decision(step.verdict, step.reason, fixed, broken, replays, _gain(target_cases)[0])


def _next_step(targets: list[_CaseRuns], guards: list[_CaseRuns], aim: RuleAim) -> _NextRun | _Stop:
    if not targets:
        return _Stop("undecided", "There is no target case on which to show a gain.")
    for case in targets + guards:
        if case.broke:
            return _Stop("reject", f"The candidate breaks {case.name}, which passes without it.")
    return _show_gain(targets) or _rule_out_harm(targets, guards, aim) or _release(targets, aim)


def _gain(targets: list[_CaseRuns]) -> tuple[float, _EffectOdds]:
    """The odds of a gain, and the likelier of its two shapes."""
    one = _EffectOdds({case: case.lone_gain for case in targets if case.can_gain}, lone=True)
    every = _EffectOdds({case: case.shared_gain for case in one.case_factors}, lone=False)
    lone, shared = LONE_GAIN_SHARE * one.odds, (1 - LONE_GAIN_SHARE) * every.odds
    return lone + shared, one if lone > shared else every


def _show_gain(targets: list[_CaseRuns]) -> _NextRun | _Stop | None:
    """The next step towards settling the gain, or None once it is shown and confirmed on a case."""
    odds, gain = _gain(targets)
    if odds >= GAIN_SHOWN:
        if any(case.gained for case in targets):
            return None
        best = max(gain.case_factors, key=lambda case: case.shared_gain.odds)
        return _NextRun(best, best.tally.new_passes <= best.baseline_runs)
    if odds > GAIN_ABSENT:
        return gain.best_run()
    # Many idle targets must not drown out one that is promising or untried.
    for case in gain.case_factors:
        if not case.tried or case.lone_gain.odds >= 1:
            return _NextRun(case, case.lone_gain.with_candidate)
    return _chase_break(targets) or _Stop("reject", "The replays show no gain on the target cases.")


def _chase_break(cases: list[_CaseRuns]) -> _NextRun | None:
    """A run of the first case that is untried, or that looks more broken than not."""
    for case in cases:
        if not case.tried or case.breakage.odds >= 1:
            return _NextRun(case, not case.tried or case.breakage.with_candidate)
    return None


def _rule_out_harm(targets: list[_CaseRuns], guards: list[_CaseRuns], aim: RuleAim) -> _NextRun | _Stop | None:
    """The next step towards settling harm, or None once every kind is ruled out."""
    if run := _chase_break(targets + guards):
        return run
    passing = [(guards, "guard", EROSION_ABSENT)]
    if aim == "shorten":
        passing.append((targets, "target", QUITTING_ABSENT))
    for cases, role, absent in passing:
        erosion = _EffectOdds({case: case.erosion for case in cases if case.can_lose}, lone=False)
        if erosion.odds >= EROSION_SHOWN:
            return _Stop("reject", f"The {role} cases pass less often with the candidate.")
        if erosion.odds > absent:
            return erosion.best_run()
    breakage = _EffectOdds({case: case.breakage for cases, _, _ in passing for case in cases}, lone=True)
    return breakage.best_run() if breakage.odds > BREAK_ABSENT else None


def _release(targets: list[_CaseRuns], aim: RuleAim) -> _Stop:
    verb, names = "fixes" if aim == "fix" else "shortens", ", ".join(case.name for case in targets if case.gained)
    return _Stop("release", f"The candidate {verb} {names}, and the replays show no harm.")
