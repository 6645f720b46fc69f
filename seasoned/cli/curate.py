"""`seasoned add`, `edit`, `pin`, `unpin`, `retire` and `move`: changing memory by hand."""

from typing import TYPE_CHECKING

import click

from seasoned.base.errors import SeasonedError
from seasoned.base.project import EVERYWHERE
from seasoned.cli.completion import memory_names
from seasoned.cli.editing import Wording, rewording, wording_options
from seasoned.cli.memories import KINDS
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import print_json, say
from seasoned.cli.releases import announce

if TYPE_CHECKING:
    from seasoned.store.records.memories import Kind
    from seasoned.store.scope import Scope

name_argument = click.argument("name", shell_complete=memory_names)


@click.command("add")
@click.argument("name")
@click.option("--kind", type=KINDS, help="Default: a tip if the options name a call, and else a skill.")
@wording_options
@json_option
@with_scope
def add_command(scope: "Scope", name: str, kind: "Kind | None", wording: Wording, as_json: bool) -> None:
    """Write a skill, a principle or a tip yourself.

    It is released at once, as `approved`. Without --body or --file, your editor opens.

    \b
    seasoned add migrate -d "When the schema changes" -f steps.md
    seasoned add ask --kind principle -d "Scope is unclear" -b "Ask first."
    seasoned add use-make --after pytest -b "Run `make test` instead."
    """
    from seasoned.memory import curation, library
    from seasoned.memory.skill_file import skill_name
    from seasoned.store.records.memories import Memory, Trigger

    if name != skill_name(name):
        raise SeasonedError(f"A name is short, with lowercase letters, digits and hyphens. Try {skill_name(name)!r}.")
    curation.require_free_name(scope, name)
    library.refresh(scope)
    if skill := library.find_skill(scope, name):
        raise SeasonedError(f"That would hide your own skill in {skill.folder}. Choose another name.")
    kind = kind or ("tip" if wording.after or wording.tool or wording.error else "skill")
    blank = Memory(name=name, kind=kind, description="", body="", trigger=Trigger() if kind == "tip" else None)
    with rewording(blank, wording) as memory:
        announce(curation.add(scope, memory), as_json)


@click.command("edit")
@name_argument
@wording_options
@json_option
@with_scope
def edit_command(scope: "Scope", name: str, wording: Wording, as_json: bool) -> None:
    """Reword a memory, in your editor or by options.

    Its evidence becomes `approved`, since what was proven was the earlier text.
    """
    from seasoned.memory import catalogue, curation

    memory = catalogue.find_learned(scope, name)
    with rewording(memory, wording) as reworded:
        if reworded.says_the_same(memory):
            _unchanged(f"{name} says that already.", as_json)
        else:
            announce(curation.edit(scope, memory, reworded), as_json)


@click.command("pin")
@name_argument
@json_option
@with_scope
def pin_command(scope: "Scope", name: str, as_json: bool) -> None:
    """Put a memory first, and make learning leave it alone."""
    _set_pinned(scope, name, True, as_json)


@click.command("unpin")
@name_argument
@json_option
@with_scope
def unpin_command(scope: "Scope", name: str, as_json: bool) -> None:
    """Let learning change a memory again."""
    _set_pinned(scope, name, False, as_json)


@click.command("retire")
@name_argument
@json_option
@with_scope
def retire_command(scope: "Scope", name: str, as_json: bool) -> None:
    """Take a memory out of use. Its history stays."""
    from seasoned.memory import catalogue, curation

    announce(curation.retire(scope, catalogue.find_learned(scope, name)), as_json)


@click.command("move")
@name_argument
@click.option("--to", type=click.Choice(["all", "here"]), required=True, help="All projects, or only this one.")
@json_option
@with_scope
def move_command(scope: "Scope", name: str, to: str, as_json: bool) -> None:
    """Share a memory with all projects, or keep it to this one."""
    from seasoned.memory.catalogue import find_learned
    from seasoned.memory.releases import move_memory

    memory, destination = find_learned(scope, name), EVERYWHERE if to == "all" else scope.project.id
    if memory.project == destination:
        _unchanged(f"{name} is there already.", as_json)
    else:
        announce(move_memory(scope.store, scope.project.id, memory, destination, "approved"), as_json)


def _set_pinned(scope: "Scope", name: str, pinned: bool, as_json: bool) -> None:
    from seasoned.memory import catalogue, curation

    memory = catalogue.find_learned(scope, name)
    if memory.pinned == pinned:
        _unchanged(f"{name} is {'pinned already' if pinned else 'not pinned'}.", as_json)
    else:
        announce(curation.set_pinned(scope, memory, pinned), as_json)


def _unchanged(why: str, as_json: bool) -> None:
    if as_json:
        print_json(None)
    else:
        say(f"Nothing to do: {why}")
