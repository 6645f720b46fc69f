"""Keeps the search index equal to people's skill files, on request and while a server runs.

Learned skills need none of this: database triggers index them.
"""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seasoned.base.paths import FROZEN
from seasoned.base.redact import redact
from seasoned.memory.portable import EVIDENCE_FILE, memory_in, read_claim, was_ours
from seasoned.memory.releases import live_memory
from seasoned.memory.skill_file import SKILL_FILE, SkillFileError, SkillText, read_skill, read_text, skill_file_in
from seasoned.recall.search import COPIED_SOURCE, OWN_SOURCE, file_sources, storable
from seasoned.store import skills
from seasoned.store.skills import IndexedFile, IndexedSkill
from seasoned.store.store import Scope, Store

MAX_DEPTH = 3  # a skill may lie in a collection, and that in another

BATCH = 64  # files to a transaction, so that other writers never wait long
MAX_INDEXED_BODY = 40_000
MAX_INDEXED_DESCRIPTION = 2_000
RETIRED = "It was retired or rolled back here, yet other hosts still read it (see `seasoned export --prune`)."

TICK_SECONDS = 0.4
IDLE_SHARE = 20  # when polling, rest this many times as long as a scan takes


class SkillSource(NamedTuple):
    key: str
    folder: str
    precedence: int


class FoundFile(NamedTuple):
    path: str
    stamp: str  # changes when the file does
    problem: str | None = None


def skill_sources(scope: Scope) -> list[SkillSource]:
    """A replay arm reads only its own source: the rest was copied in, and must not change under it."""
    frozen = (scope.store.home / FROZEN).exists()
    return [
        SkillSource(storable(key), os.path.join(scope.store.home, os.path.expanduser(key)), precedence)
        for precedence, key in enumerate(file_sources(scope.project.root))
        if key == OWN_SOURCE or not frozen
    ]


def scan(scope: Scope) -> dict[SkillSource, dict[str, FoundFile]]:
    """What lies in each source, by its path as stored. A source that is a link to an earlier one counts as empty."""
    visited: set[str] = set()
    return {
        source: {storable(found.path): found for found in _walk(source.folder, MAX_DEPTH, visited)}
        for source in skill_sources(scope)
    }


def _walk(folder: str, depth: int, visited: set[str]) -> Iterator[FoundFile]:
    real = os.path.realpath(folder)
    if real in visited or not os.path.lexists(folder):
        return
    visited.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".") and entry.name != "node_modules"]
    except OSError as error:
        yield _unreadable(folder, error)
        return
    for entry in entries:
        try:
            if entry.is_symlink():
                entry.stat()  # raises for a loop or a missing target
            if not entry.is_dir():
                continue
            if found := _skill_in(entry.path):
                yield found
            elif depth > 1:
                yield from _walk(entry.path, depth - 1, visited)
        except OSError as error:
            yield _unreadable(entry.path, error)


def _skill_in(folder: str) -> FoundFile | None:
    try:
        return _stamped(folder + os.sep + SKILL_FILE)
    except OSError:
        if (path := skill_file_in(folder)) is None:
            return None
    try:
        return _stamped(path)
    except OSError as error:
        return _unreadable(path, error)


def _stamped(path: str) -> FoundFile:
    evidence = path[: -len(SKILL_FILE)] + EVIDENCE_FILE
    files = [path, evidence] if os.access(evidence, os.F_OK) else [path]
    return FoundFile(path, " ".join(f"{s.st_mtime_ns} {s.st_ctime_ns} {s.st_size}" for s in map(os.stat, files)))


def _unreadable(path: str, error: OSError) -> FoundFile:
    return FoundFile(path, f"error {error.errno}", f"{error.strerror}. Repair or remove it.")


class FileChange(NamedTuple):
    source: SkillSource
    path: str
    found: FoundFile | None  # None: it is gone


class ParsedFile(NamedTuple):
    skill: SkillText | None = None  # as it is to be indexed
    problem: str | None = None
    claim: str = ""


def refresh(scope: Scope) -> None:
    """Index what changed in the folders that this checkout sees. If nothing did, nothing is read, locked or written."""
    if not _changes(scope):
        return
    from filelock import FileLock

    with FileLock(scope.store.home / "index.lock"):  # of servers that start together, one does the work
        changes = _changes(scope)
        for start in range(0, len(changes), BATCH):
            batch = [(change, _read(change.found)) for change in changes[start : start + BATCH]]
            with scope.store.transaction():
                for change, reading in batch:
                    _write(scope, change, reading)
        if len(changes) > BATCH:
            skills.compact_index(scope.store)


def copy_index(scope: Scope, arm_store: Store) -> None:
    """Show the people's skills that this project sees in a replay arm's store, without reading their files again."""
    files = skills.visible_files(scope.store, scope.project.root)
    precedence = len(file_sources(""))
    with arm_store.transaction():
        skills.remove_source(arm_store, COPIED_SOURCE)
        for skill, body in files:
            skills.add_skill(arm_store, skill._replace(source=COPIED_SOURCE, precedence=precedence, claim=""), body)


def _changes(scope: Scope) -> list[FileChange]:
    on_disk = scan(scope)
    # A removed checkout, such as a worktree, is never refreshed again, so any other clears its sources.
    for key in skills.indexed_sources(scope.store):
        if os.path.isabs(key) and not os.path.lexists(key) and all(key != source.key for source in on_disk):
            on_disk[SkillSource(key, key, 0)] = {}
    changes = []
    for source, files in on_disk.items():
        stamps = skills.file_stamps(scope.store, source.key)
        changes += [FileChange(source, path, found) for path, found in files.items() if stamps.get(path) != found.stamp]
        changes += [FileChange(source, path, None) for path in stamps.keys() - files.keys()]
    return changes


def _read(found: FoundFile | None) -> ParsedFile:
    if found is None or found.problem:
        return ParsedFile(problem=found.problem if found else None)
    folder = Path(found.path).parent
    if storable(found.path) != found.path or folder.name.splitlines() != [folder.name]:
        return ParsedFile(problem="Its path has a line break, or bytes that are not UTF-8. Rename the folder.")
    try:
        skill = read_skill(found.path)
        claim = read_claim(folder, read_text(found.path)) if memory_in(skill) else None
    except SkillFileError as error:
        return ParsedFile(problem=error.cause)
    description = redact(skill.description)[:MAX_INDEXED_DESCRIPTION]
    skill = skill._replace(description=description, body=redact(skill.body)[:MAX_INDEXED_BODY])
    return ParsedFile(skill, claim=redact(claim.in_words()) if claim else "")


def _write(scope: Scope, change: FileChange, reading: ParsedFile) -> None:
    store, source, path = scope.store, change.source, change.path
    skills.remove_file(store, source.key, path)
    if not change.found:
        return
    export = memory_in(reading.skill) if reading.skill and os.path.isabs(change.source.key) else None
    if export and live_memory(store, scope.project.id, export.name):
        reading = ParsedFile()  # the memory itself is served
    elif export and was_ours(scope, export):
        reading = ParsedFile(problem=RETIRED)
    export_name, exported_in = (export.name, scope.project.id) if export else (None, None)
    skills.add_file(store, IndexedFile(source.key, path, change.found.stamp, reading.problem, export_name, exported_in))
    if text := reading.skill:
        skill = IndexedSkill(source.key, path, source.precedence, text.name, "untested", text.description)
        skills.add_skill(store, skill._replace(claim=reading.claim), text.body)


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
        # A folder that was linked in is only followed by a new watch.
        if _folders(scope) != folders or any(os.path.islink(path) and os.path.isdir(path) for _, path in changed):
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
        return os.stat(path).st_ctime_ns
    except OSError:
        return None


def _poll(scope: Scope, stop: threading.Event) -> None:
    began = time.thread_time()
    try:
        refresh(scope)
    except (OSError, sqlite3.Error) as error:
        logging.getLogger(__name__).warning("Cannot index skills: %s", error)
    stop.wait(min(max(TICK_SECONDS, (time.thread_time() - began) * IDLE_SHARE), 5))
