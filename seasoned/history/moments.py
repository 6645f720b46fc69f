"""A moment is the view of a step that the reading, probes and backtests use: who said or ran what, and what failed."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from seasoned.base import windows_paths
from seasoned.base.events import Event
from seasoned.base.injected import without_injected
from seasoned.base.redact import keep_ends, safe_clip
from seasoned.base.shell import without_here_documents
from seasoned.history.findings import StepFindings, examine
from seasoned.memory.store.records import Step, StepKind
from seasoned.memory.store.step_rows import StepRow

MomentKind = Literal["user", "reply", "shell", "edit", "read", "tool"]
KINDS: dict[StepKind, MomentKind] = {
    "correction": "user",
    "prompt": "user",
    "message": "reply",
    "shell": "shell",
    "edit": "edit",
    "read": "read",
    "mcp": "tool",
    "memory": "tool",
    "other": "tool",
}
STEP_KINDS = {moment: step for step, moment in KINDS.items()}
LONGEST_TEXTS = {"message": 500, "shell": 1500}
LONGEST_TEXT, LONGEST_OUTPUT, LONGEST_ARGUMENT, MOST_ARGUMENTS = 4000, 600, 80, 20
SEARCHED_COMMAND = 30_000
IN_A_WORKTREE = re.compile(r"(?m)^(?:\.\w+/|\.)worktrees/[^/]+/")
SEARCH_TOOLS = ("grep", "grep_search", "search_file_content")


class Moment(NamedTuple):
    """`text` is somebody's words, a command line, a file's path, or another tool's short arguments as JSON."""

    kind: MomentKind
    time: float
    text: str = ""
    tool: str = ""
    failed: bool = False  # this and the next four are the step's `StepFindings`
    errors: tuple[str, ...] = ()
    planted: str = ""
    created: bool = False
    changes: tuple[str, ...] = ()
    flagged: bool = False  # the host took it for a failure
    unsandboxed: bool = False
    cwd: str = ""
    output: str = ""  # both ends of what a failed command printed

    def as_step(self) -> Step:
        output = "\n".join(dict.fromkeys(filter(None, [*self.errors, self.output, self.planted, *self.changes])))
        told = {"tool": self.tool, "input": self.text, "output": output, "failed": self.failed, "cwd": self.cwd}
        told["unsandboxed"] = self.unsandboxed
        return Step.model_validate({"kind": STEP_KINDS[self.kind], "time": self.time, **told})


class Turn(NamedTuple):
    """What the user said, and all that the agent did until the user spoke again."""

    prompt: Moment
    work: list[Moment]


@dataclass(eq=False)
class Thread:
    """The moments of one agent, in order. A fork or a subagent is another thread of the same conversation."""

    conversation: str
    moments: list[Moment]
    host: str = ""  # empty where it is not on record

    @cached_property
    def turns(self) -> list[Turn]:
        turns: list[Turn] = []
        for moment in self.moments:
            if moment.kind == "user":
                turns.append(Turn(moment, []))
            elif turns:
                turns[-1].work.append(moment)
            else:
                turns.append(Turn(Moment("user", moment.time), [moment]))
        return turns


def moment_of(step: StepRow) -> Moment:
    kind, text = KINDS[step.kind], _text_of(step)
    if kind in ("user", "reply"):
        return Moment(kind, step.time, text)
    found = findings_of(step) if step.findings is None else StepFindings.loaded(step.findings)
    if kind != "shell":
        return Moment(kind, step.time, text, step.tool, *found, bool(step.failed))
    output = keep_ends(step.output, LONGEST_OUTPUT) if found.failed else ""
    return Moment(kind, step.time, text, "", *found, bool(step.failed), bool(step.unsandboxed), step.cwd, output)


def findings_of(step: StepRow) -> StepFindings:
    """For an episode's step that no transcript has told of."""
    text = _text_of(step)
    return examine(step.kind, step.tool, text, step.output if text or step.failed else "", bool(step.failed))


def excerpt_of(event: Event) -> StepRow:
    """As much of a transcript's step as its moment needs, redacted. The output is examined before it is cut."""
    kind, tool, flagged = event["kind"], event["tool"], bool(event["failed"])
    text = safe_clip(_gist(kind, tool, event["input"], flagged, event["root"]), LONGEST_TEXTS.get(kind, LONGEST_TEXT))
    output = without_injected(event["output"]) if text or flagged else ""
    found = examine(kind, tool, text, output, flagged)
    output = safe_clip(output, LONGEST_OUTPUT) if found.failed else ""
    unsandboxed = bool(event.get("unsandboxed"))
    return StepRow(kind, event["time"], tool, text, output, flagged, unsandboxed, event["cwd"], found.stored())


def _text_of(step: StepRow) -> str:
    """Only an episode keeps a step whole."""
    gist = _gist(step.kind, step.tool, step.input, step.failed, step.root) if step.episode else step.input
    return keep_ends(gist, LONGEST_TEXTS.get(step.kind, LONGEST_TEXT))


def _gist(kind: StepKind, tool: str, given: str, flagged: bool, root: str) -> str:
    if kind == "shell":
        return _without_root(without_here_documents(given[:SEARCHED_COMMAND]), root)
    if kind in ("edit", "read"):
        return IN_A_WORKTREE.sub("", given)
    if KINDS[kind] != "tool":
        return given
    return _short_arguments(given) if flagged or kind != "other" or tool.lower() in SEARCH_TOOLS else ""


def _without_root(line: str, root: str) -> str:
    if windows_paths.is_windows(root):
        return windows_paths.without_root(line, root)
    if len(root) > 1 and root in line:
        return re.sub(rf"{re.escape(root)}(?:/(?=[\w.])|(?![\w.-]))", lambda at: "" if at[0] != root else ".", line)
    return line


def _short_arguments(given: object) -> str:
    """Every argument's name, and the values that are short enough to be a choice and not content."""
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except ValueError:
            return ""
    if not isinstance(given, dict):
        return ""
    arguments = list(given.items())[:MOST_ARGUMENTS]
    kept = {key: value if len(str(value)) <= LONGEST_ARGUMENT else "…" for key, value in arguments}
    return json.dumps(kept, ensure_ascii=False)
