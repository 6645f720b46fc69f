"""Queries on cases, and on the episodes and commits that they are made from. `status` imports it, so no pydantic."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from seasoned.memory.store.codes import NoCaseReason, loss_label
from seasoned.memory.store.database import Database

if TYPE_CHECKING:
    from seasoned.memory.store.records import Episode
    from seasoned.memory.store.store import Store


def funnel(database: Database, project: str) -> dict[str, Any]:
    """How many episodes became cases, and why the others did not."""

    def count(table: str, where: str) -> int:
        return int(database.value(f"SELECT count(*) FROM {table} WHERE project = ? AND {where}", project))

    by_loss = "SELECT loss, count(*) FROM episodes WHERE {} GROUP BY 1"
    recorded = Counter(dict(database.execute(by_loss.format("project = ?"), project)))
    has_case = "+project = ? AND id IN (SELECT episode FROM cases)"  # the plus has SQLite start from the few cases
    admitted = Counter(dict(database.execute(by_loss.format(has_case), project)))
    lost = {code: number for code, number in (recorded - admitted).most_common() if code}
    return {
        "episodes": recorded.total(),
        "with_check": count("episodes INDEXED BY checked_episodes", "checks != '[]'"),
        "admitted": admitted.total(),
        "pending": recorded[""] - admitted[""],
        "lost": {loss_label(code): number for code, number in lost.items()},
        "lost_codes": lost,
        "cases": count("cases", "state = 'active'"),
        "held_out": count("cases", "state = 'active' AND held_out"),
        "retired": count("cases", "state = 'retired'"),
    }


def previous_end_snapshot(database: Database, episode: "Episode") -> str | None:
    """The files as the last earlier episode in the same checkout left them."""
    snapshot: str | None = database.value(
        "SELECT end_snapshot FROM episodes WHERE project = ? AND root = ? AND created < ? AND end_snapshot NOT NULL "
        "ORDER BY created DESC LIMIT 1",
        *(episode.project, episode.root, episode.created),
    )
    return snapshot


def failures_before(store: "Store", later: "Episode", seconds: float, limit: int) -> list["Episode"]:
    """The episodes shortly before this one whose checks still failed at their end, newest first."""
    return store.episodes.find(
        "project = ? AND loss = ? AND id != ? AND created BETWEEN ? AND ?",
        *(later.project, NoCaseReason.FAILS, later.id, later.created - seconds, later.created),
        order="created DESC",
        limit=limit,
    )


def overlapping_episodes(store: "Store", episode: "Episode") -> list["Episode"]:
    """The episodes of other conversations that were under way in the same checkout at the same time."""
    return store.episodes.find(
        "project = ? AND root = ? AND id != ? AND (session != ? OR session = '') AND created <= ? AND updated >= ?",
        *(episode.project, episode.root, episode.id, episode.session, episode.updated, episode.created),
    )


def episodes_between(store: "Store", project: str, start: float, end: float) -> list["Episode"]:
    return store.episodes.find("project = ? AND updated >= ? AND created <= ?", project, start, end)


def passing_commands(database: Database, project: str, limit: int) -> list[tuple[str, str]]:
    """The latest shell lines that did not fail, each with the folder in which it ran."""
    return database.execute(
        "SELECT input, cwd FROM steps JOIN episodes ON episodes.id = episode "
        "WHERE project = ? AND kind = 'shell' AND NOT failed ORDER BY steps.id DESC LIMIT ?",
        *(project, limit),
    ).fetchall()


def tried_commits(database: Database, project: str, check: str) -> set[str]:
    """The commits that were tried with this check, or that became a case with any check."""
    rows = database.execute(
        """SELECT "commit" FROM tried_commits WHERE project = ?1 AND (command = ?2 OR loss = '')
        UNION SELECT "commit" FROM cases WHERE project = ?1""",
        *(project, check),
    )
    return {commit for (commit,) in rows}


def note_tried_commit(database: Database, project: str, commit: str, check: str, loss: NoCaseReason | None) -> None:
    database.execute("REPLACE INTO tried_commits VALUES (?, ?, ?, ?)", project, commit, check, loss or "")


def forget_fruitless_commits(database: Database, project: str) -> None:
    """Let the commits that gave no case be tried again."""
    database.execute("DELETE FROM tried_commits WHERE project = ? AND loss != ''", project)
