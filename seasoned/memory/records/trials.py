"""Replays, and the decisions made from them."""

from typing import Literal

from seasoned.memory.records.base import Record
from seasoned.memory.records.episodes import Step


class StoredTrial(Record):
    """One replay of a case. `arm` fingerprints the agent, the model and the memory that the case could see."""

    case_id: str
    arm: str
    passed: bool | None
    steps: int
    evidence: str = ""  # the check's output, or why the run is no evidence
    loaded: list[str] = []
    transcript: list[Step] = []
    tokens: int = 0
    usd: float = 0.0


class DecisionRecord(Record):
    candidate: str
    outcome: Literal["release", "reject", "wait", "quarantine", "ask"]
    reason: str
    diff: str = ""
    targets: list[str] = []
    guards: list[str] = []
    trials_without: list[str] = []
    trials_with: list[str] = []
    fixed: list[str] = []
    broken: list[str] = []
    intended_share: float | None = None
    tokens: int = 0
    usd: float = 0.0
