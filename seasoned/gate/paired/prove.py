"""Rules on a candidate by paired whole replays."""

from seasoned.gate.cases.manage import rerun
from seasoned.gate.paired.drift import confirmed_flips, find_drift
from seasoned.gate.paired.select_cases import CaseRoles, Selection, assign_roles
from seasoned.gate.paired.trials import PairedTrials
from seasoned.gate.release_rule import Decision
from seasoned.gate.ruling import Ruling
from seasoned.memory.store.records import Candidate, DecisionRecord, Memory

TOO_FEW_CASES = Ruling(
    "wait",
    "Not enough test cases. This needs two, including a similar task that the lesson did not come from. More work of "
    "this kind will supply one, or run `seasoned cases add` with a task that matches the lesson's description.",
    "too-few-cases",
)


def has_enough_cases(candidate: Candidate, selection: Selection) -> bool:
    unseen = [case for case in selection.related if case.episode not in candidate.episodes]
    return bool(unseen) and len(selection.related + selection.others) >= 2


def prove(
    paired: PairedTrials, candidate: Candidate, memory: Memory, selection: Selection, record: DecisionRecord
) -> Ruling:
    """Replay the candidate against current memory and rule on it. The findings are written into `record`."""
    roles = assign_roles(paired, selection, candidate.aim)
    record.aim, record.targets, record.guards = roles.aim, roles.targets, roles.guards
    if stale := _stale_targets(paired, roles):
        return Ruling("wait", f"Case {stale[0]} no longer runs, and was retired.")
    unseen = [case for case in roles.targets if paired.cases[case].episode not in candidate.episodes]
    if not unseen:
        return TOO_FEW_CASES if roles.targets else Ruling("wait", "No replay of its cases finished.")
    decision = paired.decide(roles.targets, roles.guards, roles.aim, paired.scope.settings.replay.max_replays)
    record.fixed, record.broken = list(decision.fixed), list(decision.broken)
    if decision.verdict != "release":
        return Ruling("reject" if decision.verdict == "reject" else "wait", _with_tasks(paired, decision))

    wins = [case for case in decision.fixed if case in unseen]
    if not wins:  # the rule stops at the first clear gain, which may have been on a case that the lesson came from
        again = paired.decide(unseen, [], roles.aim, paired.scope.settings.replay.max_replays)
        if again.verdict == "undecided":
            return Ruling("wait", again.reason)
        wins = list(again.fixed) if again.verdict == "release" else []
        record.fixed += wins
    if not wins:
        return Ruling("reject", "It wins only on cases that it was written from.")
    if candidate.memory and not any(_reached_the_agent(paired, case, memory) for case in wins):
        return Ruling("reject", "The agent never read it in the runs that it seemed to win, so it won nothing.")
    record.evidence = "replayed" if any(paired.cases[case].checks for case in wins) else "judged"

    unintended, _ = confirmed_flips(paired, roles.bystanders)
    record.intended_share = len(record.fixed) / len(record.fixed + unintended)
    record.fixed += unintended
    if drift := find_drift(paired, memory, {case.id for case in selection.related}):
        return Ruling("ask", f"It passes its checks, but with it the agent {' and '.join(drift)}.")
    if record.intended_share < 0.5:
        return Ruling("ask", "Most of the cases that it fixes are not those that it meant to.")
    return Ruling("release", _with_tasks(paired, decision))


def _stale_targets(paired: PairedTrials, roles: CaseRoles) -> list[str]:
    """The targets whose known solution no longer passes. They would look like failures that nothing can fix."""
    failing = [paired.cases[case] for case in roles.targets if roles.aim == "fix"]
    return [case.id for case in failing if case.checks and rerun(paired.scope, case).sound is False]


def _reached_the_agent(paired: PairedTrials, case: str, memory: Memory) -> bool:
    return any(memory.name in (run.loaded if memory.kind == "skill" else run.shown) for run in paired.runs(case, True))


def _with_tasks(paired: PairedTrials, decision: Decision) -> str:
    """The decision's reason, with each case's task beside its id."""
    reason = decision.reason
    for case in decision.broken + decision.fixed:
        reason = reason.replace(case, f'case {case} ("{" ".join(paired.cases[case].task.split())[:70]}")')
    return reason
