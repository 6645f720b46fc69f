"""Keeps the search index equal to people's skill files.

Learned skills need none of this: database triggers index them.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seasoned.base.paths import FROZEN
from seasoned.base.redact import redact
from seasoned.base.text import shorten
from seasoned.memory.portable import EVIDENCE_FILE, memory_in, read_claim, was_ours
from seasoned.memory.recall.lesson_text import ANY_WORK, SHORT
from seasoned.memory.recall.search import COPIED_SOURCE, OWN_SOURCE, USERS_ALONE, file_sources, storable
from seasoned.memory.releases import live_memory
from seasoned.memory.skill_file import SKILL_FILE, SkillFileError, SkillText, read_skill, read_text, skill_file_in
from seasoned.memory.store import skills
from seasoned.memory.store.skills import IndexedFile, IndexedSkill
from seasoned.memory.store.store import Scope, Store

MAX_DEPTH = 3  # a skill may lie in a collection, and that in another

BATCH = 64  # files to a transaction, so that other writers never wait long
MAX_INDEXED_BODY = 40_000
MAX_INDEXED_DESCRIPTION = 2_000
RETIRED = "It was retired or rolled back here, yet other hosts still read it (see `seasoned export --prune`)."


class SkillSource(NamedTuple):
    key: str
    folder: str
    precedence: float


class FoundFile(NamedTuple):
    path: str
    stamp: str  # changes when the file does
    problem: str | None = None


def skill_sources(scope: Scope) -> list[SkillSource]:
    """The folders to index. A replay arm has only its own, since the others were copied in and must not change."""
    frozen = (scope.store.home / FROZEN).exists()
    return [
        SkillSource(storable(key), os.path.join(scope.store.home, os.path.expanduser(key)), precedence)
        for key, precedence in file_sources(scope.project.root, scope.project.folder).items()
        if key == OWN_SOURCE or not frozen
    ]


def scan(scope: Scope) -> dict[SkillSource, dict[str, FoundFile]]:
    """The skill files in each source, by stored path. A source that is a link to an earlier one counts as empty."""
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
        shelf = source.key + USERS_ALONE * text.is_users_alone
        description = shorten(text.body, SHORT) if text.description == ANY_WORK else text.description  # says nothing
        skill = IndexedSkill(shelf, path, source.precedence, text.name, "untested", description)
        skills.add_skill(store, skill._replace(claim=reading.claim), text.body)
