"""The ledger, which has one row for each model request or replay, with its cost."""

import json
from typing import Any

from seasoned.memory.store.database import Database

Amounts = tuple[float, int, int]  # dollars, tokens and replays


def spent_on(database: Database, day: str, without_runs_for: str, settled: bool | None = None) -> Amounts:
    """One day's total over all projects. Replays made for the purpose `without_runs_for` add only their price."""
    usd, tokens, runs = database.execute(
        "SELECT total(usd), coalesce(sum(tokens), 0), coalesce(sum(runs) FILTER (WHERE purpose != ?), 0) "
        "FROM ledger WHERE day = ? AND settled = coalesce(?, settled)",
        *(without_runs_for, day, settled),
    ).fetchone()
    return usd, tokens, runs


def spent_for(database: Database, day: str, purposes: tuple[str, ...]) -> tuple[float, int]:
    """One day's dollars and tokens for some purposes, over all projects."""
    usd, tokens = database.execute(
        "SELECT total(usd), coalesce(sum(tokens), 0) FROM ledger "
        "WHERE day = ? AND purpose IN (SELECT value FROM json_each(?))",
        *(day, json.dumps(purposes)),
    ).fetchone()
    return usd, tokens


def spent_after(database: Database, project: str, day: str, today: str) -> dict[str, Any]:
    """One project's `usd`, `tokens` and `runs` on the days after `day`, without what is only reserved today."""
    return database.query(
        "SELECT total(usd) AS usd, coalesce(sum(tokens), 0) AS tokens, coalesce(sum(runs), 0) AS runs "
        "FROM ledger WHERE day > ? AND project = ? AND (settled OR day < ?)",
        *(day, project, today),
    )[0]


def book(database: Database, day: str, project: str, purpose: str, amounts: Amounts) -> int | None:
    """Add an estimated cost, and return the id of its row."""
    sql = "INSERT INTO ledger (day, project, purpose, usd, tokens, runs) VALUES (?, ?, ?, ?, ?, ?)"
    return database.execute(sql, day, project, purpose, *amounts).lastrowid


def settle(database: Database, entry: int | None, amounts: Amounts) -> None:
    """Replace an estimate with the true cost."""
    database.execute("UPDATE ledger SET usd = ?, tokens = ?, runs = ?, settled = 1 WHERE id = ?", *amounts, entry)
