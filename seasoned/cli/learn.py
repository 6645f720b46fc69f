"""`seasoned learn`: the worker's round, in the foreground."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import is_frozen, is_paused
from seasoned.base.words import count
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import OUTCOME_STYLES, console, print_json, say, say_field
from seasoned.memory.titles import decision_text

if TYPE_CHECKING:
    from seasoned.store.scope import Scope


@click.command("learn")
@json_option
@with_scope
def learn_command(scope: "Scope", as_json: bool) -> None:
    """Run all pending learning now, and wait for it.

    Work that cannot be done yet (no budget left, a model that does not answer) stays queued, and its cause is shown.
    """
    from seasoned.worker.election import worker_lock
    from seasoned.worker.round import Report, learn_everywhere

    if is_frozen():
        raise SeasonedError("This is the frozen memory of a replay, which never learns.")
    scope.settings  # noqa: B018  a broken config.toml is an error here, not a note
    with console(stderr=True).status("Waiting for the running worker") as spinner, worker_lock():
        report = learn_everywhere(asked=True, progress=spinner.update).get(scope.project.id, Report())
    if is_paused():
        report.problems = ["Learning is paused. `seasoned resume` continues it."]
    waiting = scope.store.candidates.count("project = ? AND state IN ('review', 'quarantined')", scope.project.id)
    if as_json:
        print_json(asdict(report) | {"studied": len(report.studied), "waiting": waiting})
        return
    if report.studied or report.decisions:
        say(f"Studied {count(len(report.studied), 'episode')}, and made {count(len(report.decisions), 'decision')}.")
    elif not report.problems:
        say("Nothing was left to learn here: the background worker keeps up. `seasoned status` shows the result.")
    for decision in report.decisions:
        say_field(decision.outcome, decision_text(scope, decision), OUTCOME_STYLES.get(decision.outcome))
        say_field("", f"{decision.subject}: {decision.reason}", "dim")
    for problem in report.problems:
        say(f"Some work waits. {problem}", "yellow")
    if waiting:
        say(f"Waiting for you in `seasoned review`: {waiting}.")
