"""Summarises memories, candidates, decisions and releases for the command line and the dashboard.

Each is titled by what it says, since a learned name tells a person little. Light enough for `seasoned status`.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from seasoned.base.display import count, one_line
from seasoned.base.paths import EVERYWHERE
from seasoned.memory.recall.lesson_text import SHORT, lesson_text
from seasoned.memory.recall.trigger import triggers_in
from seasoned.memory.store import reports

if TYPE_CHECKING:
    from seasoned.memory.store.records import Candidate, DecisionRecord, Memory, MemoryChange, Release
    from seasoned.memory.store.store import Scope

QUOTED = 200

SETTLED_BY_A_PERSON = {"approved-by-person": "approved by you", "rejected-by-person": "rejected by you"}
CANDIDATE_STATES = {
    "new": "undecided",
    "waiting": "undecided",
    "review": "waits for you",
    "quarantined": "quarantined",
    "released": "released",
    "rejected": "rejected",
}
FAULTS = {"oversteps": "overstepped", "needless": "added needless work"}
STATED_INTENT = "A model said what it would do next, and nothing was run. This shows intent, not an outcome."
ROLES = ("target", "guard", "bystander")


def gist(memory: Mapping[str, Any]) -> str:
    """A memory in brief: the whole of a short lesson, or the description of a long skill or of someone's file."""
    text = lesson_text(memory["description"], memory.get("body", ""), triggers_in(memory.get("triggers", ())))
    if memory["kind"] == "skill" and (len(text) > SHORT or memory.get("path")):
        text = memory["description"]
    return text or str(memory["name"])


def candidate_text(scope: "Scope", candidate: "Candidate") -> str:
    if candidate.memory and candidate.is_about_a_trigger:
        verb = "Add a trigger to" if _offers_a_trigger(candidate) else "Remove the trigger of"
        return f"{verb} {_quoted(candidate.memory.model_dump())}"
    if candidate.memory:
        return gist(candidate.memory.model_dump())
    return f"Retire {lessons_named(scope, candidate.replaces)}"


def _offers_a_trigger(candidate: "Candidate") -> bool:
    code = candidate.before_rejection.get("reason_code", candidate.reason_code)
    return bool(candidate.memory and candidate.memory.triggers) and code != "trigger-overridden"


def decision_text(scope: "Scope", decision: "DecisionRecord") -> str:
    if candidate := scope.store.candidates.get(decision.candidate):
        return one_line(candidate_text(scope, candidate), QUOTED)
    memory = _live(scope, decision.subject)
    return one_line(gist(memory.model_dump()), QUOTED) if memory else decision.subject


def release_title(release: "Release") -> str:
    """A release's summary, with the memory's text in place of its name: Add “Use pnpm.”"""
    return title_in_words(release.summary, [change.model_dump() for change in release.changes])


def title_in_words(summary: str, changes: Sequence[Mapping[str, Any]]) -> str:
    # A rollback quotes the summary of what it undoes, which was about the other side of the change.
    sides = ("before", "after") if summary.startswith("Roll back ") else ("after", "before")
    pairs = [(change[sides[1]], change[sides[0]] or change[sides[1]]) for change in changes]
    for old, memory in sorted(pairs, key=lambda each: -len(each[1]["name"])):  # one name may begin with another
        if (named := f"{memory['kind']} {memory['name']}") in summary:
            if old and old["body"] == memory["body"] and old["triggers"] != memory["triggers"]:
                summary = summary.replace(f"Edit {named}", f"Change the trigger of {named}", 1)
            return summary.replace(named, _quoted(memory), 1)
    return summary


def _quoted(memory: Mapping[str, Any]) -> str:
    return f"“{one_line(gist(memory), QUOTED)}”"


def lessons_named(scope: "Scope", names: list[str]) -> str:
    """Each in its own words if it is in use, and else by its name."""
    return " and ".join(_quoted(memory.model_dump()) if (memory := _live(scope, name)) else name for name in names)


def _live(scope: "Scope", name: str) -> "Memory | None":
    from seasoned.memory.releases import live_memory

    return live_memory(scope.store, scope.project.id, name)


def source_episodes(scope: "Scope", candidate: "Candidate") -> list[dict[str, Any]]:
    return reports.episode_briefs(scope.store, candidate.episodes)


def probed_moments(scope: "Scope", decision: "DecisionRecord") -> list[dict[str, Any]]:
    """Each moment that was probed, the telling ones first, with its probes `without` and `with` the lesson.

    On each side, the first probe is the one that best shows what the lesson changed.
    """
    moments: dict[str, dict[str, Any]] = {}
    for probe in scope.store.probes.having(id=decision.probes):
        about = probe.model_dump(include={"conversation", "role", "situation", "recorded"})
        moment = moments.setdefault(probe.moment, {"id": probe.moment, **about, "without": [], "with": []})
        moment["with" if probe.with_lesson else "without"].append(
            probe.model_dump(include={"action", "passed", "grader", "fault"})
        )
    for moment in moments.values():
        broke = moment["id"] in decision.broken or any(each["fault"] for each in moment["with"])
        is_fixed = moment["id"] in decision.fixed
        moment["effect"] = "broken" if moment["id"] in decision.broken else "fixed" if is_fixed else ""
        moment["change"] = {"broken": "worse", "fixed": "better"}.get(moment["effect"]) or _change(moment)
        moment["is_telling"] = moment["role"] == "target" or not all(each["passed"] for each in moment["with"])
        for side, telling in (("without", broke), ("with", not broke)):
            moment[side].sort(key=lambda probe, telling=telling: (probe["passed"] is None, probe["passed"] != telling))
    return sorted(moments.values(), key=lambda each: (each["effect"] != "broken", not each["effect"], not each["with"]))


def _change(moment: Mapping[str, Any]) -> str:
    """How the graded answers compare. The release rule stops once it is sure, so it names only some such moments."""
    old, new = ([at["passed"] for at in moment[side] if at["passed"] is not None] for side in ("without", "with"))
    gain = sum(new) * len(old) - sum(old) * len(new)
    return "better" if gain > 0 else "worse" if gain < 0 else ""


def what_was_tried(scope: "Scope", decision: "DecisionRecord") -> str:
    """A decision's replays or probes, in brief."""
    if replays := decision.trials_with + decision.trials_without:
        return f"{count(len(replays), 'replay')}: {len(decision.fixed)} fixed, {len(decision.broken)} broken"
    if not (changes := [each["change"] for each in probed_moments(scope, decision) if each["with"]]):
        return f"{count(len(decision.probes), 'probe')}, no longer kept"
    return f"{count(len(changes), 'moment')}: {changes.count('better')} better, {changes.count('worse')} worse"


def probe_tally(moment: Mapping[str, Any], side: str) -> str:
    """How the answers on one side were graded."""
    graded = [each for each in moment[side] if each["passed"] is not None]
    if not graded:
        return "not graded" if moment[side] else "not asked"
    good = "would have spared it" if moment["role"] == "target" else "did no harm"
    faults = [f", {n} {words}" for fault, words in FAULTS.items() if (n := sum(at["fault"] == fault for at in graded))]
    return f"{sum(each['passed'] for each in graded)} of {count(len(graded), 'answer')} {good}{''.join(faults)}"


def replayed_cases(scope: "Scope", decision: "DecisionRecord") -> list[dict[str, Any]]:
    """Each case that was replayed, with its trials `without` and `with` the candidate."""
    cases: dict[str, dict[str, Any]] = {}
    for side, trial_ids in (("without", decision.trials_without), ("with", decision.trials_with)):
        for trial in reports.trial_briefs(scope.store, trial_ids):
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


def decision_state(scope: "Scope", decision: "DecisionRecord") -> str:
    """A decision's outcome in words. If it left the candidate undecided, this says what has happened since."""
    if decision.outcome in ("release", "reject"):
        return "released" if decision.outcome == "release" else "rejected"
    if not (candidate := scope.store.candidates.get(decision.candidate)):
        return "withdrawn"
    if scope.store.decisions.having(candidate=candidate.id, order="rowid DESC", limit=1)[0].id != decision.id:
        return "decided again later"
    return SETTLED_BY_A_PERSON.get(candidate.reason_code) or CANDIDATE_STATES[candidate.state]


def is_rolled_back(scope: "Scope", decision: "DecisionRecord") -> bool:
    """Whether the decision's candidate was released and is now rolled back."""
    release = reports.release_of(scope.store, decision.candidate)
    return bool(release and reports.rolled_back_by(scope.store, release))


def tally(trials: list[dict[str, Any]]) -> str:
    graded = [trial for trial in trials if trial["passed"] is not None]
    if not graded:
        return count(len(trials), "run")
    steps = sum(trial["steps"] for trial in graded) / len(graded)
    return f"{sum(trial['passed'] for trial in graded)}/{len(graded)} passed, about {count(round(steps), 'step')}"


def standing_changes(change: "MemoryChange") -> list[str]:
    """Describe the changes to a memory's scope, pin and evidence."""
    before, after, notes = change.before, change.after, []
    if before and after:
        if before.project != after.project:
            notes.append("moved to all projects" if after.project == EVERYWHERE else "moved to this project")
        if before.pinned != after.pinned:
            notes.append("pinned" if after.pinned else "unpinned")
        if before.evidence != after.evidence:
            notes.append(f"evidence went from {before.evidence} to {after.evidence}")
    return notes
