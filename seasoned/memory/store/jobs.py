"""The worker's queue. A job is a row until it is done, so a killed worker loses nothing."""

import time
from typing import Literal, NamedTuple

from seasoned.base.redact import redact
from seasoned.memory.store.store import Store

# "verify" and then "reflect" follow each closed episode; "mine" looks for tips in one that gained steps.
JobKind = Literal["verify", "reflect", "mine"]
FIRST_RETRY_SECONDS = 60
LONGEST_RETRY_SECONDS = 6 * 3600


class Job(NamedTuple):
    project: str
    kind: JobKind
    subject: str  # an episode
    attempts: int
    row: int  # queueing it again gives it a new one


def enqueue(store: Store, project: str, kind: JobKind, subject: str) -> None:
    store.execute("REPLACE INTO jobs (project, kind, subject) VALUES (?, ?, ?)", project, kind, subject)


def due(store: Store, project: str, kind: JobKind, now: float | None = None) -> list[Job]:
    rows = store.execute(
        "SELECT project, kind, subject, attempts, rowid FROM jobs WHERE project = ? AND kind = ? AND not_before <= ? "
        "ORDER BY rowid",
        *(project, kind, now or time.time()),
    )
    return [Job(*row) for row in rows]


def finish(store: Store, job: Job) -> None:
    """Remove a job, unless it was queued again while it ran: its episode has then changed."""
    store.execute("DELETE FROM jobs WHERE project = ? AND kind = ? AND subject = ? AND rowid = ?", *job[:3], job.row)


def postpone(store: Store, job: Job, cause: str, at_least: float = 0.0) -> None:
    wait = max(min(FIRST_RETRY_SECONDS * 2 ** min(job.attempts, 16), LONGEST_RETRY_SECONDS), at_least)
    store.execute(
        "UPDATE jobs SET attempts = attempts + 1, not_before = ?, cause = ? "
        "WHERE project = ? AND kind = ? AND subject = ?",
        *(time.time() + wait, redact(cause), *job[:3]),
    )
