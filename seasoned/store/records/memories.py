"""Memories, the candidates that would change them, and the releases that did."""

from typing import Literal

from seasoned.store.records.base import Aim, Evidence, Record, Value

Kind = Literal["principle", "skill", "tip"]


class Trigger(Value):
    """The tool call that a tip follows."""

    tool: str = "shell"  # or "mcp__SERVER__TOOL"
    command: str = ""  # matches a command that begins with these words
    on_failure: bool = True
    error: str = ""  # if set, the output must hold this text
    directory: str = ""  # relative to the project's root; the tip holds there and below


class Memory(Value):
    """`description` is a skill's "use when", a principle's dilemma or a tip's standing note (which may be empty).

    `body` is the skill's Markdown without front matter, the principle's strategy, or the tip's advice.
    """

    name: str
    kind: Kind
    description: str
    body: str
    trigger: Trigger | None = None
    sources: list[str] = []  # episodes

    def says_the_same(self, other: "Memory") -> bool:
        return all(getattr(self, key) == getattr(other, key) for key in ("kind", "description", "body", "trigger"))


class LiveMemory(Record, Memory):
    """A released memory. Only the release line adds, rewords or removes one."""

    evidence: Evidence
    release: str = ""
    model: str = ""  # the model with which it was proven
    verified: float | None = None
    old_evidence: bool = False  # the model has changed since
    pinned: bool = False  # learning leaves it alone


class Rerun(Value):
    """The commands that would prove a tip."""

    failing: str
    working: str
    prepare: str = ""
    cwd: str = ""
    root: str
    snapshots: list[str] = []  # none: try today's tree


class Candidate(Record):
    """One proposed change: `memory` comes in, and the memories named in `replaces` go."""

    action: Literal["add", "edit", "rewrite", "merge", "retire"] = "add"
    memory: Memory | None = None
    replaces: list[str] = []
    origin: Literal["reflection", "tip", "lesson", "correction", "history", "person", "teammate", "watch"]
    aim: Aim = "fix"
    rationale: str = ""
    episodes: list[str] = []  # those that it was written from
    symptoms: list[str] = []  # those that it means to remove
    labels: list[str] = []  # the kinds of subtask that it serves
    rerun: Rerun | None = None
    file: str = ""  # someone's own SKILL.md that it would change; offered as a diff, never written
    # "new" and "waiting" are with the gate; "review" and "quarantined" are with a person.
    state: Literal["new", "waiting", "review", "quarantined", "released", "rejected"] = "new"
    reason: str = ""
    tried: str = ""  # the circumstances in which it was left waiting; it is taken up again when they change

    @property
    def subject(self) -> str:
        return self.memory.name if self.memory else ", ".join(self.replaces)


class Change(Value):
    before: LiveMemory | None
    after: LiveMemory | None

    @property
    def subject(self) -> LiveMemory:
        memory = self.after or self.before
        assert memory, "a change has at least one side"
        return memory


class Release(Record):
    summary: str
    evidence: Evidence
    changes: list[Change]
    candidate: str | None = None
    undoes: str | None = None
