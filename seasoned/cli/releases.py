"""`seasoned log`, `diff` and `rollback`: the release line."""

from typing import TYPE_CHECKING

import click

from seasoned.base.words import ago, count, one_line
from seasoned.cli.completion import release_ids
from seasoned.cli.lesson_list import print_lessons
from seasoned.cli.options import json_option, limit_option, with_scope
from seasoned.cli.printing import print_diff, print_json, say
from seasoned.memory.titles import release_title
from seasoned.memory.tracing import standing_changes

if TYPE_CHECKING:
    from seasoned.store.records.memories import Release
    from seasoned.store.scope import Scope

SHOWN = 20
NONE_YET = "No releases yet. Each change to memory will be one; `seasoned status` says what comes next."


@click.command("log")
@limit_option(SHOWN)
@json_option
@with_scope
def log_command(scope: "Scope", limit: int | None, as_json: bool) -> None:
    """List the releases, newest first."""
    store, project = scope.store, scope.project.id
    releases = store.releases.find(
        "project = ?", project, order="rowid DESC", limit=limit or (-1 if as_json else SHOWN)
    )
    undone = dict(store.execute("SELECT undoes, id FROM releases WHERE project = ? AND undoes NOT NULL", project))
    if as_json:
        print_json([each.model_dump(mode="json") | {"rolled_back_by": undone.get(each.id)} for each in releases])
        return
    rows = [
        (
            release_title(each),
            [each.id, ago(each.created), each.evidence, _names(each), "rolled back" * (each.id in undone)],
        )
        for each in releases
    ]
    print_lessons(rows, NONE_YET)
    if older := store.releases.count("project = ?", project) - len(rows):
        say(f"{count(older, 'older release')}: raise --limit to see more.", "dim")


@click.command("diff")
@click.argument("first", metavar="A", shell_complete=release_ids)
@click.argument("second", metavar="[B]", required=False, shell_complete=release_ids)
@json_option
@with_scope
def diff_command(scope: "Scope", first: str, second: str | None, as_json: bool) -> None:
    """Show what a release changed, or compare any two.

    With B, the memory as it was after release A is compared with the memory as it was after release B.
    """
    from seasoned.memory.diff import memory_diff
    from seasoned.memory.history import changes_between
    from seasoned.memory.naming import release_meant

    start = release_meant(scope, first)
    changes = start.changes if second is None else changes_between(scope.store, start, release_meant(scope, second))
    if as_json:
        print_json([dict(each, name=each.subject.name, diff=memory_diff(each.before, each.after)) for each in changes])
        return
    if not changes:
        say("The memory is the same after both.")
    for change in changes:
        for note in standing_changes(change):
            say(f"{one_line(change.subject.name)}: {note}", "yellow")
        print_diff(memory_diff(change.before, change.after))


@click.command("rollback")
@click.argument("release_id", metavar="ID|NAME", shell_complete=release_ids)
@click.option("--reason", default="", help="Why, for the log.")
@json_option
@with_scope
def rollback_command(scope: "Scope", release_id: str, reason: str, as_json: bool) -> None:
    """Undo one release, and keep the later ones.

    The rollback is itself a release, so it can be undone too. A memory's name will do if it has only one release.
    """
    from seasoned.memory.naming import release_meant
    from seasoned.memory.releases import roll_back

    announce(roll_back(scope.store, release_meant(scope, release_id), reason), as_json)


def announce(release: "Release", as_json: bool = False) -> None:
    if as_json:
        print_json(release)
        return
    say(f"Released {release.id}: {one_line(release_title(release))}", "green")
    say(f"Name: {one_line(_names(release))}. To undo it: seasoned rollback {release.id}", "dim")


def _names(release: "Release") -> str:
    return ", ".join(dict.fromkeys(change.subject.name for change in release.changes))
