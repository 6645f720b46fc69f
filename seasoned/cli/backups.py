"""`seasoned backup` and `seasoned restore`."""

import time
from pathlib import Path

import click

from seasoned.base.errors import SeasonedError
from seasoned.base.words import ago
from seasoned.cli.destructive import confirm, counted, without_worker, yes_option
from seasoned.cli.options import json_option
from seasoned.cli.printing import console, print_json, say, say_field


@click.command("backup")
@click.argument("target", metavar="[FILE]", required=False, type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace an earlier backup of that name.")
@json_option
def backup_command(target: Path | None, force: bool, as_json: bool) -> None:
    """Save all projects' memory, episodes and cases to one file.

    It is safe while servers run. The file holds your source code, as far as cases need it, so keep it private. By
    default it is named after the time and put in your home folder, where no commit picks it up.
    """
    import zipfile

    from seasoned.store.backup import write_backup
    from seasoned.store.database import Database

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
    """Replace all projects' data with a backup's.

    It is safe while servers run. The backup is checked in full before anything is touched, and the present state is
    kept, so that you can go back. The settings are restored only if there is no config.toml.
    """
    from seasoned.store.backup import restore, unpacked

    with without_worker(), unpacked(source) as (manifest, scratch):
        if not as_json:
            say_field("Backup", f"Made {ago(manifest.created)}: {counted(manifest.counts)}")
        confirm("Replace the data of all projects with it?", yes)
        with console(stderr=True).status("Restoring"):
            previous = restore(manifest, scratch)
    if as_json:
        print_json({"previous": str(previous), **manifest.counts})
    else:
        say(f"Restored. What was there before is in {previous}.", "green")
