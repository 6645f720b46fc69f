"""Widening: work that no skill covered gathers in a pool, and three of a kind make a new skill."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from seasoned.base.display import count
from seasoned.gate.wording import whole_text
from seasoned.memory.library import find_skill
from seasoned.memory.skill_file import skill_name
from seasoned.reflect.context import DueProposal, ProposalContext
from seasoned.reflect.evidence import Experience, pick_sources
from seasoned.reflect.skill_text import write_skill
from seasoned.reflect.symptoms import task_label
from seasoned.reflect.text import unique_name
from seasoned.store.records import Candidate, actions
from seasoned.store.subtasks import latest_drafts

OF_A_KIND = 3
SOME_WORK = 5  # actions
MOST_DRAFTS, MOST_CHECKED = 3, 20


def new_skills(context: ProposalContext, held: set[str]) -> Iterator[DueProposal]:
    """`held` are the failures that an attempt to repair a skill is still working on."""
    uncovered = [each for each in context.experiences if each.id not in held and (each.poor or not each.episode.loaded)]
    pools = defaultdict(list)
    for each in uncovered:
        for label in _labels(each):
            pools[label].append(each)
    for label, gathered in pools.items():
        subject = f"label:{label}:"
        pool = context.unspent((subject, "skill:"), gathered)
        # Subtasks that always come together make one skill, and one long conversation shows no habit.
        is_own_kind = len(context.unspent("label:", pool)) >= OF_A_KIND - 1
        recurs = len({each.episode.session.partition("/")[0] or each.id for each in pool}) > 1
        # A skill for this label is there, but was not opened. That needs mending only if the work went badly.
        covered = skill_name(label) in context.memories and not any(each.poor for each in pool)
        if len(pool) >= OF_A_KIND and is_own_kind and recurs and not covered and context.may_try(subject, pool):
            yield DueProposal(subject, pool, partial(_write, context, subject, label, pool))


def verified_procedures(context: ProposalContext) -> Iterator[DueProposal]:
    """A subtask that took some work and passed its checks is enough for a skill, without waiting for two more."""
    for each in reversed(context.unspent(("label:", "skill:"), context.experiences)):
        passed = [task for task in each.episode.plan if task.state == "passed"]
        if passed and not each.episode.loaded and len(actions(context.scope.store.steps(each.id))) >= SOME_WORK:
            label = task_label(passed[0].description)
            subject = f"label:{label}:"
            if label and skill_name(label) not in context.memories and context.may_try(subject, [each]):
                yield DueProposal(subject, [each], partial(_write, context, subject, label, [each]))


def _labels(experience: Experience) -> list[str]:
    """Of work that nothing verified, only what a reader saw finished."""
    return experience.critique.labels if experience.verified or experience.poor else experience.critique.done


def _write(context: ProposalContext, subject: str, label: str, pool: list[Experience]) -> Candidate | None:
    sources, name = pick_sources(pool), skill_name(label)
    earlier = context.tried.get(subject, [])
    ours = {each.candidate.memory.name for each in earlier if each.candidate and each.candidate.memory}
    unopened = name in ours and not any(name in each.episode.loaded for each in pool)
    old = next((each for each in context.changeable("skill") if each.name == name and unopened), None)
    if not old and (name in context.memories or find_skill(context.scope, name)):
        name = unique_name(name, *(each.id for each in pool))
    refused = [
        each.candidate.memory.body
        for each in earlier
        if each.state == "rejected" and each.candidate and each.candidate.memory
    ]
    procedures = [draft for each in sources for draft in latest_drafts(context.scope.store, each.id, MOST_DRAFTS)]
    values = {"label": label, "refused": refused[-1:], "procedures": procedures}
    skill = write_skill(context, name, "new_skill", sources, pool, [old] if old else [], **values)
    if not skill or skill.body in refused:
        return None
    return context.candidate(
        skill,
        sources,
        context.record_of([*sources, *pool[-MOST_CHECKED:]], whole_text(old) if old else ""),
        action="rewrite" if old else "add",
        replaces=[name] if old else [],
        labels=[label],
        rationale=f"{count(len(pool), 'episode')} of the kind {label} had no skill that served them.",
    )
