"""Cases: tasks that can be replayed and graded."""

from typing import Literal

from seasoned.store.records.base import Record, Verdict
from seasoned.store.records.checks import Check


class Case(Record):
    root: str  # the checkout that lends its path and its ignored dependencies
    origin: Literal["episode", "git", "person", "imported"]
    task: str
    start: str  # a snapshot that already includes the overlay
    end: str | None = None  # a snapshot known to pass
    overlay: list[str] = []  # test files, put back as they are in `start` before a replay is graded
    checks: list[Check] = []
    rubric: list[str] = []  # what a judge looks for, where there is no check
    episode: str | None = None
    commit: str | None = None
    held_out: bool = False  # used for reporting only, never for learning
    state: Literal["active", "retired"] = "active"
    reason: str = ""  # why it was retired


class Review(Record):
    """The reviewer's judgement of one episode, whose id it shares."""

    verdict: Verdict
    reason: str
    cited: list[int] = []  # steps, numbered as in the episode's digest
    steps: int  # how many the episode had then
