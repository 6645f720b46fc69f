"""`seasoned doctor`: runs the checks in `checkup.py` and prints the results."""

import sqlite3
import sys
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import click

from seasoned.base.display import count
from seasoned.base.errors import SeasonedError
from seasoned.base.redact import redact
from seasoned.cli.options import chosen_project, json_option, project_option
from seasoned.cli.printing import print_json, say

EXPECTED_ERRORS = (SeasonedError, OSError, sqlite3.Error)

STYLES = {"ok": "green", "warning": "yellow", "problem": "red", "skipped": "dim"}


class DoctorFinding(NamedTuple):
    check: str
    state: Literal["ok", "warning", "problem", "skipped"]
    detail: str  # for a warning or a problem, the cause and the remedy


def examine(check: str, action: Callable[[], str], remedy: str = "") -> DoctorFinding:
    """Run one check. `action` returns what it found, or raises. `remedy` is added to the message of an error."""
    try:
        return DoctorFinding(check, "ok", action())
    except EXPECTED_ERRORS as error:
        return _problem(check, error, remedy)


def guarded(check: str, findings: Iterator[DoctorFinding]) -> Iterator[DoctorFinding]:
    """Run a group of checks, and report an error as a finding so that the later groups still run."""
    try:
        yield from findings
    except EXPECTED_ERRORS as error:
        yield _problem(check, error, "")


def _problem(check: str, error: Exception, remedy: str) -> DoctorFinding:
    if not remedy and not isinstance(error, SeasonedError):
        remedy = "Check the disk, and that the Seasoned home is a folder that you may write to."
    return DoctorFinding(check, "problem", redact(f"{str(error).rstrip('.')}. {remedy}".strip()))


@click.command("doctor")
@json_option
@project_option
def doctor_command(as_json: bool, project: str | None) -> None:
    """Check that Seasoned works, and say how to fix what does not.

    If a model is set, this sends it one short request. The exit status is 1 if there is a problem.
    """
    findings = []
    for finding in _findings(chosen_project(project).root):
        findings.append(finding)
        if not as_json:
            say(f"{finding.state:8} {finding.check}: {finding.detail}", STYLES[finding.state])
    problems = sum(finding.state == "problem" for finding in findings)
    if as_json:
        print_json({"ok": not problems, "checks": [finding._asdict() for finding in findings]})
    else:
        say(f"\n{count(problems, 'problem')} found.", "bold")
    if problems:
        sys.exit(1)


def _findings(folder: str) -> Iterator[DoctorFinding]:
    from seasoned.cli import checkup
    from seasoned.cli.checkup import HostChecks
    from seasoned.memory.store.settings import Settings, load_settings
    from seasoned.memory.store.store import Scope

    yield (store := examine("store", checkup.check_store))
    yield (settings := examine("settings", checkup.check_settings))
    yield from guarded("hosts", HostChecks(folder, store.state == "ok").findings())
    yield from guarded("sandbox", checkup.sandbox_findings(load_settings() if settings.state == "ok" else Settings()))
    yield from guarded("workspaces", checkup.leftover_findings())
    if store.state != "ok" or settings.state != "ok":
        for check in ("capture", "skills", "model", "replays"):
            yield DoctorFinding(check, "skipped", "needs the store and the settings")
        return
    scope = Scope.open(folder)
    yield checkup.capture_finding(scope)
    yield from guarded("projects", checkup.project_findings(scope))
    yield from guarded("skills", checkup.skill_findings(scope))
    yield from guarded("evidence", checkup.evidence_findings(scope))
    yield from guarded("model", checkup.model_findings(scope))
    yield from guarded("replays", checkup.replay_findings(scope))
