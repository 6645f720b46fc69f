"""Checks and what running them showed."""

from typing import Literal, Self

from pydantic import model_validator

from seasoned.store.records.base import Value, Verdict

# Why a result is unknown.
Doubt = Literal["no-sandbox", "sandbox", "timeout", "stopped", "refused", "no-tests", "masked", "weakened"]


class Check(Value):
    """A command that must exit 0, or a file that must exist and contain a text. Paths are relative to the project."""

    run: str = ""
    cwd: str = ""
    file: str = ""
    contains: str = ""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.run.strip()) == bool(self.file) or (self.contains and not self.file):
            raise ValueError('a check is either {"run": COMMAND} or {"file": PATH, "contains": TEXT}')
        return self

    def __str__(self) -> str:
        if self.run:
            return f"`{self.run}`" + (f" in {self.cwd}" if self.cwd else "")
        return f"{self.file} contains {self.contains!r}" if self.contains else f"{self.file} exists"


class CheckResult(Value):
    check: Check
    verdict: Verdict
    evidence: str  # the end of the output, or why the check could not run
    exit_code: int | None = None
    warnings: list[str] = []  # reasons why a pass may prove nothing
    doubt: Doubt | None = None
    vacuous: bool = False  # it passed, as it would whatever the work was
    seconds: float = 0.0
    live: bool = False  # it ran in the checkout itself, being trusted
    snapshot: str | None = None  # the tree that was checked
