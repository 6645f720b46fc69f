"""Which cases a change is tried on."""

import json
from dataclasses import dataclass

from seasoned.gate.contest import Contest
from seasoned.gate.wording import words
from seasoned.memory.records.base import Aim
from seasoned.memory.records.cases import Case
from seasoned.memory.records.memories import Candidate, Memory
from seasoned.memory.scope import Scope

MAX_RELATED = 6
MAX_OTHERS = 6
MAX_TARGETS = 4
MAX_GUARDS = 8
SHARED_WORDS = 2  # between a task and a memory's description, where no label says that they belong together


@dataclass
class Selection:
    related: list[Case]  # those that the candidate was not written from come first
    others: list[Case]


@dataclass
class Roles:
    aim: Aim
    targets: list[str]
    guards: list[str]
    bystanders: list[str]  # they fail, and the candidate does not aim at them


def usable_cases(scope: Scope, judged: bool, held_out: bool = False) -> list[Case]:
    cases = scope.store.cases.find("project = ? AND state = 'active' AND held_out = ?", scope.project.id, held_out)
    return [case for case in cases if case.checks or judged]


def select(scope: Scope, candidate: Candidate, memory: Memory, cases: list[Case]) -> Selection:
    critiques = {each.id: each for each in scope.store.critiques.find("project = ?", scope.project.id)}
    about = words(f"{memory.name} {memory.description or memory.body} {' '.join(candidate.labels)}")
    sources = scope.store.episodes.find("id IN (SELECT value FROM json_each(?))", json.dumps(candidate.episodes))
    about_sources = set().union(*(words(episode.task) for episode in sources))
    tasks = {case.id: words(case.task) for case in cases}
    # A word that nearly every task has, such as "fix", ties a memory to none of them.
    everywhere = {
        word
        for word in about | about_sources
        if sum(word in task for task in tasks.values()) > max(5, len(cases) * 0.8)
    }

    def relation(case: Case) -> float:
        critique, task = critiques.get(case.episode or ""), tasks[case.id] - everywhere
        labelled = bool(critique and set(critique.labels) & set(candidate.labels))
        alike = max(len(task & about), 0 if candidate.labels else len(task & about_sources))
        same_symptom = bool(critique and set(critique.symptoms) & set(candidate.symptoms))
        # A symptom alone makes a target of a principle, which is about no one kind of task.
        shown = same_symptom and (memory.kind != "skill" or not candidate.labels)
        if labelled or shown or case.episode in candidate.episodes or alike >= min(SHARED_WORDS, len(task) or 1):
            return 1 + 4 * labelled + 2 * same_symptom + alike / (len(task) + 1)
        return alike / (len(task) + 1)

    scores = {case.id: relation(case) for case in cases}
    related = [case for case in cases if scores[case.id] >= 1]
    related.sort(key=lambda case: (case.episode in candidate.episodes, -scores[case.id]))
    # Ids are random, so their order is a sample; a steady one, so that the incumbent's trials serve again.
    rest = sorted((case for case in cases if case not in related[:MAX_RELATED]), key=lambda case: case.id)
    near = sorted((case for case in rest if scores[case.id]), key=lambda case: -scores[case.id])[: MAX_OTHERS // 2]
    others = [*near, *(case for case in rest if case not in near)][:MAX_OTHERS]
    return Selection(related[:MAX_RELATED], others)


def cast(contest: Contest, selection: Selection, intended: Aim) -> Roles:
    """Run the incumbent once on each case: what it fails can be fixed, and what it passes must be kept."""
    contest.enter(selection.related + selection.others)
    checked = [case.id for case in selection.related + selection.others if case.checks]
    contest.play(checked, arms=[False])
    passed = {case: runs[0].passed for case in checked if (runs := contest.runs(case, False))}
    failing = [case.id for case in selection.related if not case.checks or passed.get(case.id) is False]
    passing = [case.id for case in selection.related if passed.get(case.id)]
    # One unlucky run among passing targets does not turn a shortcut into a fix.
    aim: Aim = "shorten" if not failing or (intended == "shorten" and len(passing) > len(failing)) else "fix"
    targets = (failing if aim == "fix" else passing)[:MAX_TARGETS]
    guards = [case for case in passing if case not in targets]
    guards += [case.id for case in selection.others if not case.checks or passed.get(case.id)]
    bystanders = [case.id for case in selection.others if passed.get(case.id) is False]
    return Roles(aim, targets, guards[:MAX_GUARDS], bystanders)
