"""The one store, seen as typed tables."""

from collections.abc import Iterable
from pathlib import Path

from seasoned.store.database import Database
from seasoned.store.records.cases import Case
from seasoned.store.records.episodes import Episode, Step
from seasoned.store.records.insights import Critique, Finding
from seasoned.store.records.memories import Candidate, LiveMemory, Release
from seasoned.store.records.trials import DecisionRecord, StoredTrial
from seasoned.store.table import Table, from_row, to_row


class Store(Database):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder)
        self.episodes = Table(self, "episodes", Episode, "seasoned episodes")
        self.cases = Table(self, "cases", Case, "seasoned cases")
        self.critiques = Table(self, "critiques", Critique)
        self.findings = Table(self, "findings", Finding)
        self.memories = Table(self, "memories", LiveMemory)
        self.candidates = Table(self, "candidates", Candidate, "seasoned review")
        self.releases = Table(self, "releases", Release, "seasoned log")
        self.trials = Table(self, "trials", StoredTrial)
        self.decisions = Table(self, "decisions", DecisionRecord)

    def add_steps(self, episode: str, steps: Iterable[Step]) -> None:
        with self.transaction():
            self.utils.table("steps").insert_all(to_row(dict(step)) | {"episode": episode} for step in steps)

    def steps(self, episode: str) -> list[Step]:
        rows = self.query("SELECT * FROM steps WHERE episode = ? ORDER BY time, id", episode)
        return [from_row(Step, row) for row in rows]

    def set_fact(self, project: str, key: str, value: object) -> None:
        self.execute("REPLACE INTO facts VALUES (?, ?, ?)", project, key, to_row({key: {"value": value}})[key])
