"""What reflection concluded about episodes."""

from seasoned.memory.records.base import Record


class Critique(Record):
    """The critic's view of one episode, whose id it shares."""

    labels: list[str] = []  # canonical kinds of subtask
    symptoms: list[str] = []
    account: str = ""  # what happened, not how to fix it
