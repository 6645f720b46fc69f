"""Trying a change on the project's cases, to report on it. Nothing is released."""

import re
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, Self

from seasoned.base.errors import SeasonedError
from seasoned.base.words import count
from seasoned.gate.contest import Contest, RunLimitError
from seasoned.gate.flips import confirmed_flips, interval
from seasoned.gate.selection import MAX_GUARDS
from seasoned.llm.prompts import render
from seasoned.store.records.cases import Case
from seasoned.store.records.trials import StoredTrial

Verdict = Literal["helps", "hurts", "no-evidence"]
Effect = Literal["fixed", "broken", "shorter", "unchanged", "unclear"]
SHORTER = 0.8  # of the steps without the change: from here, a shortcut is worth testing for


@dataclass
class Side:
    passed: int
    runs: int
    interval: tuple[float, float]  # 95%, of the pass rate
    steps: float | None

    def __str__(self) -> str:
        return f"{self.passed}/{self.runs} ({self.interval[0] * 100:.0f}-{self.interval[1]:.0%})" if self.runs else "-"


@dataclass
class CaseResult:
    id: str
    task: str
    effect: Effect
    without: Side
    with_change: Side


@dataclass
class Assay:
    verdict: Verdict
    reason: str
    cases: list[CaseResult]
    runs: int  # paid for now, as are `tokens` and `usd`; stored trials cost nothing
    tokens: int
    usd: float
    finished: bool = True  # if not, `reason` says what stopped it, and the change may yet do harm
    agent_failed: bool = False

    @classmethod
    def never_begun(cls, reason: str) -> Self:
        return cls("no-evidence", reason, [], 0, 0, 0.0, finished=False)


def assay(contest: Contest, cases: list[Case], max_replays: int, repeats: int = 1) -> Assay:
    contest.enter(cases)
    contest.max_runs = max_replays
    effects: dict[str, Effect] = {}
    stopped = ""
    try:
        verdict, reason = _judge(contest, effects, max_replays, repeats)
        if verdict != "hurts":  # one broken case settles it, whatever became of the others
            _require_every_case(contest)
    except RunLimitError:
        stopped = f"The evidence was not clear after {count(max_replays, 'replay')}. Raise --max-replays."
    except SeasonedError as error:
        stopped = str(error)
    if stopped:
        verdict, reason = "no-evidence", stopped + " Finished runs are kept for the next try." * bool(contest.used)
    results = [_result(contest, case, effects.get(case.id)) for case in cases]
    usd, tokens, runs = contest.cost
    return Assay(
        verdict,
        reason,
        results,
        runs,
        tokens,
        usd,
        not stopped,
        agent_failed=bool(contest.abandoned) and not contest.used,
    )


def markdown(result: Assay, subject: str) -> str:
    def text(words: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&@#!~$])", r"\\\1", " ".join(words.split()))

    flips = [case for case in result.cases if case.effect != "unchanged"]
    return (
        render(__package__, "summary", result=result, subject=subject.replace("`", ""), flips=flips, text=text) + "\n\n"
    )


def _judge(contest: Contest, effects: dict[str, Effect], max_replays: int, repeats: int) -> tuple[Verdict, str]:
    checked = [case.id for case in contest.cases.values() if case.checks]
    contest.play(checked, repeats)
    fixed, broken = confirmed_flips(contest, checked)
    effects |= dict.fromkeys(fixed, "fixed")
    effects |= dict.fromkeys(broken, "broken")
    total = len(contest.cases)
    if broken:
        return "hurts", f"It breaks {len(broken)} of {total} cases" + (f", and fixes {len(fixed)}." if fixed else ".")
    if fixed:
        return "helps", f"It fixes {len(fixed)} of {total} cases, and breaks none."
    first = {
        case: (old[0], new[0])
        for case in checked
        if (old := contest.runs(case, False)) and (new := contest.runs(case, True))
    }
    _require_every_case(contest)

    # No single case is clear, but a small gain on several may be, or the same result in fewer steps.
    passing = [case for case, (old, _) in first.items() if old.passed]
    promising = [case for case, (old, new) in first.items() if new.passed and not old.passed]
    promising += [case for case in contest.cases if case not in checked]
    quicker = [
        case for case in passing if first[case][1].passed and first[case][1].steps < SHORTER * first[case][0].steps
    ]
    if targets := promising or quicker:
        guards = [case for case in passing if case not in targets][:MAX_GUARDS]
        decision = contest.decide(targets, guards, "fix" if promising else "shorten", max_replays)
        if decision.broken or decision.verdict == "release":
            effects |= dict.fromkeys(decision.fixed, "fixed" if promising else "shorter")
            effects |= dict.fromkeys(decision.broken, "broken")
            return "hurts" if decision.broken else "helps", decision.reason
        if decision.verdict == "undecided" and not contest.abandoned:
            raise RunLimitError
    return "no-evidence", "No case ends differently with it, beyond what chance explains."


def _require_every_case(contest: Contest) -> None:
    if contest.abandoned:
        cause = next((run.evidence for run in contest.paid_for if not run.finished), "")
        named = ", ".join(sorted(contest.abandoned)[:5])
        some = f"Replays of {count(len(contest.abandoned), 'case')} do not finish: {named}."
        raise SeasonedError(f"{some if contest.used else 'No replay finished.'} {cause[-500:]}".strip())


def _result(contest: Contest, case: Case, effect: Effect | None) -> CaseResult:
    old, new = (_side(contest.runs(case.id, arm)) for arm in (False, True))
    alike = bool(old.runs and new.runs) and old.passed * new.runs == new.passed * old.runs
    return CaseResult(case.id, case.task, effect or ("unchanged" if alike else "unclear"), old, new)


def _side(runs: list[StoredTrial]) -> Side:
    graded = [run.passed for run in runs if run.passed is not None]
    steps = round(fmean(run.steps for run in runs), 1) if runs else None
    return Side(sum(graded), len(graded), interval(sum(graded), len(graded)), steps)
