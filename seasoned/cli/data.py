"""`seasoned backup`, `restore`, `adopt` and `forget`. Those that change data wait for a running worker first."""

import os
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from seasoned.base.display import ago, one_line
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import Project
from seasoned.cli.options import episode_ids, json_option, open_scope, project_folder, project_option
from seasoned.cli.printing import console, is_interactive, print_json, say, say_field
from seasoned.memory.store.backup import restore, unpacked, write_backup
from seasoned.memory.store.database import Database
from seasoned.memory.store.projects import holdings, project_root, project_roots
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
    from seasoned.worker.adopt import adopt, project_to_adopt

    scope = open_scope(project)
    target = project_to_adopt(scope, other)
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
    from seasoned.worker.erasure import Erasure

    scope = _known_project(project)
    with without_worker():
        erasure = Erasure(scope, None if everything else ids, keep_memories)
        erased = erasure.summary()
        if not as_json:
            say_field("Scanned", ", ".join(erasure.conversations))
            for episode in erasure.episodes:
                say_field("Episode", one_line(f"{episode.id} {episode.task}", 140))
            say_field("Project", f"{scope.project.root}. No conversation so far will be read again." * everything)
            counts = {noun: erased[noun] for noun in ("episodes", "cases", "candidates")}
            say_field("Erases", f"{counted(counts)}, with their snapshots and replays")
            for fate, key in (("Erased", "memories_erased"), ("Put back to an earlier text", "memories_reverted")):
                say_field("Memories", f"{fate}: {', '.join(erased[key])}" * bool(erased[key]), "yellow")
        confirm("Erase this permanently?", yes)
        with console(stderr=True).status("Erasing"):
            scrubbed = erasure.carry_out()
    if not scrubbed:
        raise SeasonedError(
            "The data is erased, but a copy stays in the database's log while another program is reading it. "
            "Close that program, and run `seasoned learn` to clear the log."
        )
    if as_json:
        print_json(erased)
    else:
        say("Erased. Backups, exported skills and your agents' transcripts were not touched.", "green")


def _known_project(project: str | None) -> Scope:
    """Open the project, even if its folder was deleted: it is then found by its recorded path."""
    store, root = Store(), os.path.realpath(project_folder(project))
    recorded = next((id for id, folder in project_roots(store).items() if folder == root), None)
    if os.path.isdir(root) or not recorded:
        return open_scope(project)
    return Scope(store, Project.absent(root, recorded))
