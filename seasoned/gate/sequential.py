"""The release rule: a sequential Bayes-factor test that first shows a gain and then rules out harm."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import prod
from typing import Literal, NamedTuple

from seasoned.gate.belief import Clue, Tally, weigh_passes, weigh_steps

Aim = Literal["fix", "shorten"]
Verdict = Literal["release", "reject", "undecided"]

# Each threshold is a Bayes factor against "the candidate changes nothing".
GAIN_SHOWN = 16.0
GAIN_ABSENT = 0.15
BREAK_SHOWN = 60.0
BREAK_ABSENT = 0.04
EROSION_SHOWN = 20.0
EROSION_ABSENT = 0.11
QUITTING_ABSENT = 0.15
FLIP_SHOWN = 3.0
LONE_GAIN_SHARE = 0.25
CONFIRMATIONS = 2
NO_ROOM_RUNS = 6
UNFINISHED_LIMIT = 8


class Trial(NamedTuple):
    """One replay. `passed` is None if it did not finish for reasons outside the task, which is no evidence."""

    passed: bool | None
    steps: int


@dataclass(frozen=True)
class Decision:
    """A verdict and the evidence behind it."""

    verdict: Verdict
    reason: str
    fixed: tuple[str, ...]  # confirmed fail-to-pass flips; for the aim "shorten", the cases that got shorter
    broken: tuple[str, ...]  # confirmed pass-to-fail flips
    replays: int  # unfinished ones included
    gain_odds: float  # Bayes factor for a gain on the targets


class _Case:
    """One case's finished runs, and what they say."""

    def __init__(self, name: str, aim: Aim | None) -> None:
        self.name = name
        self.aim = aim  # None for a guard
        self.tally = Tally()
        self.passing_steps: tuple[list[int], list[int]] = ([], [])  # incumbent, candidate
        self._weigh()

    def record(self, with_candidate: bool, trial: Trial) -> None:
        counts = list(self.tally)
        counts[2 * with_candidate + (not trial.passed)] += 1
        self.tally = Tally(*counts)
        if trial.passed:
            self.passing_steps[with_candidate].append(trial.steps)
        self._weigh()

    def _weigh(self) -> None:
        old_passes, old_fails, new_passes, new_fails = tally = self.tally
        self.lone_gain, self.shared_gain, self.breakage, self.erosion = weigh_passes(tally, self.aim != "fix")
        self.can_lose = old_passes > 0 or old_fails < NO_ROOM_RUNS
        if self.aim == "shorten":
            self.lone_gain = self.shared_gain = weigh_steps(tally, *self.passing_steps)
            self.can_gain = self.can_lose and (new_passes > 0 or new_fails < NO_ROOM_RUNS)
        else:
            self.can_gain = old_fails > 0 or old_passes < NO_ROOM_RUNS
        before = old_passes if self.aim == "shorten" else old_fails
        self.gained = min(before, new_passes) >= CONFIRMATIONS and self.shared_gain.odds >= FLIP_SHOWN
        self.broke = min(old_passes, new_fails) >= CONFIRMATIONS and self.breakage.odds >= BREAK_SHOWN


class _Question(NamedTuple):
    """The odds of an effect on a group of cases, and each case's part in them."""

    odds: float
    cases: list[_Case]
    clues: list[Clue]
    lone: bool

    def best_replay(self) -> tuple[_Case, bool]:
        worth = [clue.worth * clue.odds if self.lone else clue.worth for clue in self.clues]
        best = worth.index(max(worth))
        return self.cases[best], self.clues[best].with_candidate


def _on_one(cases: list[_Case], clues: list[Clue]) -> _Question:
    return _Question(sum([clue.odds for clue in clues]) / max(len(cases), 1), cases, clues, lone=True)


def _on_all(cases: list[_Case], clues: list[Clue]) -> _Question:
    return _Question(prod([clue.odds for clue in clues]) if cases else 0.0, cases, clues, lone=False)


def _gain(targets: list[_Case]) -> tuple[float, _Question]:
    cases = [case for case in targets if case.can_gain]
    one, every = _on_one(cases, [c.lone_gain for c in cases]), _on_all(cases, [c.shared_gain for c in cases])
    lone, shared = LONE_GAIN_SHARE * one.odds, (1 - LONE_GAIN_SHARE) * every.odds
    return lone + shared, one if lone > shared else every


def _erosion(group: list[_Case]) -> _Question:
    cases = [case for case in group if case.can_lose]
    return _on_all(cases, [case.erosion for case in cases])


def _next_step(targets: list[_Case], guards: list[_Case], aim: Aim) -> tuple[_Case, bool] | Verdict:
    cases = targets + guards
    if any(case.broke for case in cases):
        return "reject"
    odds, gain = _gain(targets)
    if odds < GAIN_SHOWN or not any(case.gained for case in targets):
        if odds > GAIN_ABSENT:
            return gain.best_replay()
        for case in gain.cases:
            if case.lone_gain.odds >= 1:
                return case, case.lone_gain.with_candidate
        for case in targets:
            if case.breakage.odds > 1:
                return case, case.breakage.with_candidate
        return "reject"
    for case in cases:
        if case.breakage.odds >= 1:
            return case, case.breakage.with_candidate
    harms = [(_erosion(guards), EROSION_ABSENT)]
    if aim == "shorten":
        harms.append((_erosion(targets), QUITTING_ABSENT))
    if any(harm.odds >= EROSION_SHOWN for harm, _ in harms):
        return "reject"
    harms.insert(0, (_on_one(cases, [case.breakage for case in cases]), BREAK_ABSENT))
    for harm, absent in harms:
        if harm.odds > absent:
            return harm.best_replay()
    return "release"


def decide(
    targets: Iterable[str],
    guards: Iterable[str],
    replay: Callable[[str, bool], Trial],
    aim: Aim = "fix",
    max_replays: int = 120,
) -> Decision:
    """Replay cases one at a time until the candidate has earned a release or a rejection, or the budget is spent."""
    aims: dict[str, Aim | None] = dict.fromkeys(targets, aim)
    target_cases = [_Case(name, aim) for name in aims]
    guard_cases = [_Case(name, None) for name in dict.fromkeys(guards) if name not in aims]
    replays = unfinished = 0
    verdict: Verdict = "undecided"
    while target_cases:
        step = _next_step(target_cases, guard_cases, aim)
        if isinstance(step, str):
            verdict = step
            break
        if replays >= max_replays or unfinished >= UNFINISHED_LIMIT:
            break
        case, with_candidate = step
        trial = replay(case.name, with_candidate)
        replays += 1
        unfinished = unfinished + 1 if trial.passed is None else 0
        if not unfinished:
            case.record(with_candidate, trial)
    fixed = tuple(case.name for case in target_cases if case.gained)
    broken = tuple(case.name for case in target_cases + guard_cases if case.broke)
    reason = f"The candidate broke {broken[0]}." if broken else f"The verdict is {verdict}."
    return Decision(verdict, reason, fixed, broken, replays, _gain(target_cases)[0])
