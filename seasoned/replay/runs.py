"""What goes into a replay, what comes out, and the seam to whoever plays it."""

import os
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from seasoned.llm.budget import Cost
from seasoned.replay.arms import Contents
from seasoned.replay.recording import Recording
from seasoned.store.records.base import Value
from seasoned.store.records.cases import Case
from seasoned.store.records.episodes import Step
from seasoned.store.settings import Settings
from seasoned.workspace.workspace import Workspace

SPEECH = ("prompt", "correction", "message")


class Request(Value):
    """One replay as plain data, so that it can be sent to another machine."""

    case: Case
    arm: Contents
    recording: Recording
    settings: Settings
    programs: list[str] = []  # folders to put first on PATH

    @property
    def search_path(self) -> str:
        return os.pathsep.join([*self.programs, *os.get_exec_path()])


class Run(Value):
    """`passed` is None after a fault of the harness (`finished` is False), and where only a judge can tell."""

    passed: bool | None = None
    steps: int = 0
    evidence: str = ""  # the check's output, or why the run is no evidence
    transcript: list[Step] = []
    shown: list[str] = []
    loaded: list[str] = []
    final_message: str = ""
    end: str | None = None  # a snapshot of the files as the agent left them
    tokens: int = 0
    usd: float = 0.0
    finished: bool = True
    rate_limited: bool = False

    def spoiled(self, cause: str) -> "Run":
        return self.model_copy(update={"passed": None, "finished": False, "evidence": cause})


@dataclass(frozen=True)
class Stage:
    """A replay, set up and ready for its agent."""

    request: Request
    workspace: Workspace
    home: Path  # this run's own copy of the arm's frozen Seasoned home
    readable: list[Path]  # what its commands may read besides toolchains
    stop: threading.Event


@dataclass(frozen=True)
class Needs:
    """What an agent needs of a workspace, beyond the case's files."""

    readable: list[str] = field(default_factory=list)
    lacking: dict[str, str] = field(default_factory=dict)  # files of the project to add where the snapshot has none
    removed: list[str] = field(default_factory=list)  # files to take away while it works


class Agent(Protocol):
    identity: str  # the host and its model: trials of different identities are never compared
    on_subscription: bool
    most: Cost  # what to reserve for one run, leaving out whatever its model books by itself
    needs: Needs

    def work(self, stage: Stage) -> Run:
        """Try the task. The result is not graded yet."""


def count_steps(transcript: list[Step]) -> int:
    """Every tool call counts, so a skill has to save more steps than loading it takes."""
    return sum(step.kind not in SPEECH for step in transcript)
