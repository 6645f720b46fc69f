"""Watches the skill folders while a server runs, and refreshes the search index when they change."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator

from seasoned.memory.index import refresh, skill_sources
from seasoned.memory.store import skills
from seasoned.memory.store.store import Scope

TICK_SECONDS = 0.4
IDLE_SHARE = 20  # when polling, rest this many times as long as a scan takes
LONGEST_REST_SECONDS = 5


def watch_skill_files(scope: Scope, stop: threading.Event) -> None:
    """Refresh on every change until `stop` is set.

    Only skill folders are watched, never a whole project or home. Those that do not exist yet are looked for at
    every tick, which costs a few `stat` calls.
    """
    while not stop.is_set():
        try:
            for _ in _file_events(scope, stop):
                refresh(scope)
        except (OSError, RuntimeError, sqlite3.Error) as error:
            # The system is out of watches, a folder cannot be watched, or the disk is full: poll for one round.
            logging.getLogger(__name__).debug("Polling skill folders: %s", error)
            _poll(scope, stop)


def _file_events(scope: Scope, stop: threading.Event) -> Iterator[None]:
    """Yields whenever the index may be stale, and ends when the folders to watch are no longer the same."""
    folders = _folders(scope)
    if not folders:
        yield
        while not stop.wait(TICK_SECONDS) and not _folders(scope):
            pass
        return
    import watchfiles

    events = watchfiles.watch(
        *folders,
        watch_filter=None,
        debounce=int(TICK_SECONDS * 1000),
        rust_timeout=int(TICK_SECONDS * 1000),
        yield_on_timeout=True,
        stop_event=stop,
        raise_interrupt=False,
    )
    linked = _linked_files(scope)
    for number, changed in enumerate(events):
        stamps = {path: _identity(path) for path in linked}
        if changed or number == 0 or stamps != linked:  # the first round covers the time before the watch began
            yield
            linked = _linked_files(scope) | {path: stamp for path, stamp in stamps.items() if stamp}
        # Only a new watch follows a folder that was linked in, or one that was made again with the same inode.
        unwatched = any(path in folders or (os.path.islink(path) and os.path.isdir(path)) for _, path in changed)
        if unwatched or _folders(scope) != folders:
            return


def _folders(scope: Scope) -> dict[str, int]:
    """Each source that exists, with its inode: a folder that was replaced needs a new watch."""
    found = {os.path.realpath(source.folder) for source in skill_sources(scope)}
    return {folder: os.stat(folder).st_ino for folder in found if os.path.isdir(folder)}


def _linked_files(scope: Scope) -> dict[str, int | None]:
    """Skills reached through a link. Not every system reports changes behind one, so these are looked at each tick."""
    paths = [path for source in skill_sources(scope) for path in skills.file_stamps(scope.store, source.key)]
    return {path: _identity(path) for path in paths if os.path.islink(path) or os.path.islink(os.path.dirname(path))}


def _identity(path: str) -> int | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return max(status.st_ctime_ns, status.st_mtime_ns)  # on Windows the first is the time of creation


def _poll(scope: Scope, stop: threading.Event) -> None:
    began = time.thread_time()
    try:
        refresh(scope)
    except (OSError, sqlite3.Error) as error:
        logging.getLogger(__name__).warning("Cannot index skills: %s", error)
    stop.wait(min(max(TICK_SECONDS, (time.thread_time() - began) * IDLE_SHARE), LONGEST_REST_SECONDS))
