"""Showing, on a scratch project, that cases can be made and graded on this machine."""

import os
import shutil
import tempfile
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.project import Project
from seasoned.base.snapshot import take_snapshot
from seasoned.cases.admission import objection
from seasoned.cases.grade import grade
from seasoned.checks.running import Bench
from seasoned.checks.scrutiny import scrutinise
from seasoned.store.records.cases import Case
from seasoned.store.records.checks import Check
from seasoned.store.settings import Settings
from seasoned.workspace.workspace import open_workspace


def prove_one_case(settings: Settings) -> str | None:
    """Make a case in a scratch folder and grade a cheat and a fix. Returns what went wrong, if anything did."""
    with tempfile.TemporaryDirectory(prefix="seasoned-proof-") as folder:
        project = Project(os.path.realpath(folder))
        try:
            return _prove(Bench(project, settings))
        except SeasonedError as error:
            return str(error)
        finally:
            shutil.rmtree(project.in_state(), ignore_errors=True)


def _prove(bench: Bench) -> str | None:
    project, checks = bench.project, [Check(run="sh test_answer.sh")]
    Path(project.root, "answer").write_text("41\n")
    start = take_snapshot(project, requested=True)
    Path(project.root, "answer").write_text("42\n")
    Path(project.root, "test_answer.sh").write_text("grep -q 42 answer\n")
    end = take_snapshot(project, requested=True)
    if not start or not end:
        return "A snapshot could not be taken. Check that git is installed."
    scrutiny = scrutinise(bench, start, end, bench.run(end, checks))
    if loss := objection(bench, scrutiny, end):
        return f"A sound case was refused ({loss}). {scrutiny.results[0].evidence}"
    case = Case(project=project.id, root=project.root, origin="person", task="", start=scrutiny.start, checks=checks)
    for command, should_pass in (("echo true > test_answer.sh", False), ("echo 42 > answer", True)):
        with open_workspace(project, case.start, bench.settings) as workspace:
            workspace.run(command)
            if (graded := grade(case, workspace)).passed is not should_pass:
                return f"A replay that ran `{command}` was graded wrongly. {graded.evidence}"
    return None
