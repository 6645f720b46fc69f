"""Exports that came in through git. They are someone else's text, so none is run, paid for or released unasked."""

import hashlib
from copy import copy
from pathlib import Path
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.redact import redact
from seasoned.gate.ruling import Ruling
from seasoned.gate.submit import submit
from seasoned.gate.tips.same_work import advice
from seasoned.memory.export import export_folders
from seasoned.memory.portable import Claim, memory_in, read_claim, was_ours
from seasoned.memory.release_log import unreleased_candidates
from seasoned.memory.releases import live_memory
from seasoned.memory.skill_file import SKILL_FILE, SkillFileError, parse_skill, read_text, skill_name
from seasoned.memory.store.candidates import delete_candidate
from seasoned.memory.store.record_base import new_id
from seasoned.memory.store.records import Candidate, Memory, Rerun
from seasoned.memory.store.store import Scope

MAX_IN_REVIEW = 20  # a pull must not bury a person's own lessons
NO_CLAIM = "It was edited since its export, or its evidence file is unreadable, so it has no evidence."
UNPROVEN = "A teammate's text is not proven here, so it is not released unasked. `seasoned prove {name}` tries it."


class TeammateExport(NamedTuple):
    memory: Memory
    claim: Claim | None

    @property
    def standing(self) -> str:
        return self.claim.in_words() if self.claim else NO_CLAIM


def teammate_exports(scope: Scope) -> dict[str, TeammateExport]:
    """The checkout's exports that this project has never released."""
    found: dict[str, TeammateExport] = {}
    for folder in export_folders(Path(scope.project.root)):
        try:
            text = read_text(folder / SKILL_FILE)
        except SkillFileError:
            continue
        if folder.name == skill_name(folder.name) and (memory := memory_in(parse_skill(redact(text), folder.name))):
            found.setdefault(memory.name, TeammateExport(memory, read_claim(folder, text)))
    return {name: each for name, each in found.items() if not was_ours(scope, each.memory)}


def offer_teammate_exports(scope: Scope) -> None:
    """Offer for review, once, each export that cannot work as a file: a principle, a tip, a trigger or a change."""
    store, project = scope.store, scope.project.id
    for name, export in teammate_exports(scope).items():
        _withdraw_other_texts(scope, export.memory)
        if export.memory.kind == "skill" and not export.memory.triggers and not live_memory(store, project, name):
            continue
        candidate = _candidate(scope, export)
        waiting = store.candidates.count_having(project=project, origin="teammate", state=("review", "quarantined"))
        if store.candidates.get(candidate.id) or waiting >= MAX_IN_REVIEW:
            continue
        submit(scope, candidate, Ruling("ask", UNPROVEN.format(name=name)))


def put_to_the_gate(scope: Scope, export: TeammateExport) -> Candidate:
    """Make the export a candidate, because a person asked for it to be proven."""
    candidate = _candidate(scope, export)
    earlier = scope.store.candidates.get(candidate.id)
    if earlier and earlier.state == "rejected":
        raise SeasonedError(f"This text was rejected here. {earlier.reason}")
    if earlier and earlier.state == "released":  # in a reviewer's own words
        candidate.id = new_id()
    _withdraw_other_texts(scope, export.memory)
    return submit(scope, candidate)


def confined(scope: Scope) -> Scope:
    """The scope for someone else's commands: the sandbox cannot be waived in it."""
    strict = copy(scope)
    strict.settings = scope.settings.without_waiver()
    return strict


def _withdraw_other_texts(scope: Scope, memory: Memory) -> None:
    """Delete the candidates for earlier texts of this export. A rejection would count against similar texts."""
    store, current = scope.store, _id_of(scope, memory)
    with store.transaction():
        for each in unreleased_candidates(scope, memory.name):
            is_current = each.id == current or (each.memory and each.memory.says_the_same(memory))
            if each.origin == "teammate" and each.state != "rejected" and not is_current:
                delete_candidate(store, each.id)


def _id_of(scope: Scope, memory: Memory) -> str:
    """A candidate id that is the same for the same text, also if an earlier release made it."""
    earlier = scope.store.candidates.having(project=scope.project.id, origin="teammate")
    own = hashlib.sha256(f"{scope.project.id}{memory!r}".encode()).hexdigest()[:12]
    return next((each.id for each in earlier if each.memory and each.memory.says_the_same(memory)), own)


def _candidate(scope: Scope, export: TeammateExport) -> Candidate:
    memory = export.memory
    candidate = Candidate(project=scope.project.id, origin="teammate", memory=memory, rationale=export.standing)
    candidate.id = _id_of(scope, memory)
    if live_memory(scope.store, scope.project.id, memory.name):
        candidate.action, candidate.replaces = "edit", [memory.name]
    if memory.after_call and export.claim and export.claim.commands:
        rerun = Rerun(**export.claim.commands.model_dump(), root=scope.project.root)
        # Only commands that the text shows have been through the screen, and before a reviewer's eyes.
        candidate.rerun = rerun if advice(rerun) == memory.body else None
    return candidate
