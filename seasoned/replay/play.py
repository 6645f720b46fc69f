"""One replay from start to grade. It touches neither the store nor the budget, so it can run anywhere."""

import shlex
import threading
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.project import Project
from seasoned.cases.grade import grade
from seasoned.llm.budget import BudgetError
from seasoned.recall.shelves import FOLDERS, OWN_SHELF
from seasoned.replay.homes import make_home
from seasoned.replay.runs import Agent, Request, Run, Stage
from seasoned.workspace.sandbox import SandboxError
from seasoned.workspace.scratch import scratch_folder
from seasoned.workspace.snapshots import Snapshots
from seasoned.workspace.workspace import Workspace, open_workspace


def play(request: Request, agent: Agent, project: Project, template: Path, stop: threading.Event) -> Run:
    """`project` must hold the case's snapshot, and `template` comes from `make_template`."""
    case, run = request.case, Run()
    try:
        with scratch_folder() as scratch:
            home = scratch / "arm"
            make_home(home, template, request.arm, project)
            readable = [home / OWN_SHELF, *(Path.home() / name for name in FOLDERS)]  # skills may bundle scripts
            readable += [Path(folder).expanduser() for folder in request.settings.sandbox.readable]
            everything = [*readable, *map(Path, agent.needs.readable)]
            env = {"PATH": request.search_path}
            with open_workspace(project, case.start, request.settings, readable=everything, env=env) as workspace:
                files = _files_to_lay(request, agent, project)
                _lay(workspace, files)
                run = agent.work(Stage(request, workspace, home, readable, stop))
                if stop.is_set():
                    return run.spoiled("The replay was stopped.")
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


def _lay(workspace: Workspace, files: dict[str, str | None]) -> None:
    for path, text in files.items():
        file, folder = shlex.quote(path), shlex.quote(str(Path(path).parent))
        writing = "" if text is None else f" && mkdir -p -- {folder} && cat > {file}"
        writing += f" && chmod +x -- {file}" if text and text.startswith("#!") else ""
        ran = workspace.run(f"rm -f -- {file}{writing}", stdin=text or "")
        if ran.exit_code:
            raise SandboxError(f"Cannot put {path} into the workspace: {ran.output.strip()}")


def _graded(
    run: Run, request: Request, workspace: Workspace, laid: dict[str, str | None], stop: threading.Event
) -> Run:
    """What we laid over the workspace goes first: it is not the agent's work, and would tell a judge the arm."""
    as_laid = {path: None if text is None else text.encode(errors="replace") for path, text in laid.items()}
    workspace.restore([path for path, data in as_laid.items() if workspace.read(path) == data])
    run.end = workspace.capture()
    if not request.case.checks:
        return run
    result = grade(request.case, workspace, stop, run.end)
    run.passed, run.evidence = result.passed, result.evidence
    return run.spoiled(result.evidence) if result.passed is None else run
