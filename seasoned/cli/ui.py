"""`seasoned ui`."""

import os
from typing import TYPE_CHECKING

import click

from seasoned.cli.options import with_scope

if TYPE_CHECKING:
    from seasoned.store.scope import Scope

no_open_option = click.option("--no-open", is_flag=True, help="Print the page's address, and open no browser.")


@click.command("ui")
@no_open_option
@click.option("--port", metavar="PORT", default=0, type=click.IntRange(0, 65535), help="Default: a free one.")
@with_scope
def ui_command(scope: "Scope", no_open: bool, port: int) -> None:
    """Open the dashboard in your browser.

    It listens on 127.0.0.1 until Ctrl-C. The first line of output is its address, which holds a token for this run.
    """
    from seasoned.dashboard.serving import serve_dashboard

    serve_dashboard(scope, port, None if no_open else os.environ)
