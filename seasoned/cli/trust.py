"""`seasoned trust`: checks that may run outside the sandbox."""

from typing import TYPE_CHECKING

import click

from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import print_json, print_table, say

if TYPE_CHECKING:
    from seasoned.store.scope import Scope


@click.command("trust")
@click.argument("command", required=False)
@click.option("--remove", is_flag=True, help="Stop trusting COMMAND.")
@json_option
@with_scope
def trust_command(scope: "Scope", command: str | None, remove: bool, as_json: bool) -> None:
    """Let a check run in the live checkout, or list those that may.

    COMMAND, in quotes, is matched as a list of arguments, to which an agent may add only paths inside the project.
    It runs the project's code as you, with no sandbox and no prompt.
    """
    from seasoned.checks.trust import distrust, trust, trusted_commands

    if command is None and remove:
        raise click.UsageError("Name the command to remove. `seasoned trust` lists them.")
    changed = None if command is None else (distrust if remove else trust)(scope, command)
    if as_json:
        print_json(trusted_commands(scope))
    elif changed:
        say(f"`{changed}` " + ("runs in the sandbox again." if remove else "may now run in the live checkout."))
    else:
        empty = 'Every check runs in the sandbox. `seasoned trust "COMMAND"` lets one run in the live checkout.'
        print_table(["trusted command"], [[line] for line in trusted_commands(scope)], empty)
