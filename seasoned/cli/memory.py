"""`seasoned list`, `search` and `show` browse memory. `add`, `edit`, `pin`, `unpin`, `retire` and `move` change it."""

from contextlib import nullcontext
from typing import Any

import click

from seasoned.base.display import EVIDENCE, ago, count, one_line
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.cli.editing import given_options, rewording, wording_options
from seasoned.cli.history import announce
from seasoned.cli.options import json_option, limit_option, memory_names, with_scope
from seasoned.cli.printing import print_json, print_lessons, say, say_field
from seasoned.memory import library, releases
from seasoned.memory.catalogue import CatalogueEntry, entries, find, find_learned, is_given_in_full, recent_use, search
from seasoned.memory.effects import effect_in_words, effect_of
from seasoned.memory.index import refresh
from seasoned.memory.recall.lesson_text import restates
from seasoned.memory.recall.trigger import in_words, triggers_in
from seasoned.memory.skill_file import skill_name
from seasoned.memory.store.records import Memory, MemoryKind
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import gist

KINDS = click.Choice(["skill", "principle", "tip"], case_sensitive=False)
SHOWN = 50
NONE_YET = "No memories yet. `seasoned scan` finds some in your past conversations, and `seasoned add` writes one."

name_argument = click.argument("name", shell_complete=memory_names)


@click.command("list")
@click.option("--kind", type=KINDS, help="Only this kind.")
@click.option("--learned", is_flag=True, help="Leave out skill files that people wrote.")
@limit_option(SHOWN)
@json_option
@with_scope
def list_command(scope: Scope, kind: str | None, learned: bool, limit: int | None, as_json: bool) -> None:
    """List what your agent remembers.

    A memory is a principle (a rule for every conversation), a skill (instructions for one kind of task) or a tip
    (advice that is shown after a matching command).
    """
    chosen = [each for each in entries(scope) if kind in (None, each["kind"]) and not (learned and each["path"])]
    shown = chosen[: limit or (None if as_json else SHOWN)]
    _print_entries(shown, as_json, NONE_YET.replace("memories", f"{kind}s") if kind else NONE_YET)
    if len(chosen) > len(shown) and not as_json:
        say(f"{len(chosen) - len(shown):,} more: raise --limit, or use `seasoned search`.", "dim")


@click.command("search")
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--limit",
    "-n",
    metavar="N",
    default=10,
    show_default=True,
    type=click.IntRange(1, 10**6),
    help="Show at most this many.",
)
@json_option
@with_scope
def search_command(scope: Scope, words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find memories by keywords, or by describing a task."""
    query = " ".join(words)
    found = search(scope, query, limit)
    _print_entries(found, as_json, "Nothing matches. Try other words, or `seasoned list`.")
    if len(found) == limit and not as_json and (more := len(search(scope, query)) - limit) > 0:
        say(f"{more:,} more: raise --limit to see them.", "dim")


@click.command("show")
@name_argument
@json_option
@with_scope
def show_command(scope: Scope, name: str, as_json: bool) -> None:
    """Show one memory, its evidence and how often it was used."""
    entry = find(scope, name)
    seen = recent_use(scope, [entry])[entry["name"]]
    passed, failed = seen["passed"], seen["failed"]
    use = {"episodes": passed + failed + seen["unknown"], "passed": passed, "failed": failed}
    effect = effect_of(scope.store, scope.project.id, entry["name"])
    if as_json:
        print_json(entry | {"use": use, "working": effect})
        return
    say(one_line(f"{entry['name']} ({', '.join([entry['kind'], *_flags(entry)])})"), "bold")
    when = f", {ago(entry['verified'])}" if entry.get("verified") else ""
    stale = " The model has changed since." if entry.get("old_evidence") else ""
    say_field("Evidence", f"{entry['evidence']}: {EVIDENCE[entry['evidence']]}{when}.{stale}")
    say_field("Claim", entry.get("claim", ""))
    say_field("Folder", entry["path"] or "")
    say_field("Release", entry.get("release", ""))
    if use["episodes"]:
        how = "Shown" if is_given_in_full(entry) else "Loaded"
        say_field("Use", f"{how} in {count(use['episodes'], 'recent episode')}: {passed:,} passed, {failed:,} failed.")
    for label, text in effect_in_words(effect) if effect else []:
        say_field(label, text)
    if effect and (effect["before"]["conversations"] or effect["since"]["conversations"]):
        say_field("", f"This is observation, not proof. `seasoned why {entry['name']}` quotes each time.", "dim")
    triggers = triggers_in(entry.get("triggers", []))
    for trigger in triggers:
        say_field("Stops" if trigger.stops else "Shown", in_words(trigger))
    if any(each.stops for each in triggers) and (entry["quiet"] or entry["evidence"] != "approved"):
        cause = "the agent mostly overrode it" if entry["quiet"] else "no person has approved it"
        say_field("Quiet", f"It stops nobody, as {cause}. `seasoned edit {name} --wake` changes that.")
    if not restates(entry["description"], entry["body"]):
        say_field("Note" if entry["kind"] == "tip" else "When", entry["description"])
    say(f"\n{entry['body']}")


def _flags(entry: CatalogueEntry) -> list[str]:
    return [mark for mark in ("pinned", "shared") if entry[mark]]


def _print_entries(entries: list[CatalogueEntry], as_json: bool, empty: str) -> None:
    if as_json:
        print_json(entries)
        return
    print_lessons(
        ((gist(each), [each["name"], each["kind"], each["evidence"], *_flags(each)]) for each in entries), empty
    )


@click.command("add")
@click.argument("name")
@click.option("--kind", type=KINDS, help="Default: tip with --after, --tool or --error, and otherwise skill.")
@wording_options
@json_option
@with_scope
def add_command(scope: Scope, name: str, kind: MemoryKind | None, as_json: bool, **wording: Any) -> None:
    """Write a skill, a principle or a tip yourself.

    The memory goes into use at once, labelled `approved`. Without --body or --file, your editor opens. With a
    trigger, such as --before, it comes at that moment. Globs are as in .gitignore.

    \b
    seasoned add migrate -d "When the schema changes" -f steps.md
    seasoned add ask --kind principle -d "Scope is unclear" -b "Ask first."
    seasoned add use-make --after pytest -b "Run `make test` instead."
    seasoned add no-npx --before npx -b "Use `pnpm exec`."
    seasoned add lint --before "git push" --require "make lint" -b "Lint first."
    seasoned add sql --for migrations/ -b "Never change an applied migration."
    """
    if name != skill_name(name):
        raise SeasonedError(f"A name is short, with lowercase letters, digits and hyphens. Try {skill_name(name)!r}.")
    releases.require_free_name(scope, name)
    refresh(scope)
    if skill := library.find_skill(scope, name):
        raise SeasonedError(f"That name would hide your own skill in {skill.folder}. Choose another name.")
    kind = kind or ("tip" if wording["after"] or wording["tool"] or wording["error"] else "skill")
    blank = Memory(name=name, kind=kind, description="", body="")
    with rewording(blank, **wording) as memory:
        announce(releases.add(scope, memory), as_json)


@click.command("edit")
@name_argument
@wording_options
@click.option("--wake", is_flag=True, help="Let a quiet trigger stop the agent again, as it is.")
@json_option
@with_scope
def edit_command(scope: Scope, name: str, wake: bool, as_json: bool, **wording: Any) -> None:
    """Reword a memory, in your editor or with options.

    Its label becomes `approved`, because any proof was for the earlier text. A trigger that you give replaces the
    earlier ones, and any change wakes one that has gone quiet.
    """
    memory = find_learned(scope, name)
    if wake and not memory.stopping:
        raise SeasonedError(f"{name} has no trigger. Give it one, such as with --before.")
    with nullcontext(memory) if wake and not given_options(wording) else rewording(memory, **wording) as reworded:
        if reworded.says_the_same(memory) and (memory.stops_the_agent or not memory.stopping):
            _unchanged(f"{name} is awake already." if wake else f"{name} has that text already.", as_json)
        else:
            announce(releases.edit(scope, memory, reworded), as_json)


@click.command("pin")
@name_argument
@json_option
@with_scope
def pin_command(scope: Scope, name: str, as_json: bool) -> None:
    """Rank a memory first, and stop Seasoned from changing it."""
    _set_pinned(scope, name, True, as_json)


@click.command("unpin")
@name_argument
@json_option
@with_scope
def unpin_command(scope: Scope, name: str, as_json: bool) -> None:
    """Let Seasoned change a pinned memory again."""
    _set_pinned(scope, name, False, as_json)


@click.command("retire")
@name_argument
@json_option
@with_scope
def retire_command(scope: Scope, name: str, as_json: bool) -> None:
    """Take a memory out of use. Its history is kept."""
    announce(releases.retire(scope, find_learned(scope, name)), as_json)


@click.command("move")
@name_argument
@click.option("--to", type=click.Choice(["all", "here"]), required=True, help="All projects, or only this one.")
@json_option
@with_scope
def move_command(scope: Scope, name: str, to: str, as_json: bool) -> None:
    """Share a memory with all projects, or keep it to this one."""
    memory, destination = find_learned(scope, name), EVERYWHERE if to == "all" else scope.project.id
    if memory.project == destination:
        _unchanged(f"{name} is there already.", as_json)
    else:
        announce(releases.move_memory(scope.store, scope.project.id, memory, destination, "approved"), as_json)


def _set_pinned(scope: Scope, name: str, pinned: bool, as_json: bool) -> None:
    memory = find_learned(scope, name)
    if memory.pinned == pinned:
        _unchanged(f"{name} is {'pinned already' if pinned else 'not pinned'}.", as_json)
    else:
        announce(releases.set_pinned(scope, memory, pinned), as_json)


def _unchanged(why: str, as_json: bool) -> None:
    if as_json:
        print_json(None)
    else:
        say(f"Nothing to do: {why}")
