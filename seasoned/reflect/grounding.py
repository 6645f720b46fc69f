"""Holding a model's text to the commands that really ran. Small models drop or garble the one that matters."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import NamedTuple

from seasoned.llm.model import InvalidAnswerError
from seasoned.memory.skill_file import PLACEHOLDER, fixed_parts
from seasoned.reflect.evidence import Experience
from seasoned.reflect.skill_text import SkillDraft, SkillEdit, as_item, edited
from seasoned.store.records.episodes import Step

MOST_DICTATED = 4
# What stands before and after a whole command in a sentence, as against a part of a longer one.
OPENS = r"^|[:$]\s|\b(?i:run|use|execute|call|with|command)\s"
CLOSES = r"\.?$|[,.;]\s|\s(?:to|and|then|first|from|in)\b"


class Commands(NamedTuple):
    """Each is in backticks, with placeholders for its task's own literals."""

    dictated: list[str]  # the user gave them in a correction, and they then ran in work that passed
    worked: list[str]
    failed: list[str]  # and did not work at any time in that episode

    @classmethod
    def of(cls, sources: list[tuple[Experience, list[Step]]], clean: Callable[[str], str]) -> "Commands":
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
