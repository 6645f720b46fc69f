"""Prints text, fields, tables, lists of lessons, diffs, JSON and progress."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from seasoned.base.display import one_line, plain, wrapped
from seasoned.memory.recall.written_triggers import as_written

if TYPE_CHECKING:
    from rich.console import Console

DIFF_STYLES = {"+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}
OUTCOME_STYLES = {"release": "green", "reject": "red", "quarantine": "red"}
LABEL_WIDTH = 10
WIDEST_COLUMN = 32
MOST_SKIPPED = 5  # files that are named for one reason
UNLIMITED_WIDTH = 100_000  # in a pipe, each row stays on one line

MOST_LINES = 4
INDENT = " " * 4


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def screen_width() -> int:
    return max(shutil.get_terminal_size().columns, 40) if sys.stdout.isatty() else UNLIMITED_WIDTH


def styled(text: object, style: str | None) -> str:
    """Make text safe for a terminal, and style it. `style` holds any of a colour, "bold" and "dim"."""
    words = set((style or "").split())
    if not words or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return plain(text)
    colour = min(words - {"bold", "dim"}, default=None)
    return click.style(plain(text), fg=colour, bold="bold" in words or None, dim="dim" in words or None)


def say(text: object = "", style: str | None = None) -> None:
    """Print text, with its control characters made harmless."""
    click.echo(styled(text, style))


def say_aside(text: object, style: str | None = None) -> None:
    """Print to stderr, so that a script that reads stdout does not see it."""
    click.echo(styled(text, style), err=True)


def say_field(label: str, text: object, style: str | None = None) -> None:
    """Print a label with wrapped text beside it. Prints nothing if the text is empty."""
    for line in wrapped(text, screen_width() - LABEL_WIDTH - 1):
        click.echo(styled(label.ljust(LABEL_WIDTH - 1), "dim") + " " + styled(line, style))
        label = ""


def say_indented(text: str, style: str, label: str = "") -> None:
    for line in wrapped(text, min(screen_width(), 120) - len(INDENT) - 1):
        click.echo(label.ljust(len(INDENT)) + styled(line, style))
        label = ""


def skipped_files(reasons: Mapping[str, str]) -> Iterator[str]:
    """One sentence for each reason why files were skipped. `reasons` maps each file to its reason."""
    for reason in dict.fromkeys(reasons.values()):
        files = [file for file, why in reasons.items() if why == reason]
        others = f" and {len(files) - MOST_SKIPPED} more" * bool(files[MOST_SKIPPED:])
        yield f"Left out {', '.join(files[:MOST_SKIPPED])}{others}: {reason}."


def print_diff(diff: str) -> None:
    for line in plain(diff).splitlines():
        say(line, next((style for start, style in DIFF_STYLES.items() if line.startswith(start)), None))


def print_json(value: object) -> None:
    text = json.dumps(value, default=lambda record: record.model_dump(mode="json"))
    click.echo(json.dumps(json.loads(text, object_hook=_with_written_triggers), indent=2))


def _with_written_triggers(fields: dict[str, Any]) -> dict[str, Any]:
    """Scripts read a memory's triggers as `trigger` and `due`."""
    return fields | as_written(fields["triggers"]) if {"body", "triggers"} <= fields.keys() else fields


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], empty: str, *, cut: bool = False) -> None:
    """Print a table, or the message `empty` if there are no rows. The last column wraps, or is `cut`, to fit."""
    from rich.table import Table

    cells = [[one_line(cell) for cell in row] for row in rows]
    if not cells:
        say(textwrap.fill(empty, screen_width(), break_on_hyphens=False, replace_whitespace=False))
        return
    fitted = sys.stdout.isatty()
    table = Table(box=None, pad_edge=False, header_style="dim", expand=fitted)
    for header in headers[:-1]:
        table.add_column(header.upper(), overflow="fold", max_width=WIDEST_COLUMN if fitted else None)
    table.add_column(headers[-1].upper(), ratio=1, no_wrap=cut, overflow="ellipsis" if cut else "fold")
    for row in cells:
        table.add_row(*row)
    output = console()
    output.width = screen_width()
    with output.capture() as captured:
        output.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar on stderr. Call the yielded function with (done, total) to move it."""
    from rich.progress import Progress

    errors = console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    colours = None if os.environ.get("NO_COLOR") else "auto"
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, color_system=colours)  # type: ignore[arg-type]


def print_lessons(lessons: Iterable[tuple[str, Sequence[str]]], empty: str) -> None:
    """Print each lesson's text with its details below. In a pipe they share a line, so that `grep` finds both."""
    width, printed = screen_width(), False
    for text, details in lessons:
        printed, about = True, " · ".join(filter(None, details))
        if not sys.stdout.isatty():
            say(f"{one_line(text)}  ({one_line(about)})")
            continue
        say("\n".join(wrapped(text, width - 1, MOST_LINES)))
        for line in wrapped(about, width - 3):
            say(f"  {line}", "dim")
    if not printed:
        say(textwrap.fill(empty, width, break_on_hyphens=False))
