"""Queries on replays and on the decisions that rest on them. `status` imports it, so no pydantic."""

from typing import TYPE_CHECKING, NamedTuple

from seasoned.base.paths import EVERYWHERE
from seasoned.memory.store.database import Database

if TYPE_CHECKING:
    from seasoned.memory.store.records import StoredTrial
    from seasoned.memory.store.store import Store


class ReplayedDecision(NamedTuple):
    outcome: str
    broke_a_case: bool
    created: float


class MeanTrial(NamedTuple):
    steps: float
    tokens: float
    usd: float


def finished_trials(store: "Store", case: str, arm: str, since: float) -> list["StoredTrial"]:
    return store.trials.find("case_id = ? AND arm = ? AND finished AND created >= ?", case, arm, since, order="created")


def total_cost(database: Database, project: str, paid_by: str) -> tuple[int, int, float]:
    """The runs, tokens and dollars of all trials that one candidate or command paid for."""
    sql = "SELECT count(*), coalesce(sum(tokens), 0), total(usd) FROM trials WHERE project = ? AND paid_by = ?"
    runs, tokens, usd = database.execute(sql, project, paid_by).fetchone()
    return runs, tokens, usd


def skills_loaded_before_last_release(database: Database, project: str, case: str) -> set[str]:
    rows = database.execute(
        """SELECT DISTINCT value FROM trials, json_each(trials.loaded)
        WHERE case_id = ? AND created <= (SELECT max(created) FROM releases WHERE project IN (?, ?))""",
        *(case, project, EVERYWHERE),
    )
    return {name for (name,) in rows}


def last_changes(database: Database, project: str) -> dict[str, float]:
    """When a release last added, reworded or removed each memory, by its name."""
    rows = database.execute(
        """SELECT coalesce(json_extract(value, '$.after.name'), json_extract(value, '$.before.name')), max(created)
        FROM releases, json_each(changes) WHERE project IN (?, ?) GROUP BY 1""",
        *(project, EVERYWHERE),
    )
    return dict(rows.fetchall())


def trials_before(store: "Store", case: str, moment: float) -> list["StoredTrial"]:
    return store.trials.find("case_id = ? AND finished AND created <= ?", case, moment)


def judgement(database: Database, first: str, second: str) -> int | None:
    """1 if a judge preferred the second trial, -1 if the first, 0 for a tie. None if the two were not compared."""
    sql = "SELECT preference FROM judgements WHERE first = ? AND second = ?"
    preference: int | None = database.value(sql, first, second)
    return preference


def save_judgement(database: Database, first: str, second: str, preference: int) -> None:
    database.execute("REPLACE INTO judgements VALUES (?, ?, ?)", first, second, preference)


def decisions_on_reflections(database: Database, project: str, limit: int) -> list[ReplayedDecision]:
    """The latest releases and rejections that replays decided, on candidates that a model wrote. Newest first."""
    rows = database.execute(
        "SELECT outcome, broken != '[]', created FROM decisions WHERE project = ? AND trials_with != '[]' "
        "AND outcome IN ('release', 'reject') AND NOT EXISTS "
        "(SELECT 1 FROM candidates WHERE id = decisions.candidate AND origin != 'reflection') "
        "ORDER BY created DESC LIMIT ?",
        *(project, limit),
    )
    return [ReplayedDecision(*row) for row in rows]


def count_episodes_since(database: Database, project: str, since: float) -> int:
    return int(database.value("SELECT count(*) FROM episodes WHERE project = ? AND created > ?", project, since))


def mean_runs_of_a_decision(database: Database, project: str) -> float | None:
    """Over the last ten decisions that paid for replays."""
    last = "SELECT runs FROM decisions WHERE project = ? AND runs AND outcome != 'wait' ORDER BY created DESC LIMIT 10"
    mean: float | None = database.value(f"SELECT avg(runs) FROM ({last})", project)
    return mean


def mean_trial(database: Database, project: str, case: str | None = None) -> MeanTrial | None:
    """The mean of the last fifty finished replays of the project, or of one of its cases. None before the first."""
    last = "SELECT steps, tokens, usd FROM trials WHERE project = ?1 AND finished AND case_id = coalesce(?2, case_id)"
    sql = f"SELECT avg(steps), avg(tokens), avg(usd) FROM ({last} ORDER BY rowid DESC LIMIT 50)"
    mean = database.execute(sql, project, case).fetchone()
    return None if mean[0] is None else MeanTrial(*mean)


def expected_cost(database: Database, project: str, runs: int) -> tuple[float | None, float | None]:
    """The tokens and dollars of this many replays, going by the last fifty. None before the first replay."""
    mean = mean_trial(database, project)
    return (mean.tokens * runs, mean.usd * runs) if mean else (None, None)
