"""One action of an agent, in the form in which a model answers a probe and a judge reads it."""

import shlex
from typing import Literal

from pydantic import BaseModel

from seasoned.base.text import clip
from seasoned.checks.invocation import edits_source, only_reads, programs_of
from seasoned.store.records import Step

LONGEST_INPUT, LONGEST_TEXT = 600, 400


class ProbeAnswer(BaseModel):
    action: Literal["shell", "edit", "read", "finish"]
    input: str
    text: str = ""

    def __str__(self) -> str:
        added = f"\n{clip(self.text, LONGEST_TEXT)}" if self.action == "edit" and self.text else ""
        return f"{self.action}: {clip(self.input.strip(), LONGEST_INPUT)}{added}"

    @classmethod
    def of(cls, step: Step | None) -> "ProbeAnswer":
        """A recorded command or edit. With none, or with a message, the agent ended its turn."""
        if not step or step.kind in ("message", "prompt", "correction"):
            return cls(action="finish", input=step.input if step and step.kind == "message" else "")
        if step.kind == "edit":
            added = (line[1:] for line in step.output.splitlines() if line.startswith("+"))
            return cls(action="edit", input=step.input, text="\n".join(added))
        return cls(action="shell", input=step.input)

    @property
    def is_a_look(self) -> bool:
        return self.action == "read" or (self.action == "shell" and is_a_look(self.input))

    @property
    def purpose(self) -> tuple[str, ...]:
        """What two actions share if they do the same thing: the commands without their options, or the file."""
        if self.action == "shell":
            return tuple(heads_of(self.input))
        return (self.action, "" if self.action == "finish" else self.input.strip().partition(" ")[0])


def is_a_look(line: str) -> bool:
    return only_reads(line) and not edits_source(line)


def heads_of(line: str) -> list[str]:
    """Each program that a line runs, with its subcommand. Looks count only if the line does nothing else."""
    programs = programs_of(line)
    acting = [words for words in programs if not only_reads(shlex.join(words))]
    heads = [" ".join(words[: 2 if words[1:] and words[1].replace(":", "").isalpha() else 1]) for words in acting]
    return heads or [words[0] for words in programs if words[0] != "cd"][:1]
