"""Deepening: repairs learned skills.

A skill that is blamed for poor outcomes is edited, then rewritten, then tried against its absence.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from seasoned.gate.inbox import UNDECIDED
from seasoned.gate.wording import whole_text
from seasoned.memory.library import find_skill
from seasoned.memory.release_log import releases_of
from seasoned.memory.skill_file import SkillFileError, read_skill, skill_file_in
from seasoned.memory.store.records import Candidate, Episode, Memory, StoredTrial
from seasoned.reflect.context import CandidateDraft, DueProposal, ProposalContext
from seasoned.reflect.evidence import Experience, Source, held_out_complaints, pick_sources
from seasoned.reflect.skill_text import write_skill
from seasoned.reflect.text import short_id

BLAMES = 2
RUNGS = ("edit", "edit", "rewrite", "retire")

MOST_RUNS = 3


@dataclass
class SkillRepair:
    """The attempts on one version of one skill."""

    context: ProposalContext
    skill: Memory
    file: str  # set for someone's own skill
    blames: list[Experience]
    successes: list[Experience]

    @property
    def subject(self) -> str:
        return f"skill:{self.skill.name}:{short_id(self.skill.description, self.skill.body)}"

    @property
    def exhausted(self) -> bool:
        """Nothing helped, so the skill is kept. Someone's own file is never retired."""
        states = [each.state for each in self.context.tried.get(self.subject, [])]
        rungs = RUNGS[:-1] if self.file else RUNGS
        return self.context.is_ended(self.subject) or (len(states) >= len(rungs) and not set(states) & set(UNDECIDED))

    def next_task(self) -> DueProposal | None:
        tries = self.context.tried.get(self.subject, [])
        if self.exhausted or any(each.state in UNDECIDED for each in tries):
            return None
        return DueProposal(self.subject, self.blames, lambda: self._write(RUNGS[len(tries)]))

    def _write(self, action: str) -> CandidateDraft | None:
        name, old = self.skill.name, self.skill.body
        rationale = f"{len(self.blames)} episodes that loaded {name} failed or were corrected."
        fields: dict[str, Any] = {
            "action": action,
            "replaces": [name],
            "file": self.file,
            "aim": "fix",
            "rationale": rationale,
        }
        sources, said = (
            list(map(self.context.source, pick_sources(self.blames, 2))),
            self.context.said_about(self.blames),
        )
        if action == "retire":
            fields["rationale"] = f"{rationale} No edit or rewrite helped, so the work may go better without it."
            return self.context.draft(None, sources, **fields)
        sources += map(self.context.source, self.successes[-1:])
        tries = [each.candidate for each in self.context.tried.get(self.subject, [])]
        refused = [each.memory.body for each in tries if each and each.memory]
        no_help = [line for body in refused for line in body.splitlines() if line not in old]
        skill = write_skill(self.context, name, action, sources, [self.skill], said, refused=no_help)
        if not skill or skill.body in (old, *refused):
            return None
        skill.triggers = self.skill.triggers
        return self.context.draft(skill, sources, said, trusted=whole_text(self.skill), **fields)


def skill_repairs(context: ProposalContext) -> list[SkillRepair]:
    """One for each skill whose present text has been blamed often enough, most blamed first."""
    uses = defaultdict(list)
    for each in [*held_out_complaints(context.scope), *context.experiences]:
        for name in set(each.episode.loaded):
            uses[name].append(each)
    found = []
    for name, used in uses.items():
        if sum(each.poor for each in used) >= BLAMES and (present := _present(context, name)):
            skill, file, since = present
            used = [each for each in used if each.episode.updated >= since]
            blames, successes = [each for each in used if each.poor], [each for each in used if not each.poor]
            if len(blames) >= BLAMES:
                found.append(SkillRepair(context, skill, file, blames, successes))
    return sorted(found, key=lambda repair: len(repair.blames), reverse=True)


def _present(context: ProposalContext, name: str) -> tuple[Memory, str, float] | None:
    """A skill as it is now, its file if it is someone's own, and since when it has been so."""
    if memory := context.memories.get(name):
        return (memory, "", memory.created) if memory.kind == "skill" and not memory.pinned else None
    skill = find_skill(context.scope, name)
    try:
        if not (skill and skill.folder and (file := skill_file_in(skill.folder))):
            return None
        text = read_skill(file)
        return (
            Memory(name=name, kind="skill", description=text.description, body=text.body),
            file,
            os.path.getmtime(file),
        )
    except (OSError, SkillFileError):
        return None  # it was moved or broken since it was indexed


def distillations(context: ProposalContext) -> Iterator[DueProposal]:
    """Where replays did better without a skill, a new one is written from the runs that won."""
    store = context.scope.store
    for retirement in store.candidates.having(project=context.scope.project.id, action="retire", state="released"):
        subject = f"distil:{retirement.subject}:{retirement.id}"
        for decision in store.decisions.having(candidate=retirement.id) if subject not in context.tried else ():
            won = store.trials.having(id=decision.trials_with, case_id=decision.fixed, passed=True)
            if won and retirement.subject not in context.memories:
                yield DueProposal(subject, [], partial(_distil, context, retirement, won))


def _distil(context: ProposalContext, retirement: Candidate, won: list[StoredTrial]) -> CandidateDraft | None:
    scope, name = context.scope, retirement.subject
    lost = [
        each.before for at in releases_of(scope.store, scope.project.id, name) for each in at.changes if each.before
    ]
    runs = list({each.case_id: each for each in won}.values())[:MOST_RUNS]
    cases = {each.id: each for each in scope.store.cases.having(id=[run.case_id for run in runs])}
    if not lost or lost[-1].kind != "skill" or not (runs := [each for each in runs if each.case_id in cases]):
        return None
    sources = []
    for run in runs:
        case = cases[run.case_id]
        episode = Episode(project=scope.project.id, root="", source="tool", task=case.task, verdict="passed")
        sources.append(Source(episode, run.transcript, run.diff, [case.episode] if case.episode else []))
    if not (skill := write_skill(context, name, "distil", sources, lost[-1:])):
        return None
    rationale = f"Replays did better without the earlier {name}. This is written from the runs that won."
    return context.draft(skill, sources, aim="shorten", rationale=rationale)
