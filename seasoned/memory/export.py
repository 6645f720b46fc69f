"""Exports learned memories into a checkout. An existing folder is changed only if it is an unedited export."""

import datetime
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Literal, NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.files import write_whole
from seasoned.base.paths import EVERYWHERE, is_inside
from seasoned.base.random_values import looks_random, random_values
from seasoned.base.redact import has_secret
from seasoned.memory.portable import (
    EVIDENCE_FILE,
    MODEL_NAME,
    Claim,
    ClaimedCommands,
    ClaimedPasses,
    ClaimedTrials,
    own_exports,
    portable_text,
    read_claim,
    text_hash,
    without_local_paths,
)
from seasoned.memory.recall.search import FOLDERS
from seasoned.memory.release_log import releases_of
from seasoned.memory.releases import live_memory
from seasoned.memory.skill_file import REFERENCE_FILE, SKILL_FILE, SkillFileError, read_text
from seasoned.memory.store.records import DecisionRecord, LiveMemory, Memory
from seasoned.memory.store.store import Scope

STRENGTH = ("approved", "observed", "probed", "judged", "executed", "replayed")
NOT_OURS = "It is someone's own, or was edited. Move it away to export this memory."

ExportAction = Literal["written", "unchanged", "skipped", "stale", "removed"]


class ExportResult(NamedTuple):
    name: str
    path: str  # from the project's root
    action: ExportAction
    reason: str = ""


def export_skills(scope: Scope, memories: list[LiveMemory], named: list[str], for_claude: bool) -> list[ExportResult]:
    """Write each to the common folder of skills, and to Claude Code's if that is wanted or has a copy already."""
    present = set(export_folders(root := Path(scope.project.root)))
    return [
        export(scope, memory, skills_folder, memory.name in named)
        for memory in memories
        for skills_folder in FOLDERS
        if skills_folder == FOLDERS[0] or for_claude or root / skills_folder / memory.name in present
    ]


def export(scope: Scope, memory: LiveMemory, skills_folder: str, is_named: bool = False) -> ExportResult:
    """Write one memory's folder. `is_named` says that a person asked for this very memory."""
    path = Path(skills_folder, memory.name)
    try:
        return ExportResult(
            memory.name, path.as_posix(), _write(scope, memory, Path(scope.project.root, path), is_named)
        )
    except (SeasonedError, OSError) as error:
        return ExportResult(memory.name, path.as_posix(), "skipped", str(error))


def stale_exports(scope: Scope, prune: bool) -> Iterator[ExportResult]:
    """Unedited exports of memories that were retired or rolled back. Other hosts would go on reading them."""
    root = Path(scope.project.root)
    for folder in export_folders(root):
        if live_memory(scope.store, scope.project.id, folder.name) or not _is_ours(scope, folder):
            continue
        if prune:
            for name in (SKILL_FILE, EVIDENCE_FILE):
                (folder / name).unlink()
            if not any(folder.iterdir()):
                folder.rmdir()
        why = "It is no longer a memory here." + ("" if prune else " `seasoned export --prune` removes it.")
        yield ExportResult(folder.name, folder.relative_to(root).as_posix(), "removed" if prune else "stale", why)


def export_folders(root: Path) -> Iterator[Path]:
    for skills_folder in dict.fromkeys((root / name).resolve() for name in FOLDERS):
        if skills_folder.is_relative_to(root):
            yield from sorted(file.parent for file in skills_folder.glob(f"*/{EVIDENCE_FILE}"))


def holds_a_secret(memory: LiveMemory) -> str:
    return f"It seems to hold a secret. Take that out with `seasoned edit {memory.name}`."


def random_value_warning(memory: Memory) -> str | None:
    """Why a person must decide before the memory is released or exported, if it holds a random-looking value."""
    trigger = [text for each in memory.triggers for text in each.texts()]
    value = next(
        random_values(
            "\n".join([memory.description, memory.body, memory.reference, *trigger, *memory.name.split("-")])
        ),
        None,
    )
    return value and f"It holds a random-looking value ({value[:4]}…), which may be a secret."


def reason_to_ask(memory: LiveMemory) -> str | None:
    """Why the memory is written into a repository only if a person names it."""
    if memory.project == EVERYWHERE:
        return "It is yours for all projects, and may say things that this one's team should not read."
    return random_value_warning(memory)


def _write(scope: Scope, memory: LiveMemory, folder: Path, is_named: bool) -> ExportAction:
    text = portable_text(scope, memory)
    if has_secret(text) or has_secret(memory.reference):
        raise SeasonedError(holds_a_secret(memory))
    if not is_inside(str(folder), scope.project.root):
        raise SeasonedError("A link leads it out of the project. Put a folder in the link's place.")
    claim, present = _claim(scope, memory, text), _text_in(folder)
    is_same = present is not None and text_hash(present) == claim.sha256
    # Two people who have both proven one text must not take turns to rewrite its evidence.
    if is_same and (old := read_claim(folder, text)) and STRENGTH.index(old.evidence) >= STRENGTH.index(claim.evidence):
        return "unchanged"
    if not is_same and folder.exists() and any(folder.iterdir()) and not _is_ours(scope, folder):
        raise SeasonedError(NOT_OURS)
    commands = "\n".join(claim.commands.model_dump().values()) if claim.commands else ""
    if has_secret(commands) or (looks_random(commands) and not is_named):
        claim.commands = None
    if not is_named and not is_same and (doubt := reason_to_ask(memory)):
        raise SeasonedError(f"{doubt} To export it all the same, run `seasoned export {memory.name}`.")
    folder.mkdir(parents=True, exist_ok=True)
    if not is_same:
        write_whole(str(folder / SKILL_FILE), text)
    if memory.reference:
        write_whole(str(folder / REFERENCE_FILE), without_local_paths(scope, memory.reference))
    write_whole(str(folder / EVIDENCE_FILE), claim.model_dump_json(indent=2, exclude_none=True) + "\n")
    return "written"


def _is_ours(scope: Scope, folder: Path) -> bool:
    text = None if folder.is_symlink() or (folder / SKILL_FILE).is_symlink() else _text_in(folder)
    return text is not None and text_hash(text) in own_exports(scope, folder.name)


def _text_in(folder: Path) -> str | None:
    try:
        return read_text(folder / SKILL_FILE)
    except SkillFileError:
        return None


def _claim(scope: Scope, memory: LiveMemory, text: str) -> Claim:
    claim = Claim(
        sha256=text_hash(text),
        evidence="approved" if memory.evidence == "untested" else memory.evidence,
        model=_public_name(memory.model),
        date=datetime.datetime.fromtimestamp(memory.verified or memory.created, datetime.UTC).date(),
    )
    # Pinning, moving and undoing are releases too, so the one that proved this text may be an earlier one.
    for release in reversed(releases_of(scope.store, scope.project.id, memory.name)):
        candidate = scope.store.candidates.get(release.candidate or "")
        proven = candidate and candidate.memory
        if not candidate or not proven or release.evidence != memory.evidence or not proven.says_the_same(memory):
            continue
        if rerun := candidate.rerun:
            claim.commands = ClaimedCommands(
                **{key: without_local_paths(scope, getattr(rerun, key)) for key in ClaimedCommands.model_fields}
            )
        for decision in scope.store.decisions.having(candidate=candidate.id, outcome="release"):
            claim.trials = _trials(scope, decision) if decision.trials_with else None
        break
    return claim


def _trials(scope: Scope, decision: DecisionRecord) -> ClaimedTrials:
    def tally(ids: list[str]) -> ClaimedPasses:
        trials = map(scope.store.trials.get, ids)
        return ClaimedPasses(passed=sum(bool(trial and trial.passed) for trial in trials), runs=len(ids))

    return ClaimedTrials(
        with_it=tally(decision.trials_with),
        without_it=tally(decision.trials_without),
        cases_fixed=len(decision.fixed),
        cases_broken=len(decision.broken),
    )


def _public_name(identity: str) -> str:
    """The agent and the last part of its model's name. The parts before it may be a path, an account or a host."""
    agent, _, model = identity.partition(" ")
    private = agent == "command" or "://" in model
    name = agent if private else f"{agent} {PureWindowsPath(model).name}".strip()  # it splits at either slash
    return name if re.fullmatch(MODEL_NAME, name) else ""
