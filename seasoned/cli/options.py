"""The options that commands share, and the project that they choose."""

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from seasoned.base.errors import SeasonedError
from seasoned.base.project import Project, find_project

if TYPE_CHECKING:
    from seasoned.store.scope import Scope


def _or_parents(context: click.Context, option: click.Parameter, value: bool) -> bool:
    return value or bool(context.parent and context.parent.params.get(option.name or ""))


json_option = click.option("--json", "as_json", is_flag=True, callback=_or_parents, help="Print JSON.")
project_option = click.option(
    "--project", metavar="FOLDER", type=click.Path(), help="The project. Default: the working directory's."
)


def limit_option(default: int) -> Callable[..., Any]:
    explained = f"Show at most this many. Default: {default}, and all with --json."
    return click.option("--limit", "-n", metavar="N", type=click.IntRange(1, 10**9), help=explained)


def project_folder(given: str | None) -> str:
    """`--project` counts wherever it stands on the command line, the innermost first."""
    context: click.Context | None = click.get_current_context()
    while context and not given:
        given, context = context.params.get("project"), context.parent
    return given or "."


def chosen_project(given: str | None) -> Project:
    """For commands that do without the store."""
    if not os.path.isdir(folder := project_folder(given)):
        raise SeasonedError(f"The project {folder[:200]!r} is not a folder. Give the path of your checkout.")
    return find_project(folder)


def open_scope(project: str | None) -> "Scope":
    from seasoned.store.scope import Scope

    return Scope.open(project_folder(project))


def with_scope(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command `--project`, and hand it that project's Scope as its first argument."""

    @project_option
    @functools.wraps(command)
    def run(*arguments: Any, project: str | None, **options: Any) -> Any:
        return command(open_scope(project), *arguments, **options)

    return run
