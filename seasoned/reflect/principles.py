"""Principles: what got the agent going again when it was stuck."""

from collections.abc import Callable, Iterator
from functools import partial

from pydantic import BaseModel, Field

from seasoned.memory.releases import MAX_PRINCIPLES
from seasoned.reflect.desk import Desk, Task
from seasoned.reflect.evidence import Experience, pick_sources
from seasoned.reflect.symptoms import STUCK
from seasoned.reflect.text import likeness, one_line, unique_name
from seasoned.store.records.memories import Candidate, Memory

SUBJECT = "principle"
RECOVERIES = 2  # one to write from, and one to try it on
SAME_PRINCIPLE = 0.6


class PrincipleDraft(BaseModel):
    dilemma: str = Field(max_length=600)
    strategy: str = Field(max_length=600)


def principles(desk: Desk) -> Iterator[Task]:
    unstuck = [
        each for each in desk.experiences if each.episode.verdict == "passed" and STUCK in each.critique.symptoms
    ]
    pool = desk.unspent(SUBJECT, unstuck)
    if len(pool) >= RECOVERIES and desk.may_try(SUBJECT, pool) and (desk.changeable("principle") or not _is_full(desk)):
        yield Task(SUBJECT, pool, partial(_write, desk, pool))


def _write(desk: Desk, pool: list[Experience]) -> Candidate | None:
    sources = pick_sources(pool, 2)
    new = _principle(desk.ask("principle", PrincipleDraft, sources), desk.cleaner(sources, pool))
    if not new:
        return None
    rationale = f"The agent was stuck and then got through in {len(pool)} episodes."
    known = [each for each in desk.memories.values() if each.kind == "principle"]
    if any(_likeness(each, new) >= SAME_PRINCIPLE for each in known):
        return None
    if not _is_full(desk):
        return desk.candidate(new, sources, rationale=rationale, symptoms=[STUCK])
    nearest = max(desk.changeable("principle"), key=lambda each: _likeness(each, new))
    draft = desk.ask("merge_principles", PrincipleDraft, [], principles=[nearest, new])
    merged = _principle(draft, desk.cleaner(sources, pool, f"{nearest.description} {nearest.body}"))
    rationale += f" The briefing is full, so it is merged with {nearest.name}."
    if not merged:
        return None
    return desk.candidate(
        merged, sources, action="merge", replaces=[nearest.name], rationale=rationale, symptoms=[STUCK]
    )


def _principle(draft: PrincipleDraft, clean: Callable[[str], str]) -> Memory | None:
    dilemma, strategy = clean(one_line(draft.dilemma, 160)), clean(one_line(draft.strategy, 300))
    if not (dilemma and strategy):
        return None
    return Memory(name=unique_name(dilemma, strategy), kind="principle", description=dilemma, body=strategy)


def _likeness(one: Memory, other: Memory) -> float:
    return likeness(f"{one.description} {one.body}", f"{other.description} {other.body}")


def _is_full(desk: Desk) -> bool:
    return sum(each.kind == "principle" for each in desk.memories.values()) >= MAX_PRINCIPLES
