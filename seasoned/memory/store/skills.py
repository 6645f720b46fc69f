"""The search index of skills, and the list of people's skill files that it was built from.

The column `shelf` holds a skill's source: a folder of skills, or the project of a learned skill.
"""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from seasoned.base.paths import Project
from seasoned.memory.recall.search import IN_A_SOURCE, USERS_ALONE, VISIBLE, VISIBLE_TO_THE_USER, storable, visibility
from seasoned.memory.recall.words import with_bigrams
from seasoned.memory.store.database import Database
from seasoned.memory.store.record_base import Evidence

MERGED_PAGES = 500  # at a time, so that other writers never wait long


class IndexedSkill(NamedTuple):
    source: str
    path: str  # empty for a learned skill
    precedence: float
    name: str
    evidence: Evidence
    description: str
    claim: str = ""  # what an export's evidence file says, in words

    @property
    def folder(self) -> Path | None:
        return Path(self.path).parent if self.path else None

    @property
    def is_users_alone(self) -> bool:
        """People see it, and no agent does."""
        return self.source.endswith(USERS_ALONE)


class IndexedFile(NamedTuple):
    source: str
    path: str
    stamp: str
    problem: str | None  # why the file is not served
    export: str | None  # the memory's name, if the file is an export in a checkout
    exported_in: str | None  # that checkout's project


_COLUMNS = "shelf, path, precedence, skills.name, evidence, skills.description, claim"


def visible(database: Database, project: Project) -> list[IndexedSkill]:
    """The skills that a checkout sees, pinned ones first. They include those that are the user's alone."""
    rows = _select(database, project, _COLUMNS, f"{VISIBLE_TO_THE_USER} ORDER BY pinned DESC, precedence, name")
    return list(map(IndexedSkill._make, rows))


def visible_named(database: Database, project: Project, name: str) -> IndexedSkill | None:
    rows = _select(database, project, _COLUMNS, f"name = :name AND {VISIBLE_TO_THE_USER}", name=storable(name))
    return IndexedSkill._make(rows[0]) if rows else None


def visible_names(database: Database, project: Project) -> list[str]:
    return [name for (name,) in _select(database, project, "name", IN_A_SOURCE)]


def claims(database: Database, project: Project, names: list[str]) -> dict[str, str]:
    """The claim of each of these skills that is an export with an evidence file."""
    where = f"name IN (SELECT value FROM json_each(:names)) AND claim != '' AND {VISIBLE}"
    return dict(_select(database, project, "name, claim", where, names=json.dumps(names)))


def indexed_body(database: Database, skill: IndexedSkill) -> str:
    sql = (
        "SELECT coalesce(original, body) FROM skill_bodies "
        "WHERE rowid = (SELECT id FROM skills WHERE shelf = ? AND path = ? AND name = ?)"
    )
    return str(database.value(sql, skill.source, skill.path, skill.name))


def visible_files(database: Database, root: str) -> list[tuple[IndexedSkill, str]]:
    """People's skills that a checkout sees, each with its body, including those that a learned skill hides."""
    rows = database.connection.execute(
        f"SELECT {_COLUMNS}, coalesce(original, body) FROM skills JOIN skill_bodies ON skill_bodies.rowid = id "
        f"WHERE path != '' AND {VISIBLE}",
        visibility("", root),
    )
    return [(IndexedSkill._make(row[:-1]), row[-1]) for row in rows]


def add_skill(database: Database, skill: IndexedSkill, body: str) -> None:
    sql = (
        "INSERT INTO skills (shelf, path, precedence, name, evidence, description, claim) VALUES (?, ?, ?, ?, ?, ?, ?)"
    )
    row = database.execute(sql, *skill).lastrowid
    name, description, searchable = map(with_bigrams, (skill.name, skill.description, body))
    database.execute("INSERT INTO skill_heads (rowid, name, description) VALUES (?, ?, ?)", row, name, description)
    original = None if searchable == body else body
    database.execute("INSERT INTO skill_bodies (rowid, body, original) VALUES (?, ?, ?)", row, searchable, original)


def add_file(database: Database, file: IndexedFile) -> None:
    database.execute("INSERT INTO skill_files VALUES (?, ?, ?, ?, ?, ?)", *file)


def remove_file(database: Database, source: str, path: str) -> None:
    for table in ("skills", "skill_files"):
        database.execute(f"DELETE FROM {table} WHERE shelf IN (?, ?) AND path = ?", source, source + USERS_ALONE, path)


def remove_source(database: Database, source: str) -> None:
    for table in ("skills", "skill_files"):
        database.execute(f"DELETE FROM {table} WHERE shelf IN (?, ?)", source, source + USERS_ALONE)


def remove_named(database: Database, names: list[str]) -> None:
    """Take the skills of these names out of the index, whatever their source."""
    database.connection.executemany("DELETE FROM skills WHERE name = ?", [(name,) for name in names])


def indexed_texts(path: Path) -> list[tuple[str, str, str, str]]:
    """The path, name, description and body of every skill in a database file."""
    sql = "SELECT path, name, description, body FROM skills JOIN skill_bodies ON skill_bodies.rowid = id ORDER BY name"
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def indexed_sources(database: Database) -> list[str]:
    return [source for (source,) in database.execute("SELECT DISTINCT shelf FROM skill_files")]


def file_stamps(database: Database, source: str) -> dict[str, str]:
    """The stamp that each file of a source had when it was indexed, by its path."""
    return dict(database.execute("SELECT path, stamp FROM skill_files WHERE shelf = ?", source))


def file_problems(database: Database, source: str) -> list[tuple[str, str]]:
    """The path of each file of a source that is not served, and the cause."""
    return database.execute(
        "SELECT path, problem FROM skill_files WHERE shelf = ? AND problem NOT NULL", source
    ).fetchall()


def compact_index(database: Database) -> None:
    """Merge the segments that many small writes left, because a search visits every segment."""
    for table in ("skill_heads", "skill_bodies"):
        pages = -MERGED_PAGES  # a negative number makes FTS5 start a full merge, and a positive one continues it
        while True:
            before = database.connection.total_changes
            database.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", pages)
            if database.connection.total_changes - before < 2:
                break
            pages = MERGED_PAGES


def rank_texts(texts: Sequence[str], match: str) -> list[int]:
    """The positions of the texts that match an FTS5 expression, best first. It builds a temporary index."""
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE texts USING fts5 (text, tokenize = 'porter unicode61')")
        index.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(map(with_bigrams, texts)))
        return [position for (position,) in index.execute("SELECT rowid FROM texts(?) ORDER BY rank", [match])]


def _select(database: Database, project: Project, columns: str, where: str, **values: str) -> list[Any]:
    parameters = visibility(project.id, project.root, project.folder) | values
    return database.connection.execute(f"SELECT {columns} FROM skills WHERE {where}", parameters).fetchall()
