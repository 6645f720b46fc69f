"""Holding a model's text to the commands that really ran. Small models drop or garble the one that matters."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from seasoned.memory.records.episodes import Step
from seasoned.reflect.evidence import Experience
from seasoned.reflect.skill_text import PLACEHOLDER, SkillDraft, SkillEdit, as_item

MOST_DICTATED = 4


class Commands(NamedTuple):
    """Each is in backticks, with placeholders for its task's own literals."""

    dictated: list[str]  # the user gave them in a correction, and they then ran in work that passed
    worked: list[str]
    failed: list[str]

    @classmethod
    def of(cls, sources: list[tuple[Experience, list[Step]]], clean: Callable[[str], str]) -> "Commands":
        ran = [(source, step) for source, steps in sources for step in steps if step.kind == "shell"]
        worked = [step.input for source, step in ran if source.verified and not step.failed]
        failed = [step.input for _, step in ran if step.failed]
        dictated = [command for source, steps in sources if source.verified for command in _dictated(steps)]

        def quoted(commands: list[str]) -> list[str]:
            return list(dict.fromkeys(filter(None, (clean(f"`{each}`") for each in dict.fromkeys(commands)))))

        # Nothing is enforced without the user's word, and cleaning every command of a long episode takes time.
        return cls(quoted(dictated)[:MOST_DICTATED], quoted(worked), quoted(failed)) if dictated else cls([], [], [])

    def ground(self, draft: SkillDraft) -> SkillDraft:
        """Add what the user dictated. A draft whose steps name nothing that worked is not worth keeping beside it."""
        text = "\n".join(draft.steps)
        missing = [f"Run {each}." for each in self.dictated if not _names(text, each)]
        if missing and not any(_names(text, each) for each in self.worked):
            return SkillDraft.model_construct(when=draft.when, steps=missing, cautions=[], preconditions=[], verify="")
        return draft.model_copy(update={"steps": draft.steps + missing})

    def ground_edit(self, edit: SkillEdit, old: str) -> SkillEdit:
        """An edit that leaves out what the user dictated gives way to one that puts it where a command failed."""
        missing = [each for each in self.dictated if not _names(old, each)]
        if not missing or any(_names(f"{edit.better_line}\n{edit.caution}", each) for each in missing):
            return edit
        lines = (line for line in old.splitlines() for each in self.failed if _names(line, each, whole=True))
        return SkillEdit.model_construct(
            wrong_line=as_item(next(lines, "")), better_line=f"Run {', then '.join(missing)}.", caution=""
        )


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


def _names(text: str, command: str, whole: bool = False) -> bool:
    """A model may call a placeholder what it likes, and may leave out the backticks."""
    return PLACEHOLDER.sub("<>", command if whole else command.strip("`")) in PLACEHOLDER.sub("<>", text)
