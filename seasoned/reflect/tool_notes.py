"""For a tool that keeps tripping the agent: a standing note, and advice on what to do after a call."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel, Field

from seasoned.reflect.desk import Desk, Task
from seasoned.reflect.evidence import Experience, pick_sources
from seasoned.reflect.text import one_line, unique_name
from seasoned.store.records.memories import Candidate, Memory, Trigger

STUMBLES = 3


class ToolNote(BaseModel):
    note: str = Field(max_length=600)
    after_call: str = Field(max_length=600)


def tool_notes(desk: Desk) -> Iterator[Task]:
    """Episodes that have gone into a skill are left out, and so are commands that a proven tip explains."""
    pools = defaultdict(list)
    for each in desk.unspent(("label:", "skill:"), desk.experiences):
        for tool in each.critique.stumbles if each.verified else []:
            pools[tool].append(each)
    tips = [each for each in desk.memories.values() if each.trigger and (each.evidence == "executed" or each.pinned)]
    explained = [each.trigger.command or each.trigger.tool for each in tips if each.trigger]
    for tool, gathered in pools.items():
        if len(gathered) >= STUMBLES and not any(tool in each for each in explained):
            subject = f"tool:{tool}:"
            if len(pool := desk.unspent(subject, gathered)) >= STUMBLES and desk.may_try(subject, pool):
                yield Task(subject, pool, partial(_write, desk, tool, pool))


def _write(desk: Desk, tool: str, pool: list[Experience]) -> Candidate | None:
    sources, name = pick_sources(pool), unique_name(f"using {tool.removeprefix('mcp__')}", tool)
    old = desk.memories.get(name)
    known = f"{old.description} {old.body}" if old else ""
    draft, clean = desk.ask("tool_note", ToolNote, sources, tool=tool, old=known), desk.cleaner(sources, pool, known)
    note, advice = clean(one_line(draft.note, 160)), clean(one_line(draft.after_call, 300))
    trigger = (
        Trigger(tool=tool, on_failure=False) if tool.startswith("mcp__") else Trigger(command=tool, on_failure=False)
    )
    tip = Memory(name=name, kind="tip", description=note, body=advice or note, trigger=trigger)
    if not tip.body or (old and old.says_the_same(tip)):
        return None
    rationale = f"`{tool}` failed in {len(pool)} episodes that passed in the end."
    return desk.candidate(
        tip, sources, action="edit" if old else "add", replaces=[name] if old else [], rationale=rationale
    )
