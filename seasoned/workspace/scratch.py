"""Scratch folders that are known to be in use for as long as their process lives, and no longer."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from seasoned.base.paths import folder_in_home
from seasoned.workspace.files import remove

_LOCK = "lock"


def scratch_root() -> Path:
    return Path(folder_in_home("workspaces")).resolve()


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with _gate():
        folder = Path(tempfile.mkdtemp(prefix="", dir=scratch_root()))
        lock = FileLock(folder / _LOCK, thread_local=False)
        lock.acquire()
    try:
        yield folder
    finally:
        remove(folder)
        lock.release()


def remove_abandoned() -> None:
    """Remove the folders that killed processes left."""
    with _gate():
        for folder in scratch_root().iterdir():
            with contextlib.suppress(Timeout, OSError), FileLock(folder / _LOCK, timeout=0):
                remove(folder)


def _gate() -> FileLock:
    """Keeps a sweep from seeing a new folder before its lock is held."""
    return FileLock(Path(folder_in_home(), "workspaces.lock"))
