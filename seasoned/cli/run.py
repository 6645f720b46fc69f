"""`seasoned learn`, `ui`, `serve`, `pause`, `resume` and `cluster`: starting and stopping Seasoned's work.

Pausing and resuming need no database, so they work when it is broken.
"""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seasoned.base.capture_enabled import is_switched_off
from seasoned.base.display import count
from seasoned.base.errors import SeasonedError
from seasoned.base.launch import start_worker
from seasoned.base.loading import loading
from seasoned.base.paths import PAUSED, Project, folder_in_home, in_home, is_frozen, is_paused
from seasoned.cli.options import chosen_project, json_option, project_folder, project_option, with_scope
from seasoned.cli.printing import OUTCOME_STYLES, console, print_json, print_table, say, say_field
from seasoned.memory.summaries import decision_state, decision_text

if TYPE_CHECKING:
    from seasoned.memory.store.store import Scope

no_open_option = click.option("--no-open", is_flag=True, help="Print the page's address, and open no browser.")

here_option = click.option("--here", is_flag=True, help="Only for recording in this project.")


@click.command("learn")
@json_option
@with_scope
def learn_command(scope: "Scope", as_json: bool) -> None:
    """Learn from the recorded tasks now, not in the background.

    Work that cannot be done yet (no budget left, a model that does not answer) stays queued, and its cause is shown.
    """
    with loading():
        from seasoned.memory.notices import notices
        from seasoned.worker.background import worker_lock
        from seasoned.worker.round import RoundReport, learn_everywhere

    if is_frozen():
        raise SeasonedError("This command is running inside a replay, where memory cannot change.")
    scope.settings  # noqa: B018  raises an error if config.toml is invalid
    with console(stderr=True).status("Waiting for the running worker") as spinner, worker_lock():
        told = notices(scope)
        report = learn_everywhere(asked=True, progress=spinner.update).get(scope.project.id, RoundReport())
    if is_paused():
        report.problems = ["Learning is paused. `seasoned resume` continues it."]
    waiting = scope.store.candidates.count_having(project=scope.project.id, state=("review", "quarantined"))
    if as_json:
        print_json(asdict(report) | {"studied": len(report.studied), "read": len(report.read), "waiting": waiting})
        return
    if report.read:
        say(f"The model read {count(len(report.read), 'conversation')}.")
    if report.studied or report.decisions:
        say(f"Studied {count(len(report.studied), 'episode')}, and made {count(len(report.decisions), 'decision')}.")
    elif not (report.problems or report.read):
        say("There is nothing new to learn from. `seasoned scan` reads the conversations that no hook recorded.")
    for decision in report.decisions:
        say(decision_text(scope, decision), OUTCOME_STYLES.get(decision.outcome))
        say(f"  {decision_state(scope, decision).capitalize()}: {decision.reason} ({decision.subject})", "dim")
    for notice in (each for each in notices(scope) if each not in told):
        say(notice, "green")
    for problem in report.problems:
        say(f"Some work is postponed. {problem}", "yellow")
    if waiting:
        say(f"Next: `seasoned review` has {count(waiting, 'lesson')} for you to decide on.")


@click.command("ui")
@no_open_option
@click.option("--port", metavar="PORT", default=0, type=click.IntRange(0, 65535), help="Default: a free one.")
@with_scope
def ui_command(scope: "Scope", no_open: bool, port: int) -> None:
    """Open the dashboard in your browser.

    It listens on 127.0.0.1 until Ctrl-C. The first line of output is its address, which holds a token for this run.
    """
    with loading():
        from seasoned.dashboard.app import serve_dashboard

    serve_dashboard(scope, port, None if no_open else os.environ)


@click.command("serve")
@project_option
@click.option("--http", is_flag=True, help="Serve streamable HTTP at /mcp, running no commands. Default: stdio.")
@click.option("--host", default="127.0.0.1", show_default=True, help="A non-local address needs SEASONED_TOKEN.")
@click.option("--port", default=8766, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free port.")
def serve_command(project: str | None, http: bool, host: str, port: int) -> None:
    """Run the MCP server. Your coding agent starts this by itself."""
    if http:
        with loading():
            from seasoned.server.http import serve_http

        serve_http(project_folder(project), host, port)
    else:
        from seasoned.server.stdio import serve_stdio

        serve_stdio(project_folder(project))


@click.command("pause")
@here_option
@json_option
@project_option
def pause_command(here: bool, as_json: bool, project: str | None) -> None:
    """Stop recording and learning. Your agent still gets its memories."""
    chosen = chosen_project(project)
    folder_in_home()
    marker = _pause_file(chosen, here)
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.touch()
    if here:
        chosen.note_location()
    _report(chosen, as_json)


@click.command("resume")
@here_option
@json_option
@project_option
def resume_command(here: bool, as_json: bool, project: str | None) -> None:
    """Start recording and learning again."""
    chosen, was_paused = chosen_project(project), is_paused()
    _pause_file(chosen, here).unlink(missing_ok=True)
    if was_paused:
        start_worker()
    _report(chosen, as_json)


def _pause_file(project: Project, here: bool) -> Path:
    return Path(project.in_state(PAUSED) if here else in_home(PAUSED))


def _report(project: Project, as_json: bool) -> None:
    if as_json:
        print_json({"paused": is_paused(), "paused_here": is_switched_off(project), "project": project.root})
        return
    if is_paused():
        say("Paused: nothing is recorded or learned in any project until `seasoned resume`.")
    if is_switched_off(project):
        say(f"Nothing is recorded in {project.root} until `seasoned resume --here`.")
    elif not is_paused():
        say("Recording and learning are on.")


@click.command("cluster")
@click.option("--setup", metavar="COMMAND", help='The command that installs dependencies on a worker. "" clears it.')
@json_option
@with_scope
def cluster_command(scope: "Scope", setup: str | None, as_json: bool) -> None:
    """Show or set up the Dask cluster that runs replays."""
    from seasoned.base.redact import has_secret
    from seasoned.gate.replay.dask_client import SETUP_FACT, Scheduler

    address, workers = scope.settings.cluster.scheduler, []
    if setup is not None:
        if has_secret(setup):
            raise SeasonedError("That command holds a secret, which Seasoned never stores. Keep it on the workers.")
        scope.store.set_fact(scope.project.id, SETUP_FACT, setup.strip())
    elif address:
        with Scheduler(address) as scheduler:
            workers = [{"address": each.address, "threads": each.threads} for each in scheduler.present()]
    command = scope.store.fact(scope.project.id, SETUP_FACT, "")
    if as_json:
        print_json({"scheduler": address, "setup": command, "workers": workers})
        return
    say_field("Scheduler", address or "None. `seasoned config set cluster.scheduler ADDRESS` sets one.")
    say_field("Set-up", command or 'None. `seasoned cluster --setup "COMMAND"` sets one.')
    if address and setup is None:
        print_table(("worker", "threads"), [list(each.values()) for each in workers], "No worker has joined.")
