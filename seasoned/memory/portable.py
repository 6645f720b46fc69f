"""The form in which memory is shared: a standard `SKILL.md` for any kind, and an evidence file beside it.

Anyone can write an evidence file, so it is only ever a claim.
"""

import datetime
import hashlib
import json
import os
import re
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import is_inside, locations
from seasoned.memory.recall.trigger import TriggerFields, after_call, occasion, triggers_in
from seasoned.memory.recall.written_triggers import as_written, from_written
from seasoned.memory.release_log import releases_of
from seasoned.memory.skill_file import (
    MAX_DESCRIPTION,
    SkillFileError,
    SkillText,
    front_matter_value,
    parse_skill,
    read_text,
    render_skill,
)
from seasoned.memory.store.projects import project_root
from seasoned.memory.store.record_base import first_fault
from seasoned.memory.store.records import WORDING, Memory, MemoryKind
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trigger import checked_triggers

FORGOTTEN_EXPORTS_FACT = "forgotten_exports"
EVIDENCE_FILE = "seasoned-evidence.json"
MAX_CHARS = 20_000
MODEL_NAME = r"^[A-Za-z0-9._:@-]{0,60}( [A-Za-z0-9._:@-]{1,60})?$"  # too little room for an instruction
REMEDY = "Ask its author to export the memory again, or remove the file."

Count = Annotated[int, Field(ge=0, le=1_000_000)]

KIND_KEY, TRIGGER_KEY, DUE_KEY = "seasoned-kind", "seasoned-trigger", "seasoned-due"
MAX_OCCASION = 300


class Part(BaseModel):
    """Unknown keys are ignored, so that a later version may add some."""

    model_config = ConfigDict(defer_build=True)


class ClaimedPasses(Part):
    passed: Count
    runs: Count


class ClaimedTrials(Part):
    with_it: ClaimedPasses
    without_it: ClaimedPasses
    cases_fixed: Count
    cases_broken: Count


class ClaimedCommands(Part):
    """What a tip's text was put together from."""

    failing: str
    working: str
    prepare: str = ""
    cwd: str = ""


class Claim(Part):
    format: Literal[1] = 1
    sha256: str
    decision: Literal["release"] = "release"
    evidence: Literal["replayed", "judged", "probed", "executed", "observed", "approved"]
    trials: ClaimedTrials | None = None
    commands: ClaimedCommands | None = None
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
    """Hash a text, ignoring line endings and the last newline, which git or an editor may change."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n") + "\n"
    return hashlib.sha256(lines.encode(errors="replace")).hexdigest()


def read_claim(folder: Path, skill_text: str) -> Claim | None:
    """The claim in a skill's evidence file. None if the file is missing, malformed or about another text."""
    try:
        claim = load_claim(folder)
    except SkillFileError:
        return None
    return claim if claim.sha256 == text_hash(skill_text) else None


def load_claim(folder: Path) -> Claim:
    """Read a skill's evidence file, or raise SkillFileError with the cause."""
    file = folder / EVIDENCE_FILE
    if not is_inside(str(file), str(folder)):
        raise SkillFileError(file, "It is a link that leads out of its folder. Replace it with a file.")
    if len(written := read_text(file)) > MAX_CHARS:
        raise SkillFileError(file, f"It is over the limit of {MAX_CHARS:,} characters. {REMEDY}")
    try:
        return Claim.model_validate_json(written)
    except ValidationError as error:
        raise SkillFileError(file, f"{first_fault(error)}. {REMEDY}") from None


def portable_text(scope: Scope, memory: Memory) -> str:
    """A memory's `SKILL.md` for export. A tip's description says when it applies, since other hosts ignore triggers."""
    metadata: dict[str, str] = {KIND_KEY: memory.kind}
    description = without_local_paths(scope, memory.description)
    triggers = [_without_local_paths_in(scope, each.model_dump()) for each in memory.triggers]
    written = as_written(triggers, brief=True)
    if call := after_call(triggers_in(triggers)):
        description = f"{_occasion(call)} {description}"
        metadata[TRIGGER_KEY] = _as_metadata(written["trigger"])
    if written["due"]:
        metadata[DUE_KEY] = _as_metadata(written["due"])
    body = without_local_paths(scope, memory.body if memory.body.strip() else memory.description)
    words = {"description": _fitted(description or body), "body": re.sub(r"\r\n?", "\n", body)}
    return render_skill(memory.model_copy(update=words), metadata)


def memory_in(skill: SkillText) -> Memory | None:
    """The memory that an export holds. None for any other skill."""
    metadata = skill.front_matter.get("metadata")
    if not isinstance(metadata, dict) or metadata.get(KIND_KEY) not in get_args(MemoryKind):
        return None
    try:
        call, due = json.loads(str(metadata.get(TRIGGER_KEY, "null"))), json.loads(str(metadata.get(DUE_KEY, "[]")))
        triggers = checked_triggers(from_written(call, due))
    except (ValueError, RecursionError):
        return None
    lead = _occasion(trigger) if (trigger := after_call(triggers)) else ""
    description = skill.description.removeprefix(lead).strip()
    return Memory(name=skill.name, kind=metadata[KIND_KEY], description=description, body=skill.body, triggers=triggers)


def own_exports(scope: Scope, name: str) -> set[str]:
    """Hashes of what an export of this name would have held at any point of the release line, as a file and as read.

    Those of forgotten memories are among them, since their releases are gone.
    """
    hashes = set(scope.store.fact(scope.project.id, FORGOTTEN_EXPORTS_FACT, []))
    for release in releases_of(scope.store, scope.project.id, name):
        for memory in (change.after for change in release.changes if change.after and change.after.name == name):
            try:
                text = portable_text(scope, memory)
            except SeasonedError:  # so it never was exported
                continue
            hashes.add(text_hash(text))
            if read := memory_in(parse_skill(text, name)):
                hashes.add(_wording_hash(read))
    return hashes


def was_ours(scope: Scope, memory: Memory) -> bool:
    """Whether this project ever released the memory that an export holds, even if it was retired since."""
    return _wording_hash(memory) in own_exports(scope, memory.name)


def _wording_hash(memory: Memory) -> str:
    return text_hash(memory.model_dump_json(include={"kind", "reference", *WORDING}))


def without_local_paths(scope: Scope, text: str) -> str:
    first_checkout = project_root(scope.store, scope.project.id)
    roots = [
        first_checkout,
        scope.project.root,
        *(each.root for each in locations().all() if each.id == scope.project.id),
    ]
    places = {str(Path.home()): "~"} | dict.fromkeys(filter(None, roots), ".")
    for place in sorted(places.keys() - {os.sep}, key=len, reverse=True):
        text = re.sub(rf"(?<![\w./~-]){re.escape(place)}(?![\w-]|\.\w)", places[place], text)
    return text


def _without_local_paths_in(scope: Scope, fields: dict[str, object]) -> dict[str, object]:
    def cleaned(value: object) -> object:
        if isinstance(value, list):
            return list(map(cleaned, value))
        return without_local_paths(scope, value) if isinstance(value, str) else value

    return {key: cleaned(value) for key, value in fields.items()}


def _as_metadata(value: object) -> str:
    """JSON with more escapes, since front matter keeps no run of spaces or dashes."""
    return re.sub(r"-(?=--)| (?= )", lambda hit: f"\\u{ord(hit[0]):04x}", json.dumps(value))


def _occasion(trigger: TriggerFields) -> str:
    return _fitted(f"Use when {occasion(trigger)}"[:MAX_OCCASION] + ".")


def _fitted(description: str) -> str:
    return front_matter_value(description)[:MAX_DESCRIPTION]
