"""What reflection concluded about episodes, and what it has tried."""

from typing import Literal

from seasoned.store.records.base import Record


class Critique(Record):
    """The critic's view of one episode, whose id it shares."""

    labels: list[str] = []  # canonical kinds of subtask
    symptoms: list[str] = []
    account: str = ""  # what happened, not how to fix it
    stumbles: list[str] = []  # the commands and tools that failed, such as "make test"


class Query(Record):
    """One version of a diagnosis: read-only SQL whose rows are (symptom, trigger, episode)."""

    name: str
    version: int
    sql: str
    origin: Literal["built-in", "model"]


class Attempt(Record):
    """One go at a subject, such as a label or one version of a skill. It keeps the proposer from repeating itself."""

    subject: str
    evidence: list[str] = []  # episodes, including those left for the gate
    candidate: str | None = None  # none: the model's answer was of no use


class Finding(Record):
    """Where a lesson came up in the project's history. It shares the id of the lesson's candidate."""

    kind: str
    key: str
    text: str  # as it was found; a person may have reworded the candidate
    rank: int | None = None  # in the latest scan; None if that no longer found it
    conversations: list[str] = []
    times: list[float] = []
    quote: str = ""
