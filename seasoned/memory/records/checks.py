"""Checks and what running them showed."""

from typing import Self

from pydantic import model_validator

from seasoned.memory.records.base import Value, Verdict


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


class CheckResult(Value):
    check: Check
    verdict: Verdict
    evidence: str  # the end of the output, or why the check could not run
    exit_code: int | None = None
    warnings: list[str] = []  # reasons why a pass may prove nothing
