"""Backups: one zip file with the database, the settings, the projects' locations and the cases' snapshots."""

import json
import os
import re
import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from seasoned import __version__
from seasoned.base.errors import SeasonedError
from seasoned.base.git import Git, make_repository
from seasoned.base.locations import Location
from seasoned.base.paths import CONFIG, DATABASE, folder_in_home, in_home, locations
from seasoned.base.rewriting import replacing
from seasoned.memory.store.database import BUSY_SECONDS, Database, EmptyDatabaseError
from seasoned.memory.store.record_base import Value, first_fault
from seasoned.memory.store.retention import case_snapshots

MANIFEST = "seasoned-backup.json"
LOCATIONS_FILE = "locations.json"  # older backups have none
UNDO_FOLDER = "before-restore"
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, sqlite3.Error, SeasonedError)


ProjectId = Annotated[str, Field(pattern="^[0-9a-f]{12}$")]


class SavedLocation(Value, extra="ignore"):
    id: ProjectId
    path: str
    root: str
    inode: int
    birth: str = Field(pattern=r"^[0-9a-f.]*$")
    folder: tuple[int, str]
    marks: list[str]
    seen: float


class Manifest(Value):
    format: Literal[1] = 1
    version: str = __version__
    created: float = Field(default_factory=time.time)
    counts: dict[str, int]
    packs: dict[ProjectId, Literal["sha1", "sha256"]]  # by project


def write_backup(database: Database, target: Path) -> Manifest:
    """Write a backup, even while others write: the database is copied in one transaction."""
    with _scratch() as scratch:
        database.execute("VACUUM INTO ?", str(scratch / DATABASE))
        with closing(Database(scratch)) as copy:
            tables = ("projects", "episodes", "cases", "memories", "releases")
            counts = {table: copy.value(f"SELECT count(*) FROM {table}") for table in tables}
            projects = [
                row[0] for row in copy.execute("SELECT project FROM cases UNION SELECT project FROM candidates")
            ]
            formats = {project: _pack(project, case_snapshots(copy, project), scratch) for project in projects}
        manifest = Manifest.model_validate({"counts": counts, "packs": {k: v for k, v in formats.items() if v}})
        with (
            replacing(target) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
        ):
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
            archive.writestr(LOCATIONS_FILE, json.dumps([each._asdict() for each in locations().all()]))
            for path in (scratch / DATABASE, Path(in_home(CONFIG)), *scratch.glob("*.pack")):
                if path.exists():
                    archive.write(path, path.name)
    return manifest


@contextmanager
def unpacked(source: Path) -> Iterator[tuple[Manifest, Path]]:
    """Unpack a backup into a scratch folder, and check all of it."""
    with _scratch() as scratch:
        try:
            manifest = _extract(source, scratch)
            _check(manifest, scratch)
        except DAMAGE as error:
            cause = (
                str(error).splitlines()[0].replace(str(scratch), "").strip("\"'. ")[:200] if str(error) else "cut short"
            )
            raise SeasonedError(
                f"{source} is damaged, or is no Seasoned backup ({cause}). Nothing was changed."
            ) from None
        yield manifest, scratch


def restore(manifest: Manifest, scratch: Path) -> Path:
    """Restore an unpacked backup, and return where the earlier data was saved. The caller holds the worker lock."""
    undo = _set_aside(scratch)
    for project, object_format in manifest.packs.items():
        store = Path(folder_in_home("projects", project), "snapshots")
        if not store.is_dir():
            make_repository(str(store), object_format, bare=True)
        name = f"pack-{os.urandom(20).hex()}"
        for ending in (".pack", ".idx"):  # git finds a pack by its index, so that comes last
            (scratch / f"{project}{ending}").replace(store / "objects" / "pack" / f"{name}{ending}")
    # SQLite's own copying takes the write lock, so running servers see the old state and then the new one.
    with (
        closing(sqlite3.connect(scratch / DATABASE)) as source,
        closing(sqlite3.connect(in_home(DATABASE), timeout=BUSY_SECONDS)) as live,
    ):
        live.execute("PRAGMA journal_mode = WAL")
        source.backup(live, progress=_give_up_if_locked)
    _restore_locations(_saved_locations(scratch))
    if (scratch / CONFIG).exists() and not os.path.lexists(in_home(CONFIG)):
        (scratch / CONFIG).replace(in_home(CONFIG))
    return undo


def _saved_locations(scratch: Path) -> list[Location]:
    file = scratch / LOCATIONS_FILE
    saved = TypeAdapter(list[SavedLocation]).validate_python(json.loads(file.read_bytes())) if file.exists() else []
    return [Location(**dict(each)) for each in saved]


def _restore_locations(saved: list[Location]) -> None:
    """Add the backup's locations. A checkout that got a new id at one of their paths is identified again."""
    ids, paths = {each.id for each in saved}, {each.path for each in saved}
    for local in locations().all():
        if local.path in paths and local.id not in ids:
            locations().remove(local)
    for location in saved:
        locations().save(location)


@contextmanager
def _scratch() -> Iterator[Path]:
    """A private temporary folder. If the process is killed, `seasoned forget` still clears it."""
    with tempfile.TemporaryDirectory(dir=folder_in_home(UNDO_FOLDER)) as folder:
        yield Path(folder)


def _pack(project: str, trees: set[str], scratch: Path) -> str | None:
    """Pack a project's snapshots into `scratch`, and return their object format. None if none of them is stored."""
    store = in_home("projects", project, "snapshots")
    if not trees or not os.path.isdir(store):
        return None
    git = Git(store)
    stored = re.findall(rb"(\w+) tree", git("cat-file", "--batch-check", stdin="\n".join(trees).encode()))
    if not stored:
        return None
    name = git.line("pack-objects", "-q", "--revs", str(scratch / "new"), stdin=b"\n".join(stored) + b"\n")
    (scratch / f"new-{name}.pack").rename(scratch / f"{project}.pack")
    return git.line("rev-parse", "--show-object-format")


def _extract(source: Path, scratch: Path) -> Manifest:
    """Extract the members that a backup should have, and no others. Extracting a member verifies its checksum."""
    with zipfile.ZipFile(source) as archive:
        try:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        except ValidationError as error:
            raise ValueError(f"{MANIFEST}: {first_fault(error)}") from None
        optional = {CONFIG, LOCATIONS_FILE}.intersection(archive.namelist())
        names = [DATABASE, *(f"{project}.pack" for project in manifest.packs), *optional]
        if (size := sum(archive.getinfo(name).file_size for name in names)) > shutil.disk_usage(scratch).free:
            raise OSError(f"The backup needs {size:,} bytes, which is more than the disk has free")
        for name in names:
            archive.extract(name, scratch)
    return manifest


def _check(manifest: Manifest, scratch: Path) -> None:
    with closing(sqlite3.connect(scratch / DATABASE)) as connection:
        connection.execute("SELECT 1 FROM _sqlite_migrations, releases LIMIT 1")
        if (verdict := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise ValueError(verdict)
    _saved_locations(scratch)
    Database(scratch).close()  # brings an older backup up to date, and refuses a newer one
    for project, object_format in manifest.packs.items():
        make_repository(str(scratch / project), object_format, bare=True)
        Git(str(scratch / project))("index-pack", str(scratch / f"{project}.pack"))


def _set_aside(scratch: Path) -> Path:
    """Save the present data as a backup. A database that is too damaged for that is moved aside as it is."""
    undo = Path(folder_in_home(UNDO_FOLDER), "previous.zip")
    try:
        with closing(Database()) as live:
            write_backup(live, undo)
            _carry_over(live, scratch / DATABASE)
    except (SeasonedError, sqlite3.DatabaseError) as error:
        cause = error.__cause__ or error
        is_corrupt = getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
        if not is_corrupt and not isinstance(error, EmptyDatabaseError):
            raise
        undo = undo.with_name("damaged.db")
        for ending in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                os.replace(in_home(DATABASE + ending), f"{undo}{ending}")
    return undo


def _carry_over(live: Database, restored: Path) -> None:
    """Copy spending and erased periods into the restored database, so that restoring undoes neither."""
    live.execute("ATTACH ? AS restored", str(restored))
    columns = "day, project, purpose, usd, tokens, runs, settled"
    live.execute("DELETE FROM restored.ledger WHERE day IN (SELECT day FROM main.ledger)")
    live.execute(f"INSERT INTO restored.ledger ({columns}) SELECT {columns} FROM main.ledger")
    live.execute("REPLACE INTO restored.forgotten SELECT * FROM main.forgotten")


def _give_up_if_locked(status: int, remaining: int, total: int) -> None:
    if status == sqlite3.SQLITE_BUSY:  # left alone, Python would try again for ever
        raise SeasonedError("Another program keeps the database locked. Close it, and restore again.")
