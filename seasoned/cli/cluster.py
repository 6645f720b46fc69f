"""`seasoned cluster`: the Dask workers that replay, and how they set this project up."""

from typing import TYPE_CHECKING

import click

from seasoned.base.errors import SeasonedError
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import print_json, print_table, say_field

if TYPE_CHECKING:
    from seasoned.store.scope import Scope


@click.command("cluster")
@click.option(
    "--setup", metavar="COMMAND", help='Set what installs this project\'s dependencies on a worker. "": none.'
)
@json_option
@with_scope
def cluster_command(scope: "Scope", setup: str | None, as_json: bool) -> None:
    """Show the replay cluster, or set its set-up command."""
    from seasoned.base.redact import has_secret
    from seasoned.replay.cargo import SETUP_FACT
    from seasoned.replay.scheduler import Scheduler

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
    say_field("Scheduler", address or "None. `seasoned config set cluster.scheduler ADDRESS` names one.")
    say_field("Set-up", command or 'None. `seasoned cluster --setup "COMMAND"` names one.')
    if address and setup is None:
        print_table(("worker", "threads"), [list(each.values()) for each in workers], "No worker has joined.")
