"""The SQLite file: connections, transactions and migrations, safe across threads and processes."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import CONVERSATIONS, DATABASE, EVERYWHERE, home

if TYPE_CHECKING:
    import sqlite_utils

# One named migration a file, applied in order. Never edit a released one: add another.
MIGRATIONS = sorted((Path(__file__).parent / "schema").glob("*.sql"))
BUSY_SECONDS = 30
LOCK_SECONDS = 3  # how long the integrity check waits; our own writes take milliseconds
IN_USE = "database-in-use"  # a file in the home, which shows that there was a database if that goes missing
STARTED_AFRESH_FACT = "started_afresh"  # when a missing database was replaced by a new one


class EmptyDatabaseError(SeasonedError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is empty, probably after a crash, a full disk or a failed copy. "
            "Run `seasoned restore BACKUP`, or delete the file to start afresh."
        )


class Database:
    """An open database. sqlite-utils is slow to import, so only the first write or migration loads it."""

    def __init__(self, folder: Path | None = None) -> None:
        self.home = folder or Path(home())
        self.path = self.home / DATABASE
        self._thread = threading.local()
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._size() or self._pending_migrations():
                self._migrate()
        except (OSError, sqlite3.Error) as error:
            raise SeasonedError(
                f"Cannot open {self.path}: {error}. Check the disk and the folder's permissions; if the file is "
                "damaged, run `seasoned restore BACKUP` or move it away to start afresh."
            ) from error

    @property
    def connection(self) -> sqlite3.Connection:
        if not hasattr(self._thread, "connection"):
            opened = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)
            opened.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL")
            self._thread.connection = opened
        connection: sqlite3.Connection = self._thread.connection
        return connection

    @property
    def utils(self) -> "sqlite_utils.Database":
        import sqlite_utils

        if not hasattr(self._thread, "utils"):
            self._thread.utils = sqlite_utils.Database(self.connection, execute_plugins=False)
        utils: sqlite_utils.Database = self._thread.utils
        return utils

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self.connection.execute(sql, values)

    def query(self, sql: str, *values: object) -> list[dict[str, Any]]:
        cursor = self.execute(sql, *values)
        columns = [column[0] for column in cursor.description]
        return [dict(zip(columns, row, strict=True)) for row in cursor]

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, *values).fetchone()
        return row[0] if row else None

    def fact(self, project: str, key: str, default: Any = None) -> Any:
        stored = self.value("SELECT value FROM facts WHERE project = ? AND key = ?", project, key)
        return default if stored is None else json.loads(stored)["value"]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A write transaction, which may be nested. It locks at once, because upgrading a read lock can fail."""
        if self.connection.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def treat_as_scratch(self) -> None:
        """Give up durability and secure deletion for speed, on this thread's connection."""
        self.connection.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF")

    def close(self) -> None:
        """Close this thread's connection. The next use opens another."""
        if hasattr(self._thread, "connection"):
            self.connection.close()
        vars(self._thread).clear()

    def _size(self) -> int | None:
        """The file's size, or None if it is missing. Ask before connecting: SQLite discards an empty file's log."""
        return self.path.stat().st_size if self.path.exists() else None

    def _pending_migrations(self) -> set[str]:
        known, applied = {file.stem for file in MIGRATIONS}, set()
        if self.value("SELECT 1 FROM sqlite_master WHERE name = '_sqlite_migrations'"):
            applied = {name for (name,) in self.execute("SELECT name FROM _sqlite_migrations")}
        if applied - known:
            raise SeasonedError(f"{self.path} was written by a newer Seasoned. Upgrade this installation to open it.")
        return known - applied

    def _migrate(self) -> None:
        from filelock import FileLock
        from sqlite_utils import Migrations

        from seasoned.memory.recall.written_triggers import add_conversions

        migrations = Migrations("seasoned")
        for file in MIGRATIONS:

            @migrations(name=file.stem)
            def run(database: "sqlite_utils.Database", script: Path = file) -> None:
                database.executescript(script.read_text(encoding="utf-8"))

        with FileLock(self.home / "migrate.lock"):
            # A new file is made only under this lock, so an empty one is not another process's fresh start.
            if self._size() == 0:
                raise EmptyDatabaseError(self.path)
            try:
                self.execute("PRAGMA journal_mode = WAL")
            finally:
                if self._size() == 0:  # the disk is full, and the next attempt must not take this for a loss
                    self.path.unlink()
            is_new, in_use = len(self._pending_migrations()) == len(MIGRATIONS), self.home / IN_USE
            add_conversions(self.connection)
            with self.transaction():
                migrations.apply(self.utils)
                if is_new and in_use.exists():
                    noted = json.dumps({"value": time.time()})
                    self.execute("INSERT INTO facts VALUES (?, ?, ?)", EVERYWHERE, STARTED_AFRESH_FACT, noted)
            in_use.touch()
            for hints in self.home.glob(f"{CONVERSATIONS}/*/hints.json"):  # the first release kept prompts' words there
                hints.unlink(missing_ok=True)


def check_integrity(path: str) -> None:
    """Raise an error that names the remedy if the database file is corrupt or another program has locked it."""
    if not Path(path).stat().st_size:
        raise EmptyDatabaseError(Path(path))
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None)) as connection:
            [verdict] = connection.execute("PRAGMA integrity_check(1)").fetchone()
            connection.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        if error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise SeasonedError(f"{path} is locked. Close the program that holds it; `lsof` names it.") from error
        if not error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise
        verdict = str(error)
    if verdict != "ok":
        raise SeasonedError(
            f"{path} is corrupt: {verdict}. Run `seasoned restore BACKUP`, or move the file away to start afresh."
        )
