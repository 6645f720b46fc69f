"""The `seasoned` command line: its list of commands, and how errors reach the user."""

import difflib
import importlib
import io
import os
import sqlite3
import sys
from typing import NoReturn

import click

from seasoned import __version__
from seasoned.base.errors import SeasonedError
from seasoned.base.loading import loading
from seasoned.cli.options import project_option
from seasoned.cli.printing import say_aside

# All that `--help` lists. These lines repeat the commands' own, so that it imports none of their modules.
EVERYDAY = {
    "scan": "Find what you keep having to tell your agent.",
    "init": "Connect your coding agents to Seasoned.",
    "status": "See what was learned, what it cost and what to do next.",
    "review": "Approve, edit or reject the lessons that wait for you.",
    "list": "List what your agent remembers.",
    "ui": "Open the dashboard in your browser.",
}
# The groups of commands, in the order in which `--help-all` lists them.
SECTIONS = {
    "Everyday commands": tuple(EVERYDAY),
    "Read and change memory": ("search", "show", "add", "edit", "pin", "unpin", "retire", "move", "adopt"),
    "History": ("why", "log", "diff", "rollback", "episodes"),
    "Recording and learning": ("import", "learn", "pause", "resume", "demo"),
    "Test whether memory helps": ("cases", "trust", "prove", "test", "eval", "diagnose"),
    "Share with a team": ("export", "cluster"),
    "Setup and maintenance": ("config", "doctor", "backup", "restore", "forget", "uninstall", "completion", "serve"),
}
# A command is the attribute NAME_command of its module, which is imported when the command is run.
MODULES = {
    "cases": ("cases", "trust"),
    "config": ("config",),
    "data": ("adopt", "forget", "backup", "restore"),
    "demo.command": ("demo",),
    "doctor": ("doctor",),
    "evaluate": ("test", "eval", "diagnose"),
    "export": ("export",),
    "history": ("why", "log", "diff", "rollback", "episodes"),
    "memory": ("list", "search", "show", "add", "edit", "pin", "unpin", "retire", "move"),
    "options": ("completion",),
    "prove": ("prove",),
    "review": ("review",),
    "run": ("learn", "ui", "serve", "pause", "resume", "cluster"),
    "scan": ("scan",),
    "start": ("init", "uninstall", "import"),
    "status": ("status",),
}
COMMANDS = {name: module for module, names in MODULES.items() for name in names}
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


class LazyCommands(click.Group):
    """Imports a command's module only when it is needed, which keeps start-up fast."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        with loading():
            module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            nearest = difflib.get_close_matches(args[0][:40].lower(), COMMANDS, n=1, cutoff=0.5)
            ctx.fail(f"No such command {args[0][:40]!r}." + (f" Did you mean {nearest[0]!r}?" if nearest else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if not ctx.meta.get("help_all"):
            with formatter.section("Everyday commands"):
                formatter.write_dl(list(EVERYDAY.items()))
            return
        width = max(map(len, COMMANDS))
        for title, names in SECTIONS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(120)) for name, each in commands.items() if each]
                )

    def invoke(self, ctx: click.Context) -> None:
        """Run the command, ignoring its return value: only `ctx.exit` and errors set the exit status."""
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
            ctx.exit(PIPE_CLOSED)


def _help_all(context: click.Context, option: click.Parameter, given: bool) -> None:
    if given and not context.resilient_parsing:
        context.meta["help_all"] = True
        click.echo(context.get_help())
        context.exit()


@click.group(
    cls=LazyCommands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="New here? Run `seasoned scan` in your project, or try `seasoned demo`. "
    "`seasoned --help-all` lists the other commands.",
)
@click.version_option(__version__, prog_name="seasoned")
@project_option
@click.option(
    "--help-all", is_flag=True, is_eager=True, expose_value=False, callback=_help_all, help="List all the commands."
)
def seasoned(project: str | None) -> None:
    """Never tell your coding agent the same thing twice.

    Seasoned finds lessons in your agent's work, and gives the agent the ones that pass a test or get your approval.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the terminal's encoding may lack some characters
    try:
        sys.exit(seasoned.main(prog_name="seasoned", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(INTERRUPTED)
    except SeasonedError as error:
        _fail(str(error))
    except UnicodeError as error:
        _fail(f"Some input is not UTF-8 text ({error}). Convert it, and try again.")
    except (OSError, sqlite3.DatabaseError) as error:
        _fail(f"{error}. Run `seasoned doctor` to find the cause.")


def _fail(message: str) -> NoReturn:
    say_aside(f"error: {message}")
    sys.exit(1)
