"""What commands share: their common options and their ways to print."""

import functools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rich.console import Console

# Escape sequences and direction overrides in an agent's or a stranger's text must not drive the terminal.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project_option = click.option("--project", metavar="FOLDER", help="The project. Default: the working directory's.")


def project_folder(given: str | None) -> str:
    """`--project` counts wherever it stands on the command line, the innermost first."""
    context: click.Context | None = click.get_current_context()
    while context and not given:
        given, context = context.params.get("project"), context.parent
    return given or "."


def with_scope(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command `--project`, and hand it that project's Scope as its first argument."""

    @project_option
    @functools.wraps(command)
    def run(*arguments: Any, project: str | None, **options: Any) -> Any:
        from seasoned.memory.scope import Scope

        return command(Scope.open(project_folder(project)), *arguments, **options)

    return run


def plain(text: object) -> str:
    return CONTROL_CHARACTERS.sub("\ufffd", str(text).replace("\r\n", "\n"))


def say(text: object = "", style: str | None = None) -> None:
    """Print text as text. `style` is a colour or "bold"."""
    console().print(plain(text), style=style, soft_wrap=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=lambda record: record.model_dump(mode="json")))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    """The last column takes the width that is left. `empty` says what to do when there are no rows."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="dim")
    for header in headers:
        table.add_column(header.upper(), no_wrap=header != headers[-1], overflow="fold")
    for row in rows:
        table.add_row(*(" ".join(plain(cell).split()) for cell in row))
    console().print(table if table.row_count else empty)


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on stderr, moved by calling the result with (done, total)."""
    from rich.progress import Progress

    errors = console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
