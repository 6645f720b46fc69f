"""Reads a project's past conversations for `seasoned scan`, and says on stderr what was and was not there."""

from collections import Counter
from pathlib import Path

import click

from seasoned.base.display import count
from seasoned.cli.printing import progress, say_aside, skipped_files
from seasoned.history.importer import NewlyRead, catch_up, read_transcripts
from seasoned.history.reach import how_far_back
from seasoned.history.removed_worktrees import note_answer
from seasoned.memory.store.store import Scope

MOST_FOLDERS = 10


def read_history(scope: Scope, path: Path | None, may_ask: bool) -> None:
    """Bring the stored history up to date: the transcripts at `path` or in the hosts' folders, and the episodes."""
    reading = _read(scope, path)
    if reading.guessed and may_ask:
        _list_guesses(reading.guessed)
        were_ours = click.confirm("Were they this project's? You are asked once.", default=False, err=True)
        note_answer(scope, list(reading.guessed), were_ours)
        if were_ours:
            _read(scope, path)
    elif reading.guessed:
        _list_guesses(reading.guessed)
        say_aside("They were left out. Run `seasoned scan` in a terminal to say if they were this project's.", "yellow")
    for line in skipped_files(reading.skipped):
        say_aside(line, "yellow")
    if reading.unreadable_records:
        say_aside(f"Records that were cut off, too large or unreadable: {reading.unreadable_records}.", "yellow")
    for line in how_far_back(scope, from_own_folders=not path):
        say_aside(line, "dim")


def _read(scope: Scope, path: Path | None) -> NewlyRead:
    with progress("Reading conversations") as on_progress:
        reading = read_transcripts(scope, path, on_progress)
        catch_up(scope)
    return reading


def _list_guesses(folders: Counter[str]) -> None:
    say_aside("These folders are gone, and may have been worktrees of this project:")
    for folder, conversations in folders.most_common(MOST_FOLDERS):
        say_aside(f"  {folder} ({count(conversations, 'conversation')})")
    if len(folders) > MOST_FOLDERS:
        say_aside(f"  and {len(folders) - MOST_FOLDERS} more")
