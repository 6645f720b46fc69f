"""Options that many commands share, finding the chosen project, and tab completion."""

import functools
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seasoned.base.errors import SeasonedError
from seasoned.base.loading import loading
from seasoned.base.paths import DATABASE, Project, find_project, in_home
from seasoned.memory.store import reports

if TYPE_CHECKING:
    from seasoned.memory.store.store import Scope

project_option = click.option(
    "--project", metavar="FOLDER", type=click.Path(), help="The project's folder. Default: the current one."
)

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _given_here_or_earlier(context: click.Context, option: click.Parameter, value: bool) -> bool:
    return value or bool(context.parent and context.parent.params.get(option.name or ""))


json_option = click.option("--json", "as_json", is_flag=True, callback=_given_here_or_earlier, help="Print JSON.")


def limit_option(default: int) -> Callable[..., Any]:
    explained = f"Show at most this many. Default: {default}, and all with --json."
    return click.option("--limit", "-n", metavar="N", type=click.IntRange(1, 10**9), help=explained)


def project_folder(given: str | None) -> str:
    """The folder that `--project` names, before or after the subcommand. The last one given counts."""
    context: click.Context | None = click.get_current_context()
    while context and not given:
        given, context = context.params.get("project"), context.parent
    return given or "."


def chosen_project(given: str | None) -> Project:
    """Find the project without opening the database."""
    if not os.path.isdir(folder := project_folder(given)):
        raise SeasonedError(f"The project {folder[:200]!r} is not a folder. Give the path of your checkout.")
    return find_project(folder)


def open_scope(project: str | None) -> "Scope":
    with loading():
        from seasoned.memory.store.store import Scope

    scope = Scope.open(project_folder(project))
    click.get_current_context().find_root().call_on_close(scope.store.close)
    return scope


def with_scope(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--project` to a command, which receives that project's Scope as its first argument."""

    @project_option
    @functools.wraps(command)
    def run(*arguments: Any, project: str | None, **options: Any) -> Any:
        return command(open_scope(project), *arguments, **options)

    return run


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion_command(shell: str) -> None:
    """Print the script that turns on tab completion.

    \b
    bash, in ~/.bashrc:     eval "$(seasoned completion bash)"
    zsh, in ~/.zshrc:       eval "$(seasoned completion zsh)"
    fish, in config.fish:   seasoned completion fish | source
    """
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion
    click.echo(
        completion(click.get_current_context().find_root().command, {}, "seasoned", "_SEASONED_COMPLETE").source()
    )


def _completer(table: str) -> Completer:
    """Complete a table's names or ids. Pressing Tab must neither create a database nor print an error."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        project = find_project(context.params.get("project") or context.find_root().params.get("project") or ".")
        address = f"{Path(in_home(DATABASE)).as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True, timeout=1)) as connection:
            return [word for word in reports.completions(connection, project.id, table) if word.startswith(typed)]
        return []

    return complete


memory_names = _completer("memories")
release_ids = _completer("releases")
episode_ids = _completer("episodes")
candidate_ids = _completer("candidates")
