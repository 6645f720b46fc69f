"""The base classes and the small types that all records share."""

import secrets
import time
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

Verdict = Literal["passed", "failed", "unknown"]
Basis = Literal["checked", "reviewed", "claimed"]
Evidence = Literal["replayed", "judged", "probed", "executed", "observed", "approved", "untested"]
Aim = Literal["fix", "shorten"]


def new_id() -> str:
    return secrets.token_hex(6)


def first_fault(error: ValidationError) -> str:
    """The first invalid key and what is wrong with it. The value is left out, because it may be a secret."""
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"]))[:80], first["msg"]]))


class Value(BaseModel):
    """Part of a record. Validators are built on first use, which keeps start-up short."""

    model_config = ConfigDict(defer_build=True, extra="forbid")


class Record(Value):
    """A row of one table, with a column for each field. Lists and nested values are stored as JSON."""

    id: str = Field(default_factory=new_id)
    project: str
    created: float = Field(default_factory=time.time)
