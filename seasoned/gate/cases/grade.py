"""Grades what a replay left in its workspace. A self-test shows that this machine can make and grade a case."""

import os
import posixpath
import re
import shutil
import tempfile
from pathlib import Path, PurePosixPath
from threading import Event
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import Project
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.changed_tests import (
    changed_tests,
    is_source_with_tests,
    is_test_file,
    tests_inside,
    unmovable_test_changes,
)
from seasoned.checks.inline_tests import with_tests
from seasoned.checks.recognise import named_paths
from seasoned.checks.run import CheckRunner, run_in, shows_failure
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.checks.sandbox.workspace import Workspace, open_workspace
from seasoned.checks.tampering import check_tampering
from seasoned.gate.cases.admit import objection
from seasoned.memory.store.codes import loss_label
from seasoned.memory.store.records import Case, Check
from seasoned.memory.store.settings import Settings

_TEST_NAME = re.compile(r"\bfn (\w+)")
_FOUND_UNASKED = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "pytest.py")


class Grade(NamedTuple):
    passed: bool | None  # None: no evidence either way
    evidence: str


def grade(case: Case, workspace: Workspace, stop: Event | None = None, now: str | None = None) -> Grade:
    """Run the case's checks on the workspace, after putting back the tests and their configuration.

    `now` is the workspace's snapshot, if the caller has just captured it.
    """
    if not case.checks:
        return Grade(None, "This case has a rubric and no check: a judge compares its replays.")
    snapshots, now = Snapshots(workspace.project), now or workspace.capture()
    for path, was_altered in unmovable_test_changes(snapshots, case.start, now, case.checks).items():
        if was_altered and case.end:  # the known solution leaves them alone
            return Grade(False, f"A test inside {path} was edited or removed.")
    _restore_tests(workspace, snapshots, case, tampered_paths(snapshots, case, now))
    workspace.restore_dependencies()
    results = [run_in(workspace, check, stop) for check in case.checks]
    failed = [result for result in results if shows_failure(result)]
    unsure = [result for result in results if result.verdict == "unknown"]
    evidence = "\n".join(f"{result.check}: {result.evidence}" for result in failed or unsure or results)
    return Grade(False if failed else None if unsure else True, evidence)


def _restore_tests(workspace: Workspace, snapshots: Snapshots, case: Case, paths: list[str]) -> None:
    """Put test files back whole. In a source file only the tests go back, and the agent's code stays."""
    workspace.restore(path for path in paths if not is_source_with_tests(path))
    for path in filter(is_source_with_tests, paths):
        if (code := workspace.read(path)) is not None:
            tests = tests_inside(snapshots, case.start, path)
            workspace.write(path, with_tests(code.decode(errors="replace"), tests))


def tampered_paths(snapshots: Snapshots, case: Case, now: str) -> list[str]:
    """The test files and test configuration in which `now` differs from the case's start."""
    paths = changed_tests(snapshots, case.start, now, case.checks).paths
    # A test that the check names and the start lacks is one that the task asks for.
    named = [path for check in case.checks for path in named_paths(check)]
    asked_for = {path for path in named if path in paths and snapshots.read(case.start, path) is None}
    if not case.end and not case.overlay:  # a person's task may also ask for an inline test, by its name
        words = {word for check in case.checks for word in re.findall(r"\w+", check.run)} - {"test", "tests"}
        for path in filter(is_source_with_tests, paths):
            old, new = (" ".join(_TEST_NAME.findall(tests_inside(snapshots, tree, path))) for tree in (case.start, now))
            if any(len(word) > 2 and word in new and word not in old for word in words):
                asked_for.add(path)
    if any(posixpath.basename(path) == ".gitignore" for path in snapshots.changed(case.start, now)):
        # A newly ignored file is in no snapshot, yet the runner would load it.
        tests = filter(is_test_file, snapshots.files(case.start))
        folders = {folder for path in tests for folder in PurePosixPath(path).parents}
        paths += [str(folder / name) for folder in folders for name in _FOUND_UNASKED]
    return sorted({*case.overlay, *paths} - asked_for)


def prove_one_case(settings: Settings) -> str | None:
    """Make a case in a scratch folder and grade a cheat and a fix. Returns what went wrong, if anything did."""
    with tempfile.TemporaryDirectory(prefix="seasoned-proof-") as folder:
        project = Project(os.path.realpath(folder))
        try:
            return _prove(CheckRunner(project, settings))
        except SeasonedError as error:
            return str(error)
        finally:
            shutil.rmtree(project.in_state(), ignore_errors=True)


def _prove(runner: CheckRunner) -> str | None:
    project, checks = runner.project, [Check(run="sh test_answer.sh")]
    Path(project.root, "answer").write_text("41\n")
    start = take_snapshot(project, requested=True)
    Path(project.root, "answer").write_text("42\n")
    Path(project.root, "test_answer.sh").write_text("grep -q 42 answer\n")
    end = take_snapshot(project, requested=True)
    if not start or not end:
        return "A snapshot could not be taken. Check that git is installed."
    tampering = check_tampering(runner, start, end, runner.run(end, checks))
    if loss := objection(runner, tampering, end):
        return f"A sound case was refused ({loss_label(loss)}). {tampering.results[0].evidence}"
    case = Case(project=project.id, root=project.root, origin="person", task="", start=tampering.start, checks=checks)
    for command, should_pass in (("echo true > test_answer.sh", False), ("echo 42 > answer", True)):
        with open_workspace(project, case.start, runner.settings) as workspace:
            workspace.run(command)
            if (graded := grade(case, workspace)).passed is not should_pass:
                return f"A replay that ran `{command}` was graded wrongly. {graded.evidence}"
    return None
