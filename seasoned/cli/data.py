"""`seasoned backup`, `restore`, `adopt` and `forget`. Those that change data wait for a running worker first."""

import os
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from seasoned.base.display import ago, one_line
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import Project, find_project
from seasoned.cli.options import episode_ids, json_option, open_scope, project_folder, project_option
from seasoned.cli.printing import console, is_interactive, print_json, say, say_field
from seasoned.memory.store import reports
from seasoned.memory.store.backup import restore, unpacked, write_backup
from seasoned.memory.store.database import Database
from seasoned.memory.store.forget import Lineage, finish_scrubbing, trace
from seasoned.memory.store.history import episodes_of
from seasoned.memory.store.projects import holdings, project_root, project_roots, related_projects
from seasoned.memory.store.records import Episode
from seasoned.memory.store.store import Scope, Store

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@contextmanager
def without_worker() -> Iterator[None]:
    """Wait for the background worker to finish, and keep it from starting during the block."""
    from seasoned.worker.background import worker_lock

    with console(stderr=True).status("Waiting for the running worker; `seasoned pause` stops it"):
        held = worker_lock().acquire()
    with held:
        yield


def confirm(question: str, yes: bool) -> None:
    if not yes and not is_interactive():
        raise click.UsageError("There is no terminal to ask in, so nothing was changed. Give --yes to go ahead.")
    if not yes and not click.confirm(question):
        raise SeasonedError("Nothing was changed.")


def counted(counts: dict[str, int]) -> str:
    """Write counts as "2 cases, 1 memory". The keys are plural nouns."""
    return ", ".join(f"{n:,} {noun if n != 1 else noun.replace('ies', 'ys')[:-1]}" for noun, n in counts.items())


@click.command("backup")
@click.argument("target", metavar="[FILE]", required=False, type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace an earlier backup of that name.")
@json_option
def backup_command(target: Path | None, force: bool, as_json: bool) -> None:
    """Save all projects' memory, episodes and cases to one file.

    You can run this while agents are working. The file holds the source code that cases need, so keep it private. By
    default it goes in your home folder, with the time in its name.
    """
    target = target or Path.home()
    if target.is_dir():
        target /= time.strftime("seasoned-%Y%m%d-%H%M%S.zip")
    if not target.parent.is_dir():
        raise SeasonedError(f"The folder {target.parent} does not exist. Make it, or name another file.")
    if target.exists() and not (force and target.is_file() and zipfile.is_zipfile(target)):
        raise SeasonedError(f"{target} exists. Name another file; --force replaces only an earlier backup.")
    with console(stderr=True).status("Backing up"):
        manifest = write_backup(Database(), target)
    if as_json:
        print_json({"file": str(target.absolute()), "bytes": target.stat().st_size, **manifest.counts})
    else:
        say(f"Saved {target} ({target.stat().st_size / 1e6:,.1f} MB).", "green")
        say_field("Holds", counted(manifest.counts))


@click.command("restore")
@click.argument("source", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@yes_option
@json_option
def restore_command(source: Path, yes: bool, as_json: bool) -> None:
    """Replace all projects' data with a backup.

    You can run this while agents are working. The backup is checked before anything changes, and your current data is
    saved so that you can go back. The settings are restored only if there is no config.toml.
    """
    with without_worker(), unpacked(source) as (manifest, scratch):
        if not as_json:
            say_field("Backup", f"Made {ago(manifest.created)}: {counted(manifest.counts)}")
        confirm("Replace the data of all projects with it?", yes)
        with console(stderr=True).status("Restoring"):
            previous = restore(manifest, scratch)
    if as_json:
        print_json({"previous": str(previous), **manifest.counts})
    else:
        say(f"Restored. Your earlier data is in {previous}.", "green")


@click.command("adopt")
@click.argument("other", metavar="[PROJECT]", required=False)
@json_option
@project_option
def adopt_command(other: str | None, as_json: bool, project: str | None) -> None:
    """Use another checkout's memory in this copy or clone.

    From then on the two are one project, as worktrees are: they share memories, episodes, cases and trusted commands.
    What was recorded here is kept. A folder that you only moved or renamed needs no command.

    PROJECT is the other project's folder, or its id. Default: the one that `seasoned status` offers.
    """
    from seasoned.worker.adopt import adopt

    scope = open_scope(project)
    target = _project_to_adopt(scope, other)
    root = project_root(scope.store, target)
    if target != scope.project.id:
        with without_worker():
            adopt(scope, target)
    held = dict(zip(("memories", "cases", "episodes"), holdings(scope.store, target), strict=True))
    if as_json:
        print_json({"project": target, **held})
    else:
        say(f"This checkout is now one project with {root}.", "green")
        say_field("Holds", counted(held))


def _project_to_adopt(scope: Scope, named: str | None) -> str:
    if not named:
        related = related_projects(scope.store, scope.project)
        if len(related) == 1:
            return related[0].id
        if not related:
            raise SeasonedError("No other project has more memory of this repository. To choose one, give its folder.")
        choices = ", ".join(f"{each.id} ({each.root})" for each in related)
        raise SeasonedError(f"Several projects may be this one. Give the id of one: {choices}.")
    roots, folder = project_roots(scope.store), os.path.realpath(os.path.expanduser(named))
    once_there = [project for project, root in roots.items() if root == folder and project != scope.project.id]
    there_now = find_project(folder).id if os.path.isdir(folder) else ""
    meant = [named, *once_there, there_now] if there_now == scope.project.id else [named, there_now, *once_there]
    if found := next((project for project in meant if project in roots), None):
        return found
    raise SeasonedError(f"Seasoned has stored nothing for {named[:200]!r}. `seasoned doctor` lists what it can offer.")


@click.command("forget")
@click.argument("ids", metavar="[ID]...", nargs=-1, shell_complete=episode_ids)
@click.option("--all", "everything", is_flag=True, help="The whole project. Its folder need not exist any more.")
@click.option("--keep-memories", is_flag=True, help="Keep the memories; with --all, only the shared ones.")
@yes_option
@json_option
@project_option
def forget_command(
    ids: tuple[str, ...], everything: bool, keep_memories: bool, yes: bool, as_json: bool, project: str | None
) -> None:
    """Permanently erase recorded tasks, conversations or a whole project.

    An ID is a task's (`seasoned episodes`) or a conversation's (`seasoned scan --json`), or the start of one.

    This also erases their steps, snapshots, cases, replays and proposed lessons, and no later import brings them back.
    A memory learned from them may quote them, so it is put back to its earlier text or erased, along with that part of
    its history. Your backups, exported skills and your agents' own transcripts are not touched.
    """
    if bool(ids) == everything:
        raise click.UsageError("Name episodes or conversations, or give --all for the whole project.")
    from seasoned.history.intake import take_in
    from seasoned.worker.cleanup import forget_episodes, forget_project

    scope = _known_project(project)
    store, project_id = scope.store, scope.project.id
    with without_worker():
        take_in(store)  # otherwise the rest of an episode would arrive after it was erased
        episodes, conversations = _named(scope, ids)
        chosen = reports.episode_ids(store, project_id) if everything else [episode.id for episode in episodes]
        lineage = trace(store, chosen, not keep_memories, project_id if everything else None, conversations)
        erased = _summary(scope, chosen, lineage, everything)
        if conversations:
            erased["conversations"] = conversations
        if not as_json:
            say_field("Scanned", ", ".join(conversations))
            for episode in episodes:
                say_field("Episode", one_line(f"{episode.id} {episode.task}", 140))
            _print_summary(erased, scope.project.root if everything else "")
        confirm("Erase this permanently?", yes)
        with console(stderr=True).status("Erasing"):
            if everything:
                forget_project(scope, lineage)
            else:
                forget_episodes(scope, episodes, lineage, conversations)
            scrubbed = finish_scrubbing(store)
    if not scrubbed:
        raise SeasonedError(
            "The data is erased, but a copy stays in the database's log while another program is reading it. "
            "Close that program, and run `seasoned learn` to clear the log."
        )
    if as_json:
        print_json(erased)
    else:
        say("Erased. Backups, exported skills and your agents' transcripts were not touched.", "green")


def _named(scope: Scope, ids: tuple[str, ...]) -> tuple[list[Episode], list[str]]:
    """The episodes and the conversations that some ids mean. A conversation includes its forks and its episodes."""
    from seasoned.history.threads import conversations_named

    store, project = scope.store, scope.project.id
    episodes, conversations = [], []
    for word in ids:
        as_episodes = store.episodes.starting_with(project, word.lower(), limit=2) if word else []
        # An episode that has no conversation is listed as one, under its own id.
        as_conversations = [each for each in conversations_named(scope, word) if not store.episodes.get(each[0])]
        if len(as_episodes) + len(as_conversations) != 1:
            problem = "More than one" if as_episodes or as_conversations else "None"
            raise SeasonedError(
                f"{problem} of this project's episodes and conversations has the id {word[:40]!r}. "
                "`seasoned episodes` and `seasoned scan --json` list them."
            )
        episodes += as_episodes
        conversations += [session for sessions in as_conversations for session in sessions]
    episodes += filter(None, map(store.episodes.get, episodes_of(store, project, conversations)))
    return list({each.id: each for each in episodes}.values()), list(dict.fromkeys(conversations))


def _known_project(project: str | None) -> Scope:
    """Open the project, even if its folder was deleted: it is then found by its recorded path."""
    store, root = Store(), os.path.realpath(project_folder(project))
    recorded = reports.project_at(store, root)
    if os.path.isdir(root) or not recorded:
        return open_scope(project)
    return Scope(store, Project.absent(root, recorded))


def _summary(scope: Scope, episodes: list[str], lineage: Lineage, everything: bool) -> dict[str, Any]:
    store, project = scope.store, scope.project.id
    places = [(memory.project, memory.name) for memory in store.memories.having(order="name")]
    touched = [place for place in places if place in lineage.memories or (everything and place[0] == project)]
    return {
        "episodes": len(episodes),
        "cases": store.cases.count_having(project=project) if everything else len(lineage.cases),
        "candidates": store.candidates.count_having(project=project) if everything else len(lineage.candidates),
        "memories_erased": [place[1] for place in touched if not lineage.memories.get(place)],
        "memories_reverted": [place[1] for place in touched if lineage.memories.get(place)],
    }


def _print_summary(erased: dict[str, Any], root: str) -> None:
    say_field("Project", root)
    counts = {noun: erased[noun] for noun in ("episodes", "cases", "candidates")}
    say_field("Erases", f"{counted(counts)}, with their snapshots and replays")
    if erased["memories_erased"]:
        say_field("Memories", f"Erased: {', '.join(erased['memories_erased'])}", "yellow")
    if erased["memories_reverted"]:
        say_field("Memories", f"Put back to an earlier text: {', '.join(erased['memories_reverted'])}", "yellow")
