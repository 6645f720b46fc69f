"""Widening: work that no skill covered gathers in a pool, and three of a kind make a new skill."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from seasoned.memory.library import find_skill
from seasoned.memory.skill_file import skill_name
from seasoned.reflect.context import DueProposal, ProposalContext
from seasoned.reflect.evidence import Experience, pick_sources
from seasoned.reflect.skill_text import NUMBERED, SkillDraft, cleaned, draft_of, fit_description, skill_body
from seasoned.reflect.text import unique_name
from seasoned.store.records import Candidate, Memory, Step

OF_A_KIND = 3


def new_skills(context: ProposalContext, held: set[str]) -> Iterator[DueProposal]:
    """`held` are the failures that an attempt to repair a skill is still working on."""
    uncovered = [each for each in context.experiences if each.id not in held and (each.poor or not each.episode.loaded)]
    counts = Counter(label for each in uncovered for label in each.critique.labels)
    pools = defaultdict(list)
    for each in uncovered:
        labels = [label for label in each.critique.labels if counts[label] >= OF_A_KIND]
        for label in labels[: 1 + len(each.episode.plan)]:  # two names for one piece of work must not make two skills
            pools[label].append(each)
    for label, gathered in pools.items():
        subject = f"label:{label}:"
        pool = context.unspent((subject, "skill:"), gathered)
        # A skill for this label is there, but was not opened. That needs mending only if the work went badly.
        covered = skill_name(label) in context.memories and not any(each.poor for each in pool)
        if len(pool) >= OF_A_KIND and not covered and context.may_try(subject, pool):
            yield DueProposal(subject, pool, partial(_write, context, subject, label, pool))


def write_skill(
    context: ProposalContext,
    name: str,
    template: str,
    sources: list[Experience],
    pool: list[Experience],
    old: str = "",
    **values: object,
) -> Memory | None:
    """Have the model draft a skill, and keep what is clean of it. `old` is the text that the skill would replace."""
    clean = context.cleaner(sources, pool, old)
    lengths = [sum(map(_is_work, context.scope.store.steps(each.id))) for each in sources]
    schema = draft_of(max([1, *lengths, len(NUMBERED.findall(old))]))
    commands = context.commands(sources)
    draft = SkillDraft(when="", steps=[], cautions=[])
    with commands.standing_in():
        draft = context.ask(template, schema, sources, old=old, **values)
    draft = commands.ground(cleaned(draft, clean))
    if not (draft.steps or draft.cautions):
        return None
    draft.verify = draft.verify or _shared_check(sources, clean)
    description = fit_description(draft.when, [clean(each.episode.task[:300]) for each in sources])
    description = description or name.replace("-", " ")  # the spec demands one
    return Memory(name=name, kind="skill", description=description, body=skill_body(name, draft))


def _shared_check(sources: list[Experience], clean: Callable[[str], str]) -> str:
    """A check that differs from task to task holds its own task's answer, and would fail on the next."""
    checks = [
        [clean(f"Run `{each.check.run}`.") for each in source.episode.checks if each.check.run] for source in sources
    ]
    return next((each for own in checks for each in own if all(each in other for other in checks if other)), "")


def _is_work(step: Step) -> bool:
    return step.kind in ("shell", "edit", "read", "mcp", "other") and not step.failed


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
    skill = write_skill(
        context, name, "new_skill", sources, pool, old.body if old else "", label=label, refused=refused[-1:]
    )
    if not skill or skill.body in refused:
        return None
    return context.candidate(
        skill,
        sources,
        action="rewrite" if old else "add",
        replaces=[name] if old else [],
        labels=[label],
        rationale=f"{len(pool)} episodes of the kind {label} had no skill that served them.",
    )
