"""`seasoned doctor`: runs the checks in `checkup.py` and prints the results."""

import sys

import click

from seasoned.base.display import count
from seasoned.cli.options import chosen_project, json_option, project_option
from seasoned.cli.printing import print_json, say

STYLES = {"ok": "green", "warning": "yellow", "problem": "red", "skipped": "dim"}


@click.command("doctor")
@json_option
@project_option
def doctor_command(as_json: bool, project: str | None) -> None:
    """Check that Seasoned works, and say how to fix what does not.

    If a model is set, this sends it one short request. The exit status is 1 if there is a problem.
    """
    from seasoned.cli.checkup import all_findings

    findings = []
    for finding in all_findings(chosen_project(project).root):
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
