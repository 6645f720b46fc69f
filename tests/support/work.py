"""Pieces of work to verify and study."""

import json
import threading

from click.testing import CliRunner

from seasoned.base.snapshot import take_snapshot
from seasoned.checks.sandbox.workspace import open_workspace
from seasoned.checks.verify import run_checks
from seasoned.cli import seasoned
from seasoned.gate.cases.from_episode import verify_episode
from seasoned.gate.cases.grade import grade
from seasoned.memory.store.records import Check, Episode, Step
from tests.support.repos import write_files

FIX = {"calc.py": "def add(a, b):\n    return a + b\n"}
TEST = "python test_calc.py"


def verify(scope, *checks, start=None):
    checks = [Check(run=check) if isinstance(check, str) else Check(**check) for check in checks]
    return run_checks(scope, checks, start=start, stop=threading.Event())


def shell(line, **fields):
    return Step(kind="shell", tool="Bash", input=line, **fields)


def work(scope, folder, files, *steps, task="Fix add", model=None, source="hook", **fields):
    """Record an episode that writes `files`, and study it."""
    start = take_snapshot(scope.project)
    write_files(folder, files)
    end = take_snapshot(scope.project)
    fields = {"start_snapshot": start if source == "hook" else end, "end_snapshot": end} | fields
    episode = Episode(project=scope.project.id, root=scope.project.root, source=source, task=task, **fields)
    scope.store.episodes.save(episode)
    scope.store.add_steps(episode.id, steps)
    verify_episode(scope, episode, model)
    return scope.store.episodes.get(episode.id)


def cases_of(scope):
    return scope.store.cases.find("project = ?", scope.project.id)


def replay(scope, case, command):
    with open_workspace(scope.project, case.start, scope.settings) as workspace:
        ran = workspace.run(command)
        assert ran.exit_code == 0, ran.output
        return grade(case, workspace).passed


def command(folder, *arguments):
    return CliRunner().invoke(seasoned, ["--project", str(folder), *arguments], catch_exceptions=False)


def command_json(folder, *arguments):
    return json.loads(command(folder, *arguments, "--json").stdout)
