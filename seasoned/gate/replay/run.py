"""One replay from start to grade: what goes in, the interface to the agent that plays it, and what comes out.

It touches neither the store nor the budget, so it can run anywhere.
"""

import os
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import Project
from seasoned.checks.sandbox.scratch import scratch_folder
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.checks.sandbox.workspace import Workspace, open_workspace
from seasoned.gate.cases.grade import grade
from seasoned.gate.replay.arms import ArmContents, make_home
from seasoned.gate.replay.recording import Recording
from seasoned.llm.budget import BudgetError, Cost
from seasoned.memory.recall.search import FOLDERS, OWN_SOURCE
from seasoned.memory.store.record_base import Value
from seasoned.memory.store.records import Case, Step
from seasoned.memory.store.settings import Settings

SPEECH = ("prompt", "correction", "message")


class Request(Value):
    """One replay as plain data, so that it can be sent to another machine."""

    case: Case
    arm: ArmContents
    recording: Recording
    settings: Settings
    programs: list[str] = []  # folders to put first on PATH
    episode_steps: int = 0  # how many the work took when it was first done

    @property
    def search_path(self) -> str:
        return os.pathsep.join([*self.programs, *os.get_exec_path()])


class Run(Value):
    """The result of a replay. `passed` is None if the run did not finish, or if only a judge can tell."""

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
    cut_short: bool = False  # a limit ended it, and not the agent
    rate_limited: bool = False

    def spoiled(self, cause: str) -> "Run":
        return self.model_copy(update={"passed": None, "finished": False, "evidence": cause})


@dataclass(frozen=True)
class PreparedReplay:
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
    most: Cost  # what to reserve for one run of a short case, leaving out whatever its model books by itself
    needs: Needs

    def work(self, prepared: PreparedReplay) -> Run:
        """Try the task. The result is not graded yet."""


def count_steps(transcript: list[Step]) -> int:
    """Count the tool calls. All count, so a skill has to save more steps than loading it takes."""
    return sum(step.kind not in SPEECH for step in transcript)


def play(request: Request, agent: Agent, project: Project, template: Path, stop: threading.Event) -> Run:
    """Run and grade one replay. `project` must hold the case's snapshot; `template` is from `make_template`."""
    case, run = request.case, Run()
    try:
        with scratch_folder() as scratch:
            home = scratch / "arm"
            make_home(home, template, request.arm, project)
            readable = [home / OWN_SOURCE, *(Path.home() / name for name in FOLDERS)]  # skills may bundle scripts
            readable += [Path(folder).expanduser() for folder in request.settings.sandbox.readable]
            everything = [*readable, *map(Path, agent.needs.readable)]
            env = {"PATH": request.search_path}
            with open_workspace(project, case.start, request.settings, readable=everything, env=env) as workspace:
                files = _files_to_lay(request, agent, project)
                for path, text in files.items():
                    workspace.write(path, text)
                run = agent.work(PreparedReplay(request, workspace, home, readable, stop))
                if stop.is_set():
                    return run.spoiled("The replay was stopped.")
                if run.finished and run.cut_short and run.steps < request.episode_steps:
                    return run.spoiled(
                        f"A limit ended the replay after {run.steps} steps, and the work first took "
                        f"{request.episode_steps}. Raise `replay.max_steps`, `timeout`, `max_tokens` or `max_usd`."
                    )
                return _graded(run, request, workspace, files, stop) if run.finished else run
    except BudgetError:
        raise
    except (SeasonedError, OSError) as error:
        return run.spoiled(f"The replay could not be carried out: {error}")


def _files_to_lay(request: Request, agent: Agent, project: Project) -> dict[str, str | None]:
    def in_snapshot(path: str) -> bool:
        return Snapshots(project).read(request.case.start, path) is not None

    lacking = {path: text for path, text in agent.needs.lacking.items() if not in_snapshot(path)}
    removed = [path for path in agent.needs.removed if Path(project.root, path).exists() or in_snapshot(path)]
    return {**lacking, **dict.fromkeys(removed), **request.arm.files}


def _graded(
    run: Run, request: Request, workspace: Workspace, laid: dict[str, str | None], stop: threading.Event
) -> Run:
    """Grade the run. The arm's own files are removed first: they are not the agent's work, and reveal the arm."""
    as_laid = {path: None if text is None else text.encode(errors="replace") for path, text in laid.items()}
    workspace.restore([path for path, data in as_laid.items() if workspace.read(path) == data])
    run.end = workspace.capture()
    if not request.case.checks:
        return run
    result = grade(request.case, workspace, stop, run.end)
    run.passed, run.evidence = result.passed, result.evidence
    return run.spoiled(result.evidence) if result.passed is None else run
