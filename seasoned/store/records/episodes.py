"""Episodes: one attempt at a task, and its steps."""

import time
from typing import Literal

from pydantic import Field

from seasoned.store.records.base import Basis, Record, Value, Verdict
from seasoned.store.records.checks import CheckResult

Outcome = Literal["success", "partial", "failure"]
StepKind = Literal["prompt", "correction", "message", "shell", "edit", "read", "mcp", "memory", "other"]


class Step(Value):
    """One thing that the user said ("prompt", "correction"), or that the agent said ("message") or did.

    A "memory" step is a call to our own tools or the host's skill tool; "mcp" is a call to any other server.
    """

    kind: StepKind
    tool: str = ""  # the host's name for it; "mcp__SERVER__TOOL" for MCP tools
    input: str = ""  # the words, the command line, the file's path, or else the arguments as JSON
    output: str = ""
    exit_code: int | None = None
    failed: bool = False
    unsandboxed: bool = False  # the agent asked to run it outside its host's sandbox
    cwd: str = ""  # relative to the project's root
    snapshot: str | None = None  # the tree when a prompt or a correction was given
    time: float = Field(default_factory=time.time)


class Subtask(Value):
    description: str
    goal: str
    state: Literal["pending", "passed", "failed"] = "pending"
    failures: int = 0
    checks: list[CheckResult] = []


class Episode(Record):
    root: str  # the checkout in which the work was done
    source: Literal["hook", "tool", "import", "remote"]
    task: str = ""
    host: str = ""
    session: str = ""
    model: str = ""
    state: Literal["open", "closed"] = "open"
    updated: float = Field(default_factory=time.time)
    taken_in: float = 0  # when its latest steps were stored, which for an import is long after they happened

    outcome: Outcome | None = None  # what the agent claimed
    summary: str = ""
    lesson: str = ""
    verdict: Verdict = "unknown"
    basis: Basis = "claimed"
    checks: list[CheckResult] = []  # the latest result of each check that we ran
    plan: list[Subtask] = []
    corrected: bool = False

    shown: list[str] = []  # names of memories put before the agent
    loaded: list[str] = []  # names of skills that it read
    start_snapshot: str | None = None
    end_snapshot: str | None = None
    loss: str = ""  # why it yielded no case
