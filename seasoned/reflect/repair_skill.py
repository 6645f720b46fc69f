"""Repairs learned skills, and merges those that say much the same.

A skill that is blamed for poor outcomes is edited, then rewritten, then tried against its absence.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from seasoned.memory.library import find_skill
from seasoned.memory.skill_file import SkillFileError, read_skill, skill_file_in
from seasoned.recall.lesson_text import OLD_FILLER
from seasoned.recall.words import overlap
from seasoned.reflect.context import UNDECIDED, DueProposal, ProposalContext
from seasoned.reflect.evidence import Experience, pick_sources
from seasoned.reflect.new_skill import write_skill
from seasoned.reflect.skill_text import SkillEdit, as_item, edited
from seasoned.reflect.text import content_words, short_id
from seasoned.store.records import Candidate, LiveMemory, Memory

BLAMES = 2
RUNGS = ("edit", "edit", "rewrite", "retire")

DUPLICATES = 0.6
NEWEST_SKILLS = 200
BOILERPLATE = set(content_words("preconditions parameters steps cautions verify none known tasks like"))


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
        return len(states) >= len(rungs) and not set(states) & set(UNDECIDED)

    def next_task(self) -> DueProposal | None:
        tries = self.context.tried.get(self.subject, [])
        if self.exhausted or any(each.state in UNDECIDED for each in tries):
            return None
        return DueProposal(self.subject, self.blames, lambda: self._write(RUNGS[len(tries)]))

    def _write(self, action: str) -> Candidate | None:
        name, old = self.skill.name, self.skill.body
        rationale = f"{len(self.blames)} episodes that loaded {name} failed or were corrected."
        fields = {"action": action, "replaces": [name], "file": self.file, "aim": "fix", "rationale": rationale}
        sources = pick_sources(self.blames, 2)
        if action == "retire":
            fields["rationale"] = f"{rationale} No edit or rewrite helped, so the work may go better without it."
            return self.context.candidate(None, sources, **fields)
        sources += self.successes[-1:]
        tries = [each.candidate for each in self.context.tried.get(self.subject, [])]
        refused = [each.memory.body for each in tries if each and each.memory]
        skill: Memory | None
        if action == "edit":
            skill = self._edit(sources, refused)
        else:
            skill = write_skill(self.context, name, "rewrite", sources, self.blames, old)
        return self.context.candidate(skill, sources, **fields) if skill and skill.body not in (old, *refused) else None

    def _edit(self, sources: list[Experience], refused: list[str]) -> Memory:
        old = self.skill.body
        no_help = [
            line for body in refused for line in body.splitlines() if line not in old and not line.startswith("#")
        ]
        commands, edit = self.context.commands(sources), SkillEdit(wrong_line="", better_line="", caution="")
        with commands.standing_in():
            edit = self.context.ask("edit", SkillEdit, sources, old=old, refused=no_help)
        clean = self.context.cleaner(sources, self.blames, old)
        edit.better_line, edit.caution = clean(as_item(edit.better_line)), clean(as_item(edit.caution))
        body = edited(old, commands.ground_edit(edit, old))
        return Memory(name=self.skill.name, kind="skill", description=self.skill.description, body=body)


def skill_repairs(context: ProposalContext) -> list[SkillRepair]:
    """One for each skill whose present text has been blamed often enough, most blamed first."""
    uses = defaultdict(list)
    for each in context.experiences:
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


def merges(context: ProposalContext) -> Iterator[DueProposal]:
    skills = [each for each in context.changeable("skill") if each.project == context.scope.project.id][-NEWEST_SKILLS:]
    words = {each.name: _own_words(each) for each in skills}
    for older, newer in combinations(skills, 2):
        if overlap(words[older.name], words[newer.name]) >= DUPLICATES:
            subject = f"merge:{short_id(older.name, older.body, newer.name, newer.body)}"
            if subject not in context.tried:
                yield DueProposal(subject, [], partial(_write, context, older, newer))


def _write(context: ProposalContext, older: LiveMemory, newer: LiveMemory) -> Candidate | None:
    names = [older.name, newer.name]
    pool = [each for each in context.experiences if each.id in {*older.sources, *newer.sources}]
    both = "\n\n".join(f"{each.description}\n\n{each.body}" for each in (older, newer))
    sources = pick_sources(pool, 1)
    merged = write_skill(context, older.name, "merge", sources, pool, both)
    rationale = f"{older.name} and {newer.name} say much the same."
    if not merged:
        return None
    return context.candidate(merged, sources, action="merge", replaces=names, aim="shorten", rationale=rationale)


def _own_words(skill: LiveMemory) -> set[str]:
    return set(content_words(f"{skill.description.partition(OLD_FILLER)[0]} {skill.body}")) - BOILERPLATE
