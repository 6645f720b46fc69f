"""Proposes a principle from what got a stuck agent going, or a standing note on a tool that keeps tripping it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel, Field

from seasoned.memory.releases import MAX_PRINCIPLES
from seasoned.recall.words import likeness
from seasoned.reflect.context import DueProposal, ProposalContext
from seasoned.reflect.evidence import Experience, pick_sources
from seasoned.reflect.symptoms import STUCK
from seasoned.reflect.text import unique_name
from seasoned.store.records import Candidate, Memory
from seasoned.store.trigger import Trigger

SUBJECT = "principle"
RECOVERIES = 2  # one to write from, and one to try it on
SAME_PRINCIPLE = 0.6

STUMBLES = 3


class PrincipleDraft(BaseModel):
    dilemma: str = Field(max_length=200)
    strategy: str = Field(max_length=590)


def principles(context: ProposalContext) -> Iterator[DueProposal]:
    """Episodes are related if the agent was stuck on the same command or tool."""
    pools = defaultdict(list)
    for each in context.unspent(SUBJECT, context.experiences):
        got_through = each.episode.verdict == "passed" or (each.episode.verdict == "unknown" and each.critique.done)
        if got_through and STUCK in each.critique.symptoms and each.critique.stumbles:
            pools[f"{SUBJECT}:{each.critique.stumbles[0]}:"].append(each)
    for subject, pool in pools.items() if context.changeable("principle") or not _is_full(context) else ():
        if len(pool) >= RECOVERIES and context.may_try(subject, pool):
            yield DueProposal(subject, pool, partial(_write_principle, context, pool))


def _write_principle(context: ProposalContext, pool: list[Experience]) -> Candidate | None:
    sources = pick_sources(pool, 2)
    new = _principle(context.ask("principle", PrincipleDraft, sources, pool))
    if not new:
        return None
    rationale = f"The agent was stuck and then got through in {len(pool)} episodes."
    known = [each for each in context.memories.values() if each.kind == "principle"]
    if any(_likeness(each, new) >= SAME_PRINCIPLE for each in known):
        return None
    if not _is_full(context):
        return context.candidate(new, sources, rationale=rationale, symptoms=[STUCK])
    nearest = max(context.changeable("principle"), key=lambda each: _likeness(each, new))
    draft = context.ask("merge_principles", PrincipleDraft, [], principles=[nearest, new])
    merged = _principle(draft)
    rationale += f" The briefing is full, so it is merged with {nearest.name}."
    if not merged:
        return None
    return context.candidate(
        merged, sources, action="merge", replaces=[nearest.name], rationale=rationale, symptoms=[STUCK]
    )


def _principle(draft: PrincipleDraft) -> Memory | None:
    dilemma, strategy = draft.dilemma.strip(), draft.strategy.strip()
    if not (dilemma and strategy):
        return None
    return Memory(name=unique_name(dilemma, strategy), kind="principle", description=dilemma, body=strategy)


def _likeness(one: Memory, other: Memory) -> float:
    return likeness(f"{one.description} {one.body}", f"{other.description} {other.body}")


def _is_full(context: ProposalContext) -> bool:
    return sum(each.kind == "principle" for each in context.memories.values()) >= MAX_PRINCIPLES


class ToolNote(BaseModel):
    note: str = Field(max_length=600)
    after_call: str = Field(max_length=600)


def tool_notes(context: ProposalContext) -> Iterator[DueProposal]:
    """Episodes that have gone into a skill are left out, and so are commands that a proven tip explains."""
    pools = defaultdict(list)
    for each in context.unspent(("label:", "skill:"), context.experiences):
        for tool in each.critique.stumbles if each.verified or each.critique.done else []:
            pools[tool].append(each)
    tips = [
        each for each in context.memories.values() if each.after_call and (each.evidence == "executed" or each.pinned)
    ]
    explained = [each.after_call.command or each.after_call.tool for each in tips if each.after_call]
    for tool, gathered in pools.items():
        if len(gathered) >= STUMBLES and not any(tool in each for each in explained):
            subject = f"tool:{tool}:"
            if len(pool := context.unspent(subject, gathered)) >= STUMBLES and context.may_try(subject, pool):
                yield DueProposal(subject, pool, partial(_write_tool_note, context, tool, pool))


def _write_tool_note(context: ProposalContext, tool: str, pool: list[Experience]) -> Candidate | None:
    sources, name = pick_sources(pool), unique_name(f"using {tool.removeprefix('mcp__')}", tool)
    old = context.memories.get(name)
    known = f"{old.description} {old.body}" if old else ""
    draft = context.ask("tool_note", ToolNote, sources, pool, tool=tool, old=known)
    note, advice = draft.note.strip(), draft.after_call.strip()
    trigger = (
        Trigger(at="after", tool=tool, when="always")
        if tool.startswith("mcp__")
        else Trigger(at="after", command=tool, when="always")
    )
    tip = Memory(name=name, kind="tip", description=note, body=advice or note, triggers=[trigger])
    if not tip.body or (old and old.says_the_same(tip)):
        return None
    rationale = f"`{tool}` failed in {len(pool)} episodes that got done in the end."
    return context.candidate(
        tip, sources, action="edit" if old else "add", replaces=[name] if old else [], rationale=rationale
    )
