"""The evidence file beside an exported `SKILL.md`. Anyone can write one, so it is only ever a claim."""

import datetime
import hashlib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from seasoned.base.paths import is_inside
from seasoned.memory.skill_file import SkillFileError, read_text
from seasoned.store.records.base import first_fault

EVIDENCE_FILE = "seasoned-evidence.json"
MAX_CHARS = 20_000
MODEL_NAME = r"^[A-Za-z0-9._:@-]{0,60}( [A-Za-z0-9._:@-]{1,60})?$"  # too little room for an instruction
REMEDY = "Ask its author to export the memory again, or remove the file."

Count = Annotated[int, Field(ge=0, le=1_000_000)]


class Part(BaseModel):
    """Unknown keys are ignored, so that a later version may add some."""

    model_config = ConfigDict(defer_build=True)


class Tally(Part):
    passed: Count
    runs: Count


class Trials(Part):
    with_it: Tally
    without_it: Tally
    cases_fixed: Count
    cases_broken: Count


class Commands(Part):
    """What a tip's text was put together from."""

    failing: str
    working: str
    prepare: str = ""
    cwd: str = ""


class Claim(Part):
    format: Literal[1] = 1
    sha256: str
    decision: Literal["release"] = "release"
    evidence: Literal["replayed", "judged", "executed", "observed", "approved"]
    trials: Trials | None = None
    commands: Commands | None = None
    model: str = Field(default="", pattern=MODEL_NAME)
    date: datetime.date

    def in_words(self) -> str:
        details: list[str] = [self.evidence]
        if self.trials and self.evidence == "judged":  # such runs are compared, and neither pass nor fail
            details.append(f"{self.trials.with_it.runs} runs with it and {self.trials.without_it.runs} without")
        elif self.trials:
            new, old = self.trials.with_it, self.trials.without_it
            details.append(f"{new.passed}/{new.runs} runs passed with it and {old.passed}/{old.runs} without")
        details += filter(None, [self.model, self.date.isoformat()])
        return f"Someone else's claim, not proven here: {', '.join(details)}."


def text_hash(text: str) -> str:
    """Line endings and the last newline are the checkout's or an editor's doing, so they do not count."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n") + "\n"
    return hashlib.sha256(lines.encode(errors="replace")).hexdigest()


def read_claim(folder: Path, skill_text: str) -> Claim | None:
    """None if the file is missing, malformed or about another text."""
    try:
        claim = load_claim(folder)
    except SkillFileError:
        return None
    return claim if claim.sha256 == text_hash(skill_text) else None


def load_claim(folder: Path) -> Claim:
    """Raises SkillFileError with the cause."""
    file = folder / EVIDENCE_FILE
    if not is_inside(str(file), str(folder)):
        raise SkillFileError(file, "It is a link that leads out of its folder. Replace it with a file.")
    if len(written := read_text(file)) > MAX_CHARS:
        raise SkillFileError(file, f"It is over the limit of {MAX_CHARS:,} characters. {REMEDY}")
    try:
        return Claim.model_validate_json(written)
    except ValidationError as error:
        raise SkillFileError(file, f"{first_fault(error)}. {REMEDY}") from None
