"""Printing a list of lessons: what each says, and then its name, id and standing."""

import sys
import textwrap
from collections.abc import Iterable, Sequence

import click

from seasoned.base.words import one_line, wrapped
from seasoned.cli.printing import say, screen_width, styled

MOST_LINES = 4
INDENT = "  "


def print_lessons(lessons: Iterable[tuple[str, Sequence[str]]], empty: str) -> None:
    """Each is a text and its details. In a pipe they share a line, so that `grep` finds both."""
    width, printed = screen_width(), False
    for text, details in lessons:
        printed, about = True, " · ".join(filter(None, details))
        if not sys.stdout.isatty():
            say(f"{one_line(text)}  ({one_line(about)})")
            continue
        say("\n".join(wrapped(text, width - 1, MOST_LINES)))
        for line in wrapped(about, width - 1 - len(INDENT)):
            click.echo(INDENT + styled(line, "dim"))
    if not printed:
        say(textwrap.fill(empty, width, break_on_hyphens=False))
