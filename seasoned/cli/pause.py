"""`seasoned pause` and `seasoned resume`. They need no database, so they work when it is broken."""

from pathlib import Path

import click

from seasoned.base.launch import start_worker
from seasoned.base.paths import PAUSED, folder_in_home, in_home, is_paused
from seasoned.base.project import Project
from seasoned.base.switches import is_switched_off
from seasoned.cli.options import chosen_project, json_option, project_option
from seasoned.cli.printing import print_json, say

here_option = click.option("--here", is_flag=True, help="Only capture in this project.")


@click.command("pause")
@here_option
@json_option
@project_option
def pause_command(here: bool, as_json: bool, project: str | None) -> None:
    """Stop recording and learning. Memory is still served."""
    chosen = chosen_project(project)
    folder_in_home()
    switch = _switch(chosen, here)
    switch.parent.mkdir(parents=True, exist_ok=True)
    switch.touch()
    _report(chosen, as_json)


@click.command("resume")
@here_option
@json_option
@project_option
def resume_command(here: bool, as_json: bool, project: str | None) -> None:
    """Record and learn again."""
    chosen, was_paused = chosen_project(project), is_paused()
    _switch(chosen, here).unlink(missing_ok=True)
    if was_paused:
        start_worker()
    _report(chosen, as_json)


def _switch(project: Project, here: bool) -> Path:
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
