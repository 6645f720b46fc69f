"""Grading what a replay left in its workspace."""

import posixpath
from pathlib import PurePosixPath
from threading import Event
from typing import NamedTuple

from seasoned.checks.harvest import named_paths
from seasoned.checks.running import run_in, shows_failure
from seasoned.checks.testfiles import changed_tests, is_test_file
from seasoned.store.records.cases import Case
from seasoned.workspace.snapshots import Snapshots
from seasoned.workspace.workspace import Workspace

_FOUND_UNASKED = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "pytest.py")


class Grade(NamedTuple):
    passed: bool | None  # None: no evidence either way
    evidence: str


def grade(case: Case, workspace: Workspace, stop: Event | None = None, now: str | None = None) -> Grade:
    """Tests, their configuration and their runner go back to what the case began with: editing them wins nothing.

    `now` is the workspace's snapshot, if the caller has just captured it.
    """
    if not case.checks:
        return Grade(None, "This case has a rubric and no check: a judge compares its replays.")
    workspace.restore(tampered_paths(Snapshots(workspace.project), case, now or workspace.capture()))
    workspace.restore_dependencies()
    results = [run_in(workspace, check, stop) for check in case.checks]
    failed = [result for result in results if shows_failure(result)]
    unsure = [result for result in results if result.verdict == "unknown"]
    evidence = "\n".join(f"{result.check}: {result.evidence}" for result in failed or unsure or results)
    return Grade(False if failed else None if unsure else True, evidence)


def tampered_paths(snapshots: Snapshots, case: Case, now: str) -> list[str]:
    paths = changed_tests(snapshots, case.start, now, case.checks).paths
    # A test that the check names and the start lacks is one that the task asks for.
    named = [path for check in case.checks for path in named_paths(check)]
    asked_for = {path for path in named if path in paths and snapshots.read(case.start, path) is None}
    if any(posixpath.basename(path) == ".gitignore" for path in snapshots.changed(case.start, now)):
        # A newly ignored file is in no snapshot, yet the runner would load it.
        tests = filter(is_test_file, snapshots.files(case.start))
        folders = {folder for path in tests for folder in PurePosixPath(path).parents}
        paths += [str(folder / name) for folder in folders for name in _FOUND_UNASKED]
    return sorted({*case.overlay, *paths} - asked_for)
