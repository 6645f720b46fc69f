"""Has a model write a skill in ordinary Markdown, which is kept exactly as it was written."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from seasoned.memory.store.records import Memory
from seasoned.reflect.context import ProposalContext
from seasoned.reflect.evidence import Source

SKILL_TOKENS = 4000  # and room to repeat the skill that is changed
CHARS_A_TOKEN = 3


class SkillDraft(BaseModel):
    description: str = Field(default="", max_length=1024)  # the limit of the Agent Skills specification
    body: str  # an empty one ends the subject, so a missing one is an invalid answer
    files: list[str] = Field(default=[], max_length=8)
    reference: str = ""


def write_skill(
    context: ProposalContext,
    name: str,
    template: str,
    sources: Sequence[Source],
    old: Sequence[Memory] = (),
    said: Sequence[str] = (),
    **values: object,
) -> Memory | None:
    """None if the model finds nothing to teach. `old` are the skills that this one would replace."""
    texts = "\n\n".join(map(_as_shown, old))
    tokens = SKILL_TOKENS + len(texts) // CHARS_A_TOKEN
    draft = context.ask(template, SkillDraft, sources, said, tokens, old=texts, **values)
    if not draft.body.strip():
        return None
    description = draft.description.strip() or (old[0].description if old else name.replace("-", " "))
    return Memory.model_validate(draft.model_dump() | {"name": name, "kind": "skill", "description": description})


def _as_shown(skill: Memory) -> str:
    bundled = f"\n\nreference:\n{skill.reference}" if skill.reference else ""
    return f"description: {skill.description}\n\n{skill.body}{bundled}"
