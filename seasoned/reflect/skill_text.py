"""Assembles a skill's text from the few parts that a model is asked for, and holds it to the commands that really ran.

Small models drop or garble the command that matters.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from seasoned.base.text import shorten
from seasoned.llm.model import InvalidAnswerError, render
from seasoned.memory.skill_file import PLACEHOLDER, fixed_parts
from seasoned.reflect.evidence import Experience
from seasoned.reflect.text import content_words
from seasoned.store.records import Step

LONGEST_DESCRIPTION = 600
LONGEST_ITEM = 400
OPENING = "Use when asked to"  # the prompt asks for it, and a small model may write no more
NUMBERED = re.compile(r"^\d+\. ", re.M)

MOST_DICTATED = 4
# What stands before and after a whole command in a sentence, as against a part of a longer one.
OPENS = r"^|[:$]\s|\b(?i:run|use|execute|call|with|command)\s"
CLOSES = r"\.?$|[,.;]\s|\s(?:to|and|then|first|from|in)\b"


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

    def trim(schema: dict[str, Any]) -> None:
        for part, most in (("steps", most_steps), ("cautions", most_steps), ("preconditions", most_steps - 1)):
            schema["properties"][part]["maxItems"] = min(schema["properties"][part]["maxItems"], most)

    return type(SkillDraft.__name__, (SkillDraft,), {"model_config": ConfigDict(json_schema_extra=trim)})


def cleaned(draft: SkillDraft, clean: Callable[[str], str]) -> SkillDraft:
    """Pass each part through `clean`, which may empty it."""

    def items(given: list[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, (clean(as_item(each)) for each in given))))

    return SkillDraft.model_construct(
        when=clean(shorten(draft.when, LONGEST_DESCRIPTION)),
        steps=items(draft.steps),
        cautions=items(draft.cautions),
        preconditions=items(draft.preconditions),
        verify=clean(as_item(draft.verify)),
    )


def as_item(text: str) -> str:
    return re.sub(r"^(?:[-*#]+|(?:Step )?\d+[.):]) ", "", shorten(text, LONGEST_ITEM))


def skill_body(name: str, draft: SkillDraft) -> str:
    parameters = dict.fromkeys(PLACEHOLDER.findall(" ".join([*draft.steps, *draft.cautions, draft.verify])))
    return render(__package__, "skill", title=name.replace("-", " ").capitalize(), draft=draft, parameters=parameters)


def fit_description(when: str, tasks: list[str]) -> str:
    """At most 600 characters, with sample tasks in it: search matches a new task against their words."""
    samples = list(dict.fromkeys(shorten(task, 140).rstrip(".") for task in tasks if task.strip()))[:2]
    text = shorten(when, 400) if content_words(when.removeprefix(OPENING)) else ""
    if text and text[-1] not in ".!?…。":
        text += "."
    if samples:
        text += f" Use for tasks like: {'; '.join(samples)}."
    text = PLACEHOLDER.sub(lambda found: found[1].upper(), text).strip()
    return shorten(text, LONGEST_DESCRIPTION)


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


class EpisodeCommands(NamedTuple):
    """Each is in backticks, with placeholders for its task's own literals."""

    dictated: list[str]  # the user gave them in a correction, and they then ran in work that passed
    worked: list[str]
    failed: list[str]  # and did not work at any time in that episode

    @classmethod
    def of(cls, sources: list[tuple[Experience, list[Step]]], clean: Callable[[str], str]) -> "EpisodeCommands":
        worked = [command for source, steps in sources if source.verified for command in _ran(steps, failed=False)]
        failed = [
            command
            for _, steps in sources
            for command in sorted(set(_ran(steps, failed=True)) - set(_ran(steps, failed=False)))
        ]
        dictated = [command for source, steps in sources if source.verified for command in _dictated(steps)]

        def quoted(commands: list[str]) -> list[str]:
            return list(dict.fromkeys(filter(None, (clean(f"`{each}`") for each in dict.fromkeys(commands)))))

        # Nothing is enforced without the user's word, and cleaning every command of a long episode takes time.
        return cls(quoted(dictated)[:MOST_DICTATED], quoted(worked), quoted(failed)) if dictated else cls([], [], [])

    def standing_in(self) -> AbstractContextManager[None]:
        """What the user dictated is enough to go on, if the model gives no valid answer."""
        return suppress(InvalidAnswerError) if self.dictated else nullcontext()

    def ground(self, draft: SkillDraft) -> SkillDraft:
        """Add what the user dictated. A draft whose steps name nothing that worked is not worth keeping beside it."""
        steps = list(map(self._quote, draft.steps))
        text = "\n".join(steps)
        missing = [f"Run {each}." for each in self.dictated if not _names(text, each)]
        if missing and not any(_names(text, each) for each in self.worked):
            return SkillDraft.model_construct(when=draft.when, steps=missing, cautions=[], preconditions=[], verify="")
        return draft.model_copy(update={"steps": steps + missing})

    def ground_edit(self, edit: SkillEdit, old: str) -> SkillEdit:
        """An edit that leaves out what the user dictated, or leaves the failed command in, gives way to a swap."""
        missing = [each for each in self.dictated if not _names(old, each)]
        advice = old.partition("## Cautions")[0].splitlines()
        stale = next(filter(self._advises_what_failed, advice), "")
        edit = edit.model_copy(update={"better_line": self._quote(edit.better_line)})
        written = f"{edit.better_line}\n{edit.caution}"
        mended = not stale or stale not in edited(old, edit)
        if not missing or (mended and any(_names(written, each) for each in missing)):
            return edit
        return SkillEdit.model_construct(wrong_line=stale, better_line=f"Run {', then '.join(missing)}.", caution="")

    def _quote(self, sentence: str) -> str:
        """Put backticks round the known commands that lack them: the gate tells code from prose by them."""
        for command in (each for each in (*self.worked, *self.failed) if _may_name(sentence, each)):
            bare = rf"`[^`]*`|(?P<opens>{OPENS})(?P<code>{_pattern(command)})(?={CLOSES})"
            sentence = re.sub(bare, lambda m: f"{m['opens']}`{m['code']}`" if m["code"] else m[0], sentence)
        return sentence

    def _advises_what_failed(self, line: str) -> bool:
        line = self._quote(as_item(line))
        return any(re.search(f"`{_pattern(each)}`", line) for each in self.failed if _may_name(line, each))


def _ran(steps: list[Step], *, failed: bool) -> list[str]:
    return [step.input for step in steps if step.kind == "shell" and bool(step.failed) == failed]


def _dictated(steps: list[Step]) -> Iterator[str]:
    """A correction that names a command which has already run is more likely to forbid it."""
    said, before = "", set()
    for step in steps:
        if step.kind == "correction":
            said += f"{step.input}\n"
        elif step.kind == "shell" and not step.failed and (command := step.input.strip()) not in before:
            before.add(command)
            if command and command in said and re.search(rf"(?<![\w/-]){re.escape(command)}(?![\w/-])", said):
                yield command


def _names(text: str, command: str) -> bool:
    return _may_name(text, command) and bool(re.search(_pattern(command), text))


def _may_name(text: str, command: str) -> bool:
    """Saves compiling a pattern for each command of a long episode."""
    return all(part in text for part in fixed_parts(command.strip("`")))


def _pattern(command: str) -> str:
    """Without its backticks. A model may call a placeholder what it likes."""
    return PLACEHOLDER.pattern.join(map(re.escape, fixed_parts(command.strip("`"))))
