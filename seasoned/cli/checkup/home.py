"""Examining the Seasoned home: the store and the settings."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import CONFIG, DATABASE, folder_in_home, home, in_home
from seasoned.base.words import count
from seasoned.store.settings import load_settings
from seasoned.store.store import Store

LOCK_SECONDS = 3  # our own writes take milliseconds
LEAST_FREE_MB = 50
RESTORE = "Run `seasoned restore BACKUP`, or move the file away to start afresh."


def check_store() -> str:
    path = in_home(DATABASE)
    _check_writable()
    if os.path.exists(path):
        _check_database(path)
    store = Store()
    return f"{path} is sound and writable, with {count(store.episodes.count('1'), 'episode')}"


def check_settings() -> str:
    load_settings()
    return f"{in_home(CONFIG)} is valid" if os.path.exists(in_home(CONFIG)) else "no config.toml, so the defaults hold"


def _check_writable() -> None:
    for path in (folder_in_home(), *(entry.path for entry in os.scandir(home()) if entry.name != CONFIG)):
        ours = os.path.basename(path).startswith((DATABASE, "spool", "projects")) or path == home()
        # The mode is looked at too, since access() grants root everything while the user's host may not be root.
        if ours and os.path.exists(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o200):
            raise SeasonedError(
                f"{path} is read-only, so nothing is recorded. Make it yours, and run `chmod u+w` on it."
            )
    if (free := shutil.disk_usage(home()).free // 2**20) < LEAST_FREE_MB:
        raise SeasonedError(f"The disk of {home()} is full ({free} MB free). Free some space.")
    with tempfile.TemporaryFile(dir=home(), buffering=0) as trial:  # a quota shows only on writing
        trial.write(b"trial")


def _check_database(path: str) -> None:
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
        raise SeasonedError(f"{path} is corrupt: {verdict}. {RESTORE}")
