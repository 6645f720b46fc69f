"""`seasoned import`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import print_json, progress, say

if TYPE_CHECKING:
    from seasoned.store.scope import Scope


@click.command("import")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@json_option
@with_scope
def import_command(scope: "Scope", path: Path | None, as_json: bool) -> None:
    """Read past conversations of Claude Code, Codex and Gemini CLI.

    PATH is a transcript or a folder of them. Default: where the hosts keep them. Only what is new is read.
    """
    from seasoned.capture.importing import import_transcripts

    with progress("Reading transcripts") as on_progress:
        result = import_transcripts(scope, path, on_progress)
    if as_json:
        return print_json(asdict(result))
    if result.files:
        say(f"Episodes: {result.episodes}. Tool calls: {result.tool_calls}, of which {result.tool_errors} failed.")
        for root in result.projects:
            say(f"  into the project {root}")
    else:
        say("Nothing new to import.")
    for reason, count in Counter(result.skipped.values()).items():
        example = next(file for file, why in result.skipped.items() if why == reason)
        say(f"Left out {example}{f' and {count - 1} more' if count > 1 else ''}: {reason}.", "yellow")
    if result.unreadable_records:
        say(f"Records that were cut off, too large or unreadable: {result.unreadable_records}.", "yellow")
    if result.files:
        say("Run `seasoned learn` to learn from them now.")
    return None
