"""Proving one candidate by paired replays."""

from seasoned.cases.cases import rerun
from seasoned.gate.contest import Contest
from seasoned.gate.drift import find_drift
from seasoned.gate.flips import confirmed_flips
from seasoned.gate.pace import TOO_FEW_CASES
from seasoned.gate.selection import Roles, Selection, cast
from seasoned.gate.sequential import Decision
from seasoned.store.records.memories import Candidate, Memory
from seasoned.store.records.trials import DecisionRecord, Outcome


def has_enough_cases(candidate: Candidate, selection: Selection) -> bool:
    unseen = [case for case in selection.related if case.episode not in candidate.episodes]
    return bool(unseen) and len(selection.related + selection.others) >= 2


def prove(
    contest: Contest, candidate: Candidate, memory: Memory, selection: Selection, record: DecisionRecord
) -> tuple[Outcome, str]:
    """Returns the outcome and its reason, and fills the record with what was found on the way."""
    roles = cast(contest, selection, candidate.aim)
    record.aim, record.targets, record.guards = roles.aim, roles.targets, roles.guards
    if rotted := _rotted(contest, roles):
        return "wait", f"Case {rotted[0]} no longer runs, and was retired."
    unseen = [case for case in roles.targets if contest.cases[case].episode not in candidate.episodes]
    if not unseen:
        return "wait", TOO_FEW_CASES if roles.targets else "No replay of its cases finished."
    decision = contest.decide(roles.targets, roles.guards, roles.aim, contest.scope.settings.replay.max_replays)
    record.fixed, record.broken = list(decision.fixed), list(decision.broken)
    if decision.verdict != "release":
        return "reject" if decision.verdict == "reject" else "wait", _with_tasks(contest, decision)

    wins = [case for case in decision.fixed if case in unseen]
    if not wins:  # the rule stops at the first clear gain, which may have been on a case that the lesson came from
        again = contest.decide(unseen, [], roles.aim, contest.scope.settings.replay.max_replays)
        if again.verdict == "undecided":
            return "wait", again.reason
        wins = list(again.fixed) if again.verdict == "release" else []
        record.fixed += wins
    if not wins:
        return "reject", "It wins only on cases that it was written from."
    if candidate.memory and not any(_reached_the_agent(contest, case, memory) for case in wins):
        return "reject", "The agent never read it in the runs that it seemed to win, so it won nothing."
    record.evidence = "replayed" if any(contest.cases[case].checks for case in wins) else "judged"

    unintended, _ = confirmed_flips(contest, roles.bystanders)
    record.intended_share = len(record.fixed) / len(record.fixed + unintended)
    record.fixed += unintended
    if drift := find_drift(contest, memory, {case.id for case in selection.related}):
        return "ask", f"It passes its checks, but with it the agent {' and '.join(drift)}."
    if record.intended_share < 0.5:
        return "ask", "Most of the cases that it fixes are not those that it meant to."
    return "release", _with_tasks(contest, decision)


def _rotted(contest: Contest, roles: Roles) -> list[str]:
    """A case whose own solution fails now would pass for a target that nothing can fix."""
    failing = [contest.cases[case] for case in roles.targets if roles.aim == "fix"]
    return [case.id for case in failing if case.checks and rerun(contest.scope, case).sound is False]


def _reached_the_agent(contest: Contest, case: str, memory: Memory) -> bool:
    return any(memory.name in (run.loaded if memory.kind == "skill" else run.shown) for run in contest.runs(case, True))


def _with_tasks(contest: Contest, decision: Decision) -> str:
    """An id alone does not tell a person what was fixed or broken."""
    reason = decision.reason
    for case in decision.broken + decision.fixed:
        reason = reason.replace(case, f'case {case} ("{" ".join(contest.cases[case].task.split())[:70]}")')
    return reason
