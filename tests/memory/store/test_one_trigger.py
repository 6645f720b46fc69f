"""Triggers that the previous release stored, as `trigger` and `due`."""

import json
import sqlite3

from seasoned.base.paths import DATABASE, find_project
from seasoned.memory.store import database
from seasoned.memory.store.store import Store
from seasoned.memory.store.trigger import Trigger
from tests.support.agent import Claude

MEMORY = {
    "name": "env",
    "kind": "tip",
    "description": "",
    "body": "Set “APP_ENV”.",
    "sources": [],
    "trigger": {"tool": "shell", "command": "make", "on_failure": False, "error": "", "directory": ""},
    "due": [{"before": "command", "command": "npx"}, {"before": "finish", "command": "make lint"}],
}
TRIGGERS = [
    Trigger(at="after", command="make", when="always"),
    Trigger(at="command", command="npx"),
    Trigger(at="finish", require="make lint"),
]


def insert(connection, table, **row):
    values = [json.dumps(value) if isinstance(value, list | dict) else value for value in row.values()]
    columns = ", ".join(f'"{column}"' for column in row)
    connection.execute(f"INSERT INTO {table} ({columns}) VALUES ({', '.join('?' * len(row))})", values)


def test_they_speak_before_the_migration_and_are_whole_after_it(home, repo, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", database.MIGRATIONS[:18])
        database.Database().close()
    record = {"id": "a", "project": find_project(repo).id, "created": 1.0}
    live = MEMORY | record | {"evidence": "approved", "release": "a", "model": "", "old_evidence": 0, "pinned": 0}
    empty = {key: [] for key in ("replaces", "episodes", "symptoms", "labels")}
    empty |= dict.fromkeys(("rationale", "file", "reason", "tried"), "")
    with sqlite3.connect(home / DATABASE) as old:
        insert(old, "memories", **live)
        insert(old, "releases", **record, summary="", evidence="approved", changes=[{"before": None, "after": live}])
        insert(old, "candidates", **record, **empty, action="add", memory=MEMORY, origin="tip", aim="fix", state="new")
    old.close()
    assert "APP_ENV" in Claude(repo).before("npx tsc")
    assert "APP_ENV" in Claude(repo).shell("make")
    store = Store()
    memories = [store.memories.get("a"), store.candidates.get("a").memory, store.releases.get("a").changes[0].after]
    assert [each.triggers for each in memories] == [TRIGGERS] * 3
