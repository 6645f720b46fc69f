"""A skill's text, assembled by code from the few parts that a model is asked for."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from seasoned.llm.prompts import render
from seasoned.memory.skill_file import PLACEHOLDER
from seasoned.reflect.text import content_words, one_line

LONGEST_DESCRIPTION = 600
LONGEST_ITEM = 400
OPENING = "Use when asked to"  # the prompt asks for it, and a small model may write no more
NUMBERED = re.compile(r"^\d+\. ", re.M)


class SkillDraft(BaseModel):
    when: str = Field(max_length=1000)
    steps: list[str] = Field(max_length=8)
    cautions: list[str] = Field(max_length=4)
    preconditions: list[str] = Field(default=[], max_length=3)
    verify: str = Field(default="", max_length=600)


class SkillEdit(BaseModel):
    wrong_line: str = Field(max_length=600)
    better_line: str = Field(max_length=600)
    caution: str = Field(max_length=600)


def draft_of(most_steps: int) -> type[SkillDraft]:
    """Asks for a guide no longer than the work behind it: small models fill every list to its limit. A longer answer
    is still valid, since not every provider enforces a schema."""

    def shorten(schema: dict[str, Any]) -> None:
        for part, most in (("steps", most_steps), ("cautions", most_steps), ("preconditions", most_steps - 1)):
            schema["properties"][part]["maxItems"] = min(schema["properties"][part]["maxItems"], most)

    return type(SkillDraft.__name__, (SkillDraft,), {"model_config": ConfigDict(json_schema_extra=shorten)})


def cleaned(draft: SkillDraft, clean: Callable[[str], str]) -> SkillDraft:
    """Pass each part through `clean`, which may empty it."""

    def items(given: list[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, (clean(as_item(each)) for each in given))))

    return SkillDraft.model_construct(
        when=clean(one_line(draft.when, LONGEST_DESCRIPTION)),
        steps=items(draft.steps),
        cautions=items(draft.cautions),
        preconditions=items(draft.preconditions),
        verify=clean(as_item(draft.verify)),
    )


def as_item(text: str) -> str:
    return re.sub(r"^(?:[-*#]+|(?:Step )?\d+[.):]) ", "", one_line(text, LONGEST_ITEM))


def skill_body(name: str, draft: SkillDraft) -> str:
    parameters = dict.fromkeys(PLACEHOLDER.findall(" ".join([*draft.steps, *draft.cautions, draft.verify])))
    return render(__package__, "skill", title=name.replace("-", " ").capitalize(), draft=draft, parameters=parameters)


def fit_description(when: str, tasks: list[str]) -> str:
    """At most 600 characters, with sample tasks in it: search matches a new task against their words."""
    samples = list(dict.fromkeys(one_line(task, 140).rstrip(".") for task in tasks if task.strip()))[:2]
    text = one_line(when, 400) if content_words(when.removeprefix(OPENING)) else ""
    if text and text[-1] not in ".!?…。":
        text += "."
    if samples:
        text += f" Use for tasks like: {'; '.join(samples)}."
    text = PLACEHOLDER.sub(lambda found: found[1].upper(), text).strip()
    return one_line(text, LONGEST_DESCRIPTION)


def edited(body: str, edit: SkillEdit) -> str:
    """Change one line and add one caution. The rest stays as it is."""
    lines, wrong = body.splitlines(), as_item(edit.wrong_line)
    at = next((at for at, line in enumerate(lines) if wrong and wrong in line and not line.startswith("#")), None)
    if at is not None and edit.better_line:
        lines[at] = _swapped(lines[at], wrong, edit.better_line)
    additions = [edit.better_line if at is None else "", edit.caution]
    if cautions := [f"- {each}" for each in dict.fromkeys(additions) if each and each not in body]:
        if "## Cautions" not in lines:
            lines += ["", "## Cautions", ""]
        start = lines.index("## Cautions") + 2
        lines = [*lines[:start], *cautions, *(line for line in lines[start:] if line != "- None known.")]
    return "\n".join(lines)


def _swapped(line: str, wrong: str, better: str) -> str:
    """Backticks do not nest: new text that has its own takes the place of the old ones, or goes in without them."""
    before, _, after = line.partition(wrong)
    if before.count("`") % 2 and "`" in better and "`" not in wrong:
        if before.endswith("`") and after.startswith("`"):
            return f"{before[:-1]}{better}{after[1:]}"
        better = better.replace("`", "")
    return f"{before}{better}{after}"
