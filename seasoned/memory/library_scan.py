"""Finding people's skill files, without reading them."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from seasoned.base.paths import FROZEN
from seasoned.memory.evidence_file import EVIDENCE_FILE
from seasoned.memory.skill_file import SKILL_FILE, skill_file_in
from seasoned.recall.shelves import OWN_SHELF, file_shelves, storable
from seasoned.store.scope import Scope

MAX_DEPTH = 3  # a skill may lie in a collection, and that in another


class Shelf(NamedTuple):
    key: str
    folder: str
    precedence: int


class Found(NamedTuple):
    path: str
    stamp: str  # changes when the file does
    problem: str | None = None


def shelves(scope: Scope) -> list[Shelf]:
    """A replay arm reads only its own shelf: the rest was copied in, and must not change under it."""
    frozen = (scope.store.home / FROZEN).exists()
    return [
        Shelf(storable(key), os.path.join(scope.store.home, os.path.expanduser(key)), precedence)
        for precedence, key in enumerate(file_shelves(scope.project.root))
        if key == OWN_SHELF or not frozen
    ]


def scan(scope: Scope) -> dict[Shelf, dict[str, Found]]:
    """What lies on each shelf, by its path as stored. A shelf that is a link to an earlier one counts as empty."""
    visited: set[str] = set()
    return {
        shelf: {storable(found.path): found for found in _walk(shelf.folder, MAX_DEPTH, visited)}
        for shelf in shelves(scope)
    }


def _walk(folder: str, depth: int, visited: set[str]) -> Iterator[Found]:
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


def _skill_in(folder: str) -> Found | None:
    try:
        return _stamped(folder + os.sep + SKILL_FILE)
    except OSError:
        if (path := skill_file_in(folder)) is None:
            return None
    try:
        return _stamped(path)
    except OSError as error:
        return _unreadable(path, error)


def _stamped(path: str) -> Found:
    evidence = path[: -len(SKILL_FILE)] + EVIDENCE_FILE
    files = [path, evidence] if os.access(evidence, os.F_OK) else [path]
    return Found(path, " ".join(f"{s.st_mtime_ns} {s.st_ctime_ns} {s.st_size}" for s in map(os.stat, files)))


def _unreadable(path: str, error: OSError) -> Found:
    return Found(path, f"error {error.errno}", f"{error.strerror}. Repair or remove it.")
