"""Merges learned skills that serve the same kind of task. A model tells which do, by their meaning."""

from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel, Field

from seasoned.memory.store.records import LiveMemory
from seasoned.reflect.context import CandidateDraft, DueProposal, ProposalContext
from seasoned.reflect.evidence import pick_sources
from seasoned.reflect.skill_text import write_skill
from seasoned.reflect.text import short_id

NEWEST_SKILLS = 100
COMPARED = "compared:"  # starts the subject of a set of skills in which no pair is left


class TwinPair(BaseModel):
    first: str
    second: str


class Twins(BaseModel):
    pairs: list[TwinPair] = Field(max_length=5)


def merges(context: ProposalContext) -> Iterator[DueProposal]:
    """The skills are compared again whenever they have changed. A rule of the user's is never merged away."""
    own = [each for each in context.changeable("skill") if each.project == context.scope.project.id]
    skills = [each for each in own if not each.triggers and "\n" in each.body.strip()][-NEWEST_SKILLS:]
    subject = COMPARED + short_id(*(each.name + each.description for each in skills))
    if len(skills) > 1 and subject not in context.tried:
        yield DueProposal(subject, [], partial(_merge_one_pair, context, {each.name: each for each in skills}))


def _merge_one_pair(context: ProposalContext, skills: dict[str, LiveMemory]) -> CandidateDraft | None:
    earlier = [each.candidate for name, tries in context.tried.items() if name.startswith(COMPARED) for each in tries]
    tried = [set(each.replaces) for each in earlier if each]
    for pair in context.ask("twins", Twins, skills=list(skills.values())).pairs:
        both = [each for name, each in skills.items() if name in (pair.first, pair.second)]
        names = [each.name for each in both]
        if len(both) == 2 and set(names) not in tried:
            pool = [each for each in context.experiences if each.id in {*both[0].sources, *both[1].sources}]
            sources = list(map(context.source, pick_sources(pool, 1)))
            rationale = f"{names[0]} and {names[1]} serve the same kind of task."
            if merged := write_skill(context, names[0], "merge", sources, both):
                return context.draft(
                    merged, sources, action="merge", replaces=names, aim="shorten", rationale=rationale
                )
    return None
