"""Keeping the index equal to people's files. Learned skills need none of this: triggers index them."""

import os
from pathlib import Path
from typing import NamedTuple

from seasoned.base.redact import redact
from seasoned.memory.evidence_file import read_claim
from seasoned.memory.library_scan import Found, Shelf, scan
from seasoned.memory.portable import memory_in, was_ours
from seasoned.memory.releases import live_memory
from seasoned.memory.skill_file import SkillFileError, SkillText, read_skill, read_text
from seasoned.recall.shelves import COPIED_SHELF, VISIBLE, file_shelves, storable, visibility
from seasoned.recall.terms import with_bigrams
from seasoned.store.scope import Scope
from seasoned.store.store import Store

BATCH = 64  # files to a transaction, so that other writers never wait long
MAX_INDEXED_BODY = 40_000
MAX_INDEXED_DESCRIPTION = 2_000
RETIRED = "It was retired or rolled back here, yet other hosts still read it (see `seasoned export --prune`)."


class Change(NamedTuple):
    shelf: Shelf
    path: str
    found: Found | None  # None: it is gone


class Reading(NamedTuple):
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
            _compact(scope.store)


def copy_index(scope: Scope, arm_store: Store) -> None:
    """Show the people's skills that this project sees in a replay arm's store, without reading their files again."""
    rows = scope.store.connection.execute(
        f"""SELECT path, skills.name, evidence, skills.description, coalesce(original, body)
        FROM skills JOIN skill_bodies ON skill_bodies.rowid = id WHERE path != '' AND {VISIBLE}""",
        visibility("", scope.project.root) | {"s1": ""},  # the arm may lack a learned skill that hides one of these
    ).fetchall()
    shelf = Shelf(COPIED_SHELF, "", len(file_shelves("")))
    with arm_store.transaction():
        arm_store.execute("DELETE FROM skills WHERE shelf = ?", COPIED_SHELF)
        for path, name, evidence, description, body in rows:
            _insert(arm_store, shelf, path, SkillText(name, description, body, {}), evidence)


def _changes(scope: Scope) -> list[Change]:
    on_disk = scan(scope)
    # A removed checkout, such as a worktree, is never refreshed again, so any other clears its shelves.
    for (key,) in scope.store.execute("SELECT DISTINCT shelf FROM skill_files").fetchall():
        if os.path.isabs(key) and not os.path.lexists(key) and all(key != shelf.key for shelf in on_disk):
            on_disk[Shelf(key, key, 0)] = {}
    changes = []
    for shelf, files in on_disk.items():
        stamps = dict(scope.store.execute("SELECT path, stamp FROM skill_files WHERE shelf = ?", shelf.key))
        changes += [Change(shelf, path, found) for path, found in files.items() if stamps.get(path) != found.stamp]
        changes += [Change(shelf, path, None) for path in stamps.keys() - files.keys()]
    return changes


def _read(found: Found | None) -> Reading:
    if found is None or found.problem:
        return Reading(problem=found.problem if found else None)
    folder = Path(found.path).parent
    if storable(found.path) != found.path or folder.name.splitlines() != [folder.name]:
        return Reading(problem="Its path has a line break, or bytes that are not UTF-8. Rename the folder.")
    try:
        skill = read_skill(found.path)
        claim = read_claim(folder, read_text(found.path)) if memory_in(skill) else None
    except SkillFileError as error:
        return Reading(problem=error.cause)
    description = redact(skill.description)[:MAX_INDEXED_DESCRIPTION]
    skill = skill._replace(description=description, body=redact(skill.body)[:MAX_INDEXED_BODY])
    return Reading(skill, claim=redact(claim.in_words()) if claim else "")


def _write(scope: Scope, change: Change, reading: Reading) -> None:
    store, key = scope.store, (change.shelf.key, change.path)
    store.execute("DELETE FROM skills WHERE shelf = ? AND path = ?", *key)
    store.execute("DELETE FROM skill_files WHERE shelf = ? AND path = ?", *key)
    if not change.found:
        return
    export = memory_in(reading.skill) if reading.skill and os.path.isabs(change.shelf.key) else None
    if export and live_memory(store, scope.project.id, export.name):
        reading = Reading()  # the memory itself is served
    elif export and was_ours(scope, export):
        reading = Reading(problem=RETIRED)
    row = (*key, change.found.stamp, reading.problem, export and export.name, export and scope.project.id)
    store.execute("INSERT INTO skill_files VALUES (?, ?, ?, ?, ?, ?)", *row)
    if reading.skill:
        _insert(store, change.shelf, change.path, reading.skill, "untested", reading.claim)


def _insert(store: Store, shelf: Shelf, path: str, skill: SkillText, evidence: str, claim: str = "") -> None:
    row = store.execute(
        "INSERT INTO skills (shelf, path, precedence, name, evidence, description, claim) VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(shelf.key, path, shelf.precedence, skill.name, evidence, skill.description, claim),
    ).lastrowid
    name, description, body = map(with_bigrams, (skill.name, skill.description, skill.body))
    store.execute("INSERT INTO skill_heads (rowid, name, description) VALUES (?, ?, ?)", row, name, description)
    original = None if body == skill.body else skill.body
    store.execute("INSERT INTO skill_bodies (rowid, body, original) VALUES (?, ?, ?)", row, body, original)


def _compact(store: Store) -> None:
    """Merge the segments that the batches left, since a search visits each. A few pages at a time, as FTS5 advises."""
    for table in ("skill_heads", "skill_bodies"):
        pages = -500
        while True:
            before = store.connection.total_changes
            store.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", pages)
            if store.connection.total_changes - before < 2:
                break
            pages = abs(pages)
