"""The result of one examination."""

import sqlite3
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.redact import redact

FAULTS = (SeasonedError, OSError, sqlite3.Error)


class Finding(NamedTuple):
    check: str
    state: Literal["ok", "warning", "problem", "skipped"]
    detail: str  # for a warning or a problem, the cause and the remedy


def examine(check: str, action: Callable[[], str], remedy: str = "") -> Finding:
    """`action` says what is well, or raises. `remedy` is for causes that name none themselves."""
    try:
        return Finding(check, "ok", action())
    except FAULTS as error:
        return _problem(check, error, remedy)


def guarded(check: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    """A fault in one group of checks must not cost the others."""
    try:
        yield from findings
    except FAULTS as error:
        yield _problem(check, error, "")


def _problem(check: str, error: Exception, remedy: str) -> Finding:
    if not remedy and not isinstance(error, SeasonedError):
        remedy = "Check the disk, and that the Seasoned home is a folder that you may write to."
    return Finding(check, "problem", redact(f"{str(error).rstrip('.')}. {remedy}".strip()))
