"""The store's typed tables, and `Scope`, which bundles the store, one project and the user's settings.

Every text is redacted before it is written to a table.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from seasoned.base.errors import SeasonedError
from seasoned.base.known_secrets import watch_secrets
from seasoned.base.paths import Project, find_project
from seasoned.base.redact import redact
from seasoned.base.text import well_formed
from seasoned.memory.store.database import Database
from seasoned.memory.store.projects import register_project
from seasoned.memory.store.record_base import Record, Value
from seasoned.memory.store.records import (
    Candidate,
    Case,
    Citation,
    Critique,
    DecisionRecord,
    Episode,
    Firing,
    LiveMemory,
    Release,
    Step,
    StoredProbe,
    StoredTrial,
    ToldStep,
)
from seasoned.memory.store.settings import Settings, load_settings

R = TypeVar("R", bound=Record)
M = TypeVar("M", bound=BaseModel)


class Table(Generic[R]):
    def __init__(self, database: Database, name: str, record: type[R], listed_by: str = "") -> None:
        self._database, self._name, self._record, self._listed_by = database, name, record, listed_by

    def save(self, record: R) -> R:
        with self._database.transaction():
            self._database.utils.table(self._name).upsert(to_row(dict(record)), pk="id")
        return record

    def update(self, record_id: str, **fields: object) -> None:
        """Set only these fields, so that another process's changes to the others are kept."""
        assignments = ", ".join(f'"{column}" = ?' for column in fields)
        values = to_row(fields).values()
        self._database.execute(f"UPDATE {self._name} SET {assignments} WHERE id = ?", *values, record_id)

    def get(self, record_id: str) -> R | None:
        return next(iter(self.find("id = ?", record_id)), None)

    def resolve(self, project: str, prefix: str) -> R:
        """Find the one record whose id starts with `prefix`, or raise an error that says where ids are listed."""
        found = self.starting_with(project, prefix.lower(), limit=2) if prefix else []
        if len(found) != 1:
            problem = "More than one" if found else "None"
            raise SeasonedError(
                f"{problem} of this project's {self._name} has the id {prefix[:40]!r}. `{self._listed_by}` lists them."
            )
        return found[0]

    def starting_with(self, project: str, prefix: str, limit: int = -1) -> list[R]:
        """The project's records whose id starts with `prefix`."""
        return self.find("project = ? AND instr(id, ?) = 1", project, prefix, limit=limit)

    def having(self, *, order: str = "rowid", limit: int = -1, **columns: object) -> list[R]:
        """The records whose columns have these values. A tuple or list stands for any of its items."""
        return self.find(*_condition(columns), order=order, limit=limit)

    def page(self, start: int, size: int, *, order: str, **columns: object) -> list[R]:
        """One page of the records that `having` gives. The rows before it are skipped in the index, unread."""
        where, *values = _condition(columns)
        rows = f"rowid IN (SELECT rowid FROM {self._name} WHERE {where} ORDER BY {order} LIMIT ? OFFSET ?)"
        return self.find(rows, *values, size, start, order=order)

    def count_having(self, **columns: object) -> int:
        return self.count(*_condition(columns))

    def delete_having(self, **columns: object) -> int:
        return self.delete(*_condition(columns))

    def find(self, where: str, *values: object, order: str = "rowid", limit: int = -1) -> list[R]:
        rows = self._database.query(
            f"SELECT * FROM {self._name} WHERE {where} ORDER BY {order} LIMIT ?", *values, limit
        )
        return [from_row(self._record, row) for row in rows]

    def count(self, where: str, *values: object) -> int:
        return int(self._database.value(f"SELECT count(*) FROM {self._name} WHERE {where}", *values))

    def delete(self, where: str, *values: object) -> int:
        return self._database.execute(f"DELETE FROM {self._name} WHERE {where}", *values).rowcount


def _condition(columns: dict[str, object]) -> tuple[str, *tuple[object, ...]]:
    tests, values = [], []
    for column, value in columns.items():
        is_many = isinstance(value, tuple | list)
        tests.append(f'"{column}" IN (SELECT value FROM json_each(?))' if is_many else f'"{column}" IS ?')
        values.append(json.dumps(value) if is_many else value)
    return " AND ".join(tests) or "1", *values


def to_row(fields: dict[str, Any]) -> dict[str, Any]:
    row = {column: _redacted(value) for column, value in fields.items()}
    return {
        column: json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
        for column, value in row.items()
    }


def from_row(record: type[M], row: dict[str, Any]) -> M:
    nested = _nested_fields(record)
    fields = {name: row[name] for name in record.model_fields}
    return record.model_validate(fields | {name: json.loads(row[name]) for name in nested if row[name] is not None})


def _redacted(value: Any) -> Any:
    if isinstance(value, str):
        text = well_formed(value)
        cleaner = redact(text, by_looks=" " in text or "\n" in text)  # a single word is an id, a hash or a path
        return text if cleaner != text and text in _codes() else cleaner
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    if isinstance(value, dict | BaseModel):
        return {key: _redacted(item) for key, item in dict(value).items()}
    return to_jsonable_python(value)


@cache
def _codes() -> set[object]:
    """The fixed values that fields can have. They are stored as they are, even if a password is the same word."""

    def literals(annotation: object) -> list[object]:
        return (
            [annotation]
            if isinstance(annotation, str)
            else [each for part in get_args(annotation) for each in literals(part)]
        )

    models = (*Value.__subclasses__(), *Record.__subclasses__())
    return {code for model in models for field in model.model_fields.values() for code in literals(field.annotation)}


@cache
def _nested_fields(record: type[BaseModel]) -> list[str]:
    return [name for name, field in record.model_fields.items() if _is_nested(field.annotation)]


def _is_nested(annotation: Any) -> bool:
    if get_origin(annotation) in (list, dict):
        return True
    return (
        issubclass(annotation, BaseModel)
        if isinstance(annotation, type)
        else any(map(_is_nested, get_args(annotation)))
    )


class Store(Database):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder)
        self.episodes = Table(self, "episodes", Episode, "seasoned episodes")
        self.cases = Table(self, "cases", Case, "seasoned cases")
        self.critiques = Table(self, "critiques", Critique)
        self.citations = Table(self, "citations", Citation)
        self.firings = Table(self, "firings", Firing)
        self.memories = Table(self, "memories", LiveMemory)
        self.candidates = Table(self, "candidates", Candidate, "seasoned review")
        self.releases = Table(self, "releases", Release, "seasoned log")
        self.trials = Table(self, "trials", StoredTrial)
        self.probes = Table(self, "probes", StoredProbe)
        self.decisions = Table(self, "decisions", DecisionRecord)

    def add_steps(self, episode: str, steps: Iterable[Step]) -> None:
        """A told step takes the place of its excerpt, whose time it keeps."""
        columns = [name for name in Step.model_fields if name != "time"]
        sql = (
            f"INSERT INTO steps (id, time, episode, {', '.join(columns)}) VALUES (?, ?, ?{', ?' * len(columns)}) "
            f"ON CONFLICT DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in ('episode', *columns))}"
        )
        with self.transaction():
            for step in steps:
                values = to_row({name: getattr(step, name) for name in columns}).values()
                self.execute(sql, step.row if isinstance(step, ToldStep) else None, step.time, episode, *values)

    def steps(self, episode: str) -> list[Step]:
        rows = self.query("SELECT * FROM steps WHERE episode = ? ORDER BY time, id", episode)
        return [from_row(Step, row) for row in rows]

    def set_fact(self, project: str, key: str, value: object) -> None:
        self.execute("REPLACE INTO facts VALUES (?, ?, ?)", project, key, to_row({key: {"value": value}})[key])


@dataclass
class Scope:
    store: Store
    project: Project

    @classmethod
    def open(cls, folder: str | os.PathLike[str], store: Store | None = None) -> Self:
        if not os.path.isdir(folder):
            raise SeasonedError(f"The project {str(folder)[:200]!r} is not a folder. Give the path of your checkout.")
        scope = cls(store or Store(), find_project(folder))
        watch_secrets(scope.project)
        with suppress(OSError):  # a full or read-only disk must not keep memory from being read
            scope.project.note_location()
        register_project(scope.store, scope.project.id, scope.project.root)
        return scope

    @cached_property
    def settings(self) -> Settings:
        return load_settings()
