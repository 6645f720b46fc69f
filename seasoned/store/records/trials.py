"""Replays, and the decisions made from them."""

from typing import Literal

from seasoned.store.records.base import Aim, Evidence, Record
from seasoned.store.records.episodes import Step

Outcome = Literal["release", "reject", "wait", "quarantine", "ask"]
JUDGING_FACT = "judging:"  # and then a trial's `paid_by`: what judging has cost it


class StoredTrial(Record):
    """One replay of a case. `arm` fingerprints the agent, the model and the memory that the case could see."""

    case_id: str
    arm: str
    passed: bool | None
    steps: int
    evidence: str = ""  # the check's output, or why the run is no evidence
    finished: bool = True  # a finished run of a rubric case has no `passed`: a judge compares it
    paid_by: str = ""  # the candidate, or the command, for which it was run
    shown: list[str] = []
    loaded: list[str] = []
    changed: list[str] = []  # files
    diff: str = ""
    final_message: str = ""
    transcript: list[Step] = []
    tokens: int = 0
    usd: float = 0.0


class DecisionRecord(Record):
    candidate: str
    subject: str  # the memory's name
    outcome: Outcome
    reason: str
    evidence: Evidence | None = None  # the label that a release carries
    aim: Aim | None = None
    diff: str = ""
    targets: list[str] = []
    guards: list[str] = []
    trials_without: list[str] = []
    trials_with: list[str] = []
    fixed: list[str] = []
    broken: list[str] = []
    intended_share: float | None = None  # of the fixes, those on cases that it aimed at
    runs: int = 0  # paid for by this candidate, as are `tokens` and `usd`; reused trials cost nothing
    tokens: int = 0
    usd: float = 0.0
