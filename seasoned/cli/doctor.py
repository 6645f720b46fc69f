"""`seasoned doctor`."""

import sys
from collections.abc import Iterator

import click

from seasoned.base.words import count
from seasoned.cli.checkup.finding import Finding, examine, guarded
from seasoned.cli.options import chosen_project, json_option, project_option
from seasoned.cli.printing import print_json, say

STYLES = {"ok": "green", "warning": "yellow", "problem": "red", "skipped": "dim"}


@click.command("doctor")
@json_option
@project_option
def doctor_command(as_json: bool, project: str | None) -> None:
    """Try each part for real, and say how to put right what fails.

    A configured model is sent one short request. The exit status is 1 if there is a problem.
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


def _findings(folder: str) -> Iterator[Finding]:
    from seasoned.cli.checkup import home, learning
    from seasoned.cli.checkup.hosts import HostChecks
    from seasoned.store.scope import Scope
    from seasoned.store.settings import Settings, load_settings

    yield (store := examine("store", home.check_store))
    yield (settings := examine("settings", home.check_settings))
    yield from guarded("hosts", HostChecks(folder, store.state == "ok").findings())
    yield from guarded("sandbox", learning.sandbox_findings(load_settings() if settings.state == "ok" else Settings()))
    if store.state != "ok" or settings.state != "ok":
        for check in ("capture", "skills", "model", "replays"):
            yield Finding(check, "skipped", "needs the store and the settings")
        return
    scope = Scope.open(folder)
    yield learning.capture_finding(scope)
    yield from guarded("skills", learning.skill_findings(scope))
    yield from guarded("evidence", learning.evidence_findings(scope))
    yield from guarded("model", learning.model_findings(scope))
    yield from guarded("replays", learning.replay_findings(scope))
