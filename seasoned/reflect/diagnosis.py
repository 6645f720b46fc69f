"""Says what goes wrong most, and on what, by stored SQL queries over a project's episodes."""

import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from seasoned.base.errors import SeasonedError
from seasoned.memory.store.insights import copy_for_diagnosis, episode_times
from seasoned.memory.store.records import Query
from seasoned.memory.store.store import Scope, Table

BUILT_IN = Path(__file__).parent / "queries"
SECONDS_A_QUERY = 2
MOST_ROWS = 200_000
LONGEST_VALUE = 10_000
READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


class QueryError(SeasonedError):
    pass


class DiagnosedSymptom(BaseModel):
    symptom: str
    episodes: list[str]  # newest first
    share: float  # of all episodes
    triggers: dict[str, int]  # the most frequent, each with its count of episodes
    queries: list[str]  # as NAME@VERSION

    def __str__(self) -> str:
        where = ", ".join(f"{trigger} ({times})" for trigger, times in self.triggers.items())
        return f"{self.symptom}, in {self.share:.0%} of all episodes" + (f"; mostly with {where}" if where else "")


class Diagnosis(BaseModel):
    episodes: int
    findings: list[DiagnosedSymptom]  # most frequent first
    problems: list[str]


def diagnose(scope: Scope) -> Diagnosis:
    triggers: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    found_by: dict[str, set[str]] = defaultdict(set)
    problems = []
    with closing(open_copy(scope)) as copy:
        created = episode_times(copy)
        for query in queries(scope):
            try:
                rows = run_query(copy, query.sql)
            except QueryError as error:
                problems.append(f"{query.name}: {error}")
                continue
            for symptom, trigger, episode in rows:
                if symptom and episode in created:
                    triggers[symptom][trigger].add(episode)
                    found_by[symptom].add(f"{query.name}@{query.version}")
    findings = []
    for symptom, by_trigger in triggers.items():
        episodes = sorted(set().union(*by_trigger.values()), key=created.__getitem__, reverse=True)
        counts = dict(Counter({each: len(ids) for each, ids in by_trigger.items() if each}).most_common(3))
        share, names = len(episodes) / len(created), sorted(found_by[symptom])
        findings.append(
            DiagnosedSymptom(symptom=symptom, episodes=episodes, share=share, triggers=counts, queries=names)
        )
    findings.sort(key=lambda each: (-each.share, each.symptom))
    return Diagnosis(episodes=len(created), findings=findings, problems=problems)


def queries(scope: Scope) -> list[Query]:
    """The newest version of each query. A built-in one that an upgrade has changed is stored as a new version."""
    for file in sorted(BUILT_IN.glob("*.sql")):
        store_query(scope, file.stem, file.read_text(encoding="utf-8").strip(), "built-in")
    return list({each.name: each for each in _table(scope).having(project=scope.project.id)}.values())


def store_query(scope: Scope, name: str, sql: str, origin: Literal["built-in", "model"]) -> None:
    table, project = _table(scope), scope.project.id
    with scope.store.transaction():
        versions = table.having(project=project, name=name)
        if not versions or versions[-1].sql != sql:
            table.save(Query(project=project, name=name, version=len(versions) + 1, sql=sql, origin=origin))


def open_copy(scope: Scope) -> sqlite3.Connection:
    copy = copy_for_diagnosis(scope.store, scope.project.id)
    copy.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE)
    copy.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY)
    return copy


def run_query(copy: sqlite3.Connection, sql: str) -> list[list[str]]:
    deadline = time.monotonic() + SECONDS_A_QUERY
    copy.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    try:
        cursor = copy.execute(sql)
        if len(cursor.description or ()) != 3:
            raise QueryError("A query must select three columns: symptom, trigger and episode.")
        return [[str(value or "")[:80] for value in row] for row in cursor.fetchmany(MOST_ROWS)]
    except (sqlite3.Error, ValueError) as error:
        cause = f"it took over {SECONDS_A_QUERY} seconds" if time.monotonic() > deadline else error
        raise QueryError(f"The query failed ({cause}). It must be one quick SELECT.") from None


def _table(scope: Scope) -> Table[Query]:
    return Table(scope.store, "queries", Query)
