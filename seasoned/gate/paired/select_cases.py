"""Chooses the cases on which a change is tried, and gives each its role."""

from dataclasses import dataclass

from seasoned.base.shell import simple_commands
from seasoned.base.shell.check_kinds import script_of
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.paired.trials import PairedTrials
from seasoned.gate.wording import code_in, paths_in
from seasoned.memory.recall.words import everyday_stems, stems_of
from seasoned.memory.releases import live_memory
from seasoned.memory.store.insights import critiques_of_cases
from seasoned.memory.store.record_base import Aim
from seasoned.memory.store.records import Candidate, Case, Memory
from seasoned.memory.store.store import Scope

MAX_RELATED = 6
MAX_OTHERS = 6
MAX_TARGETS = 4
MAX_GUARDS = 8
RELATED, SAME_SYMPTOM, SAME_LABEL = 1, 2, 4  # what each adds to a case's closeness
# Without a shared label, a related task shares at least this many words, and this part of its words, with the memory.
SHARED_WORDS = 2
SHARED_PART = 0.15


@dataclass
class Selection:
    related: list[Case]  # those that the candidate was not written from come first
    others: list[Case]


@dataclass
class CaseRoles:
    aim: Aim
    targets: list[str]
    guards: list[str]
    bystanders: list[str]  # they fail, and the candidate does not aim at them


def usable_cases(scope: Scope, judged: bool, held_out: bool = False) -> list[Case]:
    cases = scope.store.cases.having(project=scope.project.id, state="active", held_out=held_out)
    return [case for case in cases if case.checks or judged]


def select(scope: Scope, candidate: Candidate, memory: Memory, cases: list[Case]) -> Selection:
    """Choose the cases that are related to the candidate, and a sample of the others."""
    closeness = _closeness(scope, candidate, memory, cases)
    related = [case for case in cases if closeness[case.id] >= RELATED]
    related = _on_todays_scripts(scope, candidate, related)
    related.sort(key=lambda case: (case.episode in candidate.episodes, -closeness[case.id]))
    # Ids are random, so their order is a sample; a steady one, so that the incumbent's trials serve again.
    rest = sorted((case for case in cases if closeness[case.id] < RELATED), key=lambda case: case.id)
    near = sorted((case for case in rest if closeness[case.id]), key=lambda case: -closeness[case.id])
    others = {case.id: case for case in near[: MAX_OTHERS // 2] + rest}
    return Selection(related[:MAX_RELATED], list(others.values())[:MAX_OTHERS])


def _on_todays_scripts(scope: Scope, candidate: Candidate, related: list[Case]) -> list[Case]:
    """Keep the cases that have the newest version of each script that the replaced memory runs.

    Older cases would favour the old instructions over any repair.
    """
    if candidate.aim != "fix" or not related:
        return related
    replaced = filter(None, (live_memory(scope.store, candidate.project, name) for name in candidate.replaces))
    text, snapshots = "\n".join(each.body for each in replaced), Snapshots(scope.project)
    newest = max(related, key=lambda case: case.created)
    run = set(filter(None, (script_of(words) for line in code_in(text) for words in simple_commands(line))))
    today = {path: snapshots.read(newest.start, path) for path in {*run, *paths_in(text)}}
    # Where a file is named in prose, only its first line tells a script from any other.
    scripts = [path for path, data in today.items() if path in run or (data or b"").startswith(b"#!")]
    return [
        case
        for case in related
        if case is newest or all(snapshots.read(case.start, path) == today[path] for path in scripts)
    ]


def _closeness(scope: Scope, candidate: Candidate, memory: Memory, cases: list[Case]) -> dict[str, float]:
    """Score each case: RELATED or more if it is of the candidate's kind, else the share of words in common."""
    store = scope.store
    critiques = critiques_of_cases(store, scope.project.id)
    labelled = {each.id for each in critiques if set(each.labels) & set(candidate.labels)}
    showing = {each.id for each in critiques if set(each.symptoms) & set(candidate.symptoms)}
    # A principle applies to any kind of task, so a shared symptom is enough. That does not hold for a correction:
    # its symptom, "the user corrected the agent", also appears in unrelated work.
    by_symptom = not candidate.labels or (memory.kind != "skill" and candidate.origin != "correction")
    meant = {*candidate.episodes, *labelled, *(showing if by_symptom else ())}
    sources = store.episodes.having(id=candidate.episodes)
    subject = [memory.name, memory.description or memory.body, *candidate.labels, *(each.task for each in sources)]
    said = set().union(*map(stems_of, subject))
    closeness = {}
    for case in cases:
        task = stems_of(case.task) - everyday_stems()
        shared = len(task & said)
        closeness[case.id] = shared / (len(task) + 1)
        # "Set the price of tea" is like "Set the price of coffee": next to a topic word, everyday words count too.
        words = shared and len(stems_of(case.task) & said)
        if case.episode in meant or (
            words >= min(SHARED_WORDS, len(task)) and shared >= max(len(task) * SHARED_PART, 1)
        ):
            closeness[case.id] += RELATED
            closeness[case.id] += SAME_LABEL if case.episode in labelled else 0
            closeness[case.id] += SAME_SYMPTOM if case.episode in showing else 0
    return closeness


def assign_roles(paired: PairedTrials, selection: Selection, intended: Aim) -> CaseRoles:
    """Run each case once with current memory. Related cases that fail become targets, and passing ones guards."""
    paired.enter(selection.related + selection.others)
    checked = [case.id for case in selection.related + selection.others if case.checks]
    paired.play(checked, arms=[False])
    passed = {case: runs[0].passed for case in checked if (runs := paired.runs(case, False))}
    failing = [case.id for case in selection.related if not case.checks or passed.get(case.id) is False]
    passing = [case.id for case in selection.related if passed.get(case.id)]
    # One unlucky run among passing targets does not turn a shortcut into a fix.
    aim: Aim = "shorten" if not failing or (intended == "shorten" and len(passing) > len(failing)) else "fix"
    targets = (failing if aim == "fix" else passing)[:MAX_TARGETS]
    guards = [case for case in passing if case not in targets]
    guards += [case.id for case in selection.others if not case.checks or passed.get(case.id)]
    bystanders = [case.id for case in selection.others if passed.get(case.id) is False]
    return CaseRoles(aim, targets, guards[:MAX_GUARDS], bystanders)
