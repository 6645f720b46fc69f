"""`seasoned list`, `search` and `show`: browsing memory."""

from typing import TYPE_CHECKING

import click

from seasoned.base.words import EVIDENCE, ago, count, one_line
from seasoned.cli.completion import memory_names
from seasoned.cli.lesson_list import print_lessons
from seasoned.cli.options import json_option, limit_option, with_scope
from seasoned.cli.printing import print_json, say, say_field
from seasoned.memory.titles import gist

if TYPE_CHECKING:
    from seasoned.memory.catalogue import Entry
    from seasoned.store.scope import Scope

KINDS = click.Choice(["skill", "principle", "tip"], case_sensitive=False)
SHOWN = 50
NONE_YET = "No memories yet. They come from your agent's work (see `seasoned status`), or from `seasoned add`."


@click.command("list")
@click.option("--kind", type=KINDS, help="Only this kind.")
@click.option("--learned", is_flag=True, help="Leave out people's own skill files.")
@limit_option(SHOWN)
@json_option
@with_scope
def list_command(scope: "Scope", kind: str | None, learned: bool, limit: int | None, as_json: bool) -> None:
    """List the principles, tips and skills."""
    from seasoned.memory.catalogue import entries

    chosen = [each for each in entries(scope) if kind in (None, each["kind"]) and not (learned and each["path"])]
    shown = chosen[: limit or (None if as_json else SHOWN)]
    _print_entries(shown, as_json, NONE_YET.replace("memories", f"{kind}s") if kind else NONE_YET)
    if len(chosen) > len(shown) and not as_json:
        say(f"{len(chosen) - len(shown):,} more: raise --limit, or use `seasoned search`.", "dim")


@click.command("search")
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--limit", "-n", metavar="N", default=10, show_default=True, type=click.IntRange(1, 10**6), help="At most."
)
@json_option
@with_scope
def search_command(scope: "Scope", words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find memories by keywords, or by a whole task."""
    from seasoned.memory.catalogue import search

    _print_entries(
        search(scope, " ".join(words), limit), as_json, "Nothing matches. Try other words, or `seasoned list`."
    )


@click.command("show")
@click.argument("name", shell_complete=memory_names)
@json_option
@with_scope
def show_command(scope: "Scope", name: str, as_json: bool) -> None:
    """Show one memory, with its evidence and its use."""
    from seasoned.memory.catalogue import find, how_used

    entry = find(scope, name)
    column = how_used(entry)
    [use] = scope.store.query(
        "SELECT count(*) AS episodes, count(*) FILTER (WHERE verdict = 'passed') AS passed, "
        "count(*) FILTER (WHERE verdict = 'failed') AS failed FROM episodes "
        f"WHERE project = ? AND ? IN (SELECT value FROM json_each({column}))",
        *(scope.project.id, name),
    )
    if as_json:
        print_json(entry | {"use": use})
        return
    say(one_line(f"{entry['name']} ({', '.join([entry['kind'], *_marks(entry)])})"), "bold")
    when = f", {ago(entry['verified'])}" if entry.get("verified") else ""
    stale = " The model has changed since." if entry.get("old_evidence") else ""
    say_field("Evidence", f"{entry['evidence']}: {EVIDENCE[entry['evidence']]}{when}.{stale}")
    say_field("Claim", entry.get("claim", ""))
    say_field("Folder", entry["path"] or "")
    say_field("Release", entry.get("release", ""))
    outcomes = f": {use['passed']:,} passed, {use['failed']:,} failed" if use["episodes"] else ""
    say_field("Use", f"{column.title()} in {count(use['episodes'], 'episode')}{outcomes}.")
    if trigger := entry.get("trigger"):
        call = f"`{trigger['command']}`" if trigger["command"] else f"a {trigger['tool']} call"
        conditions = [
            "fails" if trigger["on_failure"] else "runs",
            trigger["error"] and f"with {trigger['error']!r}",
            trigger["directory"] and f"in {trigger['directory']}",
        ]
        say_field("After", " ".join([call, *conditions]))
    say_field({"skill": "When", "principle": "Dilemma", "tip": "Note"}[entry["kind"]], entry["description"])
    say(f"\n{entry['body']}")


def _marks(entry: "Entry") -> list[str]:
    return [mark for mark in ("pinned", "shared") if entry[mark]]


def _print_entries(entries: "list[Entry]", as_json: bool, empty: str) -> None:
    if as_json:
        print_json(entries)
        return
    print_lessons(
        ((gist(each), [each["name"], each["kind"], each["evidence"], *_marks(each)]) for each in entries), empty
    )
