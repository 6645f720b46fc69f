"""What lies behind a candidate, a decision or a change, as the command line and the dashboard show it."""

from typing import TYPE_CHECKING, Any

from seasoned.base.project import EVERYWHERE
from seasoned.base.words import count

if TYPE_CHECKING:  # `seasoned --help` imports this module
    from seasoned.store.records.memories import Candidate, Change
    from seasoned.store.records.trials import DecisionRecord
    from seasoned.store.scope import Scope

ROLES = ("target", "guard", "bystander")


def unreleased_candidates(scope: "Scope", name: str) -> list["Candidate"]:
    where = "project = ? AND json_extract(memory, '$.name') = ? AND state != 'released'"
    return scope.store.candidates.find(where, scope.project.id, name)


def source_episodes(scope: "Scope", candidate: "Candidate") -> list[dict[str, Any]]:
    sql = "SELECT id, task, verdict, basis FROM episodes WHERE id = ?"
    return [row for episode in candidate.episodes for row in scope.store.query(sql, episode)]


def replayed_cases(scope: "Scope", decision: "DecisionRecord") -> list[dict[str, Any]]:
    """Each case that was replayed, with its trials `without` and `with` the candidate."""
    cases: dict[str, dict[str, Any]] = {}
    sql = "SELECT t.id, passed, steps, case_id, task FROM trials t LEFT JOIN cases c ON c.id = case_id WHERE t.id = ?"
    for side, trial_ids in (("without", decision.trials_without), ("with", decision.trials_with)):
        for trial in (row for trial_id in trial_ids for row in scope.store.query(sql, trial_id)):
            case_id, task = trial.pop("case_id"), trial.pop("task") or "(dropped)"
            role = _role(decision, case_id, failed=side == "without" and trial["passed"] == 0)
            blank = {"id": case_id, "task": task, "role": role, "without": [], "with": []}
            cases.setdefault(case_id, blank)[side].append(trial)
    return sorted(cases.values(), key=lambda case: ROLES.index(case["role"]))


def _role(decision: "DecisionRecord", case: str, failed: bool) -> str:
    """`failed` is of its first run, with today's memory. A case that fails then has nothing to guard."""
    if case in decision.targets:
        return "target"
    return "bystander" if failed and case not in decision.guards else "guard"


def is_rolled_back(scope: "Scope", decision: "DecisionRecord") -> bool:
    """Its release was undone, and that rollback still stands."""
    release, undone = scope.store.value("SELECT id FROM releases WHERE candidate = ?", decision.candidate), False
    while release := scope.store.value("SELECT id FROM releases WHERE undoes = ?", release):
        undone = not undone
    return undone


def tally(trials: list[dict[str, Any]]) -> str:
    graded = [trial for trial in trials if trial["passed"] is not None]
    if not graded:
        return count(len(trials), "run")
    steps = sum(trial["steps"] for trial in graded) / len(graded)
    return f"{sum(trial['passed'] for trial in graded)}/{len(graded)} in {count(round(steps), 'step')}"


def standing_changes(change: "Change") -> list[str]:
    """What changed about a memory apart from its words."""
    before, after, notes = change.before, change.after, []
    if before and after:
        if before.project != after.project:
            notes.append("moved to all projects" if after.project == EVERYWHERE else "moved to this project")
        if before.pinned != after.pinned:
            notes.append("pinned" if after.pinned else "unpinned")
        if before.evidence != after.evidence:
            notes.append(f"evidence went from {before.evidence} to {after.evidence}")
    return notes
