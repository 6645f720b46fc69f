"""Commands for people."""

import importlib
import sqlite3
import sys

import click

from seasoned import __version__
from seasoned.hook.errors import SeasonedError

# Each command is the attribute NAME_command of a module here, imported only when it is run.
MODULES = {
    "connect": ("init", "uninstall"),
    "demo": ("demo",),
    "status": ("status",),
    "review": ("review",),
    "memories": ("list", "search", "show", "add", "edit", "pin", "unpin", "retire", "move", "why"),
    "releases": ("log", "diff", "rollback"),
    "episodes": ("episodes",),
    "cases": ("cases",),
    "trust": ("trust",),
    "importing": ("import",),
    "learn": ("learn",),
    "diagnose": ("diagnose",),
    "proof": ("test", "eval"),
    "export": ("export",),
    "ui": ("ui",),
    "pause": ("pause", "resume"),
    "config": ("config",),
    "doctor": ("doctor",),
    "storage": ("forget", "backup", "restore"),
    "serve": ("serve",),
}
COMMANDS = {command: module for module, commands in MODULES.items() for command in commands}


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="seasoned")
@click.option("--project", metavar="FOLDER", help="The project. Default: the one that holds the working directory.")
def seasoned(project: str | None) -> None:
    """Let your coding agent learn from its own work, and keep only what replays prove."""


def main() -> None:
    try:
        sys.exit(seasoned.main(prog_name="seasoned", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except SeasonedError as error:
        sys.exit(f"error: {error}")
    except (OSError, sqlite3.DatabaseError) as error:
        sys.exit(f"error: {error}. `seasoned doctor` looks for the cause.")
