"""Makes scratch folders, and removes those whose process has died. A lock marks a folder as in use."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from seasoned.base.paths import folder_in_home
from seasoned.checks.sandbox.files import remove

_LOCK = "lock"


def scratch_root() -> Path:
    return Path(folder_in_home("workspaces")).resolve()


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with _creation_lock():
        folder = Path(tempfile.mkdtemp(prefix="", dir=scratch_root()))
        lock = FileLock(folder / _LOCK, thread_local=False)
        lock.acquire()
    try:
        yield folder
    finally:
        remove(folder)
        lock.release()


def remove_abandoned() -> list[Path]:
    """Remove the folders that killed processes left, and return those that could not be removed."""
    stuck = []
    with _creation_lock():
        for folder in scratch_root().iterdir():
            try:
                with FileLock(folder / _LOCK, timeout=0):
                    remove(folder)
            except Timeout:  # it is in use
                continue
            except OSError:  # a stray file, or a folder that cannot be locked
                with contextlib.suppress(OSError):
                    remove(folder)
            if os.path.lexists(folder):
                stuck.append(folder)
    return stuck


def _creation_lock() -> FileLock:
    """A lock that keeps `remove_abandoned` from seeing a new folder before its lock is held."""
    return FileLock(Path(folder_in_home(), "workspaces.lock"))
