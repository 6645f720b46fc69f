"""Shell completion: the script that turns it on, and the names and ids that it offers."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import click

from seasoned.base.paths import DATABASE, in_home
from seasoned.base.project import find_project

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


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


def _completer(sql: str) -> Completer:
    """Pressing Tab must neither create a database nor print an error."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        project = find_project(context.params.get("project") or context.find_root().params.get("project") or ".")
        address = f"{Path(in_home(DATABASE)).as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True, timeout=1)) as connection:
            return [word for (word,) in connection.execute(sql, [project.id]) if word.startswith(typed)]
        return []

    return complete


memory_names = _completer("SELECT DISTINCT name FROM memories WHERE project IN (?, '*') ORDER BY name")
release_ids = _completer("SELECT id FROM releases WHERE project = ? ORDER BY rowid DESC")
episode_ids = _completer("SELECT id FROM episodes WHERE project = ? ORDER BY created DESC")
candidate_ids = _completer("SELECT id FROM candidates WHERE project = ? AND state NOT IN ('released', 'rejected')")
