"""An arm: the memory on one side of a comparison, frozen, and served from a scratch Seasoned home.

Every run gets a home of its own, so nothing that one writes reaches another. An arm's fingerprint covers only the
skills and tips that a case can see, so that the case's trials outlive the release of any other.
"""

import hashlib
import json
import math
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import DATABASE, EVERYWHERE, FROZEN, OWN_RUN_VARIABLE, Project
from seasoned.base.text import digest
from seasoned.gate.replay.tips_met import comes_only_with_a_call, could_meet
from seasoned.memory import library
from seasoned.memory.index import copy_index, refresh
from seasoned.memory.library import bundled_files
from seasoned.memory.recall.delivery import needs_the_index
from seasoned.memory.recall.lesson_text import SHORT, lesson_text
from seasoned.memory.recall.search import OWN_SOURCE, search_skills
from seasoned.memory.recall.written_triggers import as_written
from seasoned.memory.releases import live_memories
from seasoned.memory.skill_file import SKILL_FILE, USERS_ALONE_KEY, read_skill, skill_file_in
from seasoned.memory.store.record_base import Evidence, Value
from seasoned.memory.store.records import Candidate, Case, LiveMemory, Memory, Release, StoredTrial
from seasoned.memory.store.skills import IndexedSkill, remove_named
from seasoned.memory.store.store import Scope, Store, to_row
from seasoned.memory.store.trials import last_changes, skills_loaded_before_last_release, trials_before

LISTED = 10  # as many as `list_skills` gives for the task

MAX_SKILL_BYTES = 16 * 2**20  # what the Skills extension allows a skill

BIN = "bin"
LABEL: Evidence = "replayed"  # a candidate's, as after a win, so that no agent can tell it from a memory in use
BY_A_MODEL = ("reflection", "history")
PROGRAMS = {
    "seasoned": ["-m", "seasoned"],
    "seasoned-hook": ["-c", "from seasoned.hook.main import main; main()"],
}


class VisibleMemory:
    """What each case can see. Answers are cached, so an arm's fingerprints stay the same while in use."""

    def __init__(self, scope: Scope, memories: list[LiveMemory]) -> None:
        self._scope = scope
        self._known: dict[str, dict[str, str]] = {}
        self._met: dict[str, set[str]] = {}
        self._tips = list(filter(comes_only_with_a_call, memories))
        self.changed_at = last_changes(scope.store, scope.project.id)
        refresh(scope)

    def is_outdated(self) -> bool:
        """Whether there has been a release since these answers were frozen."""
        return self.changed_at != last_changes(self._scope.store, self._scope.project.id)

    def tips_never_met(self, case: Case) -> set[str]:
        """The tips that no trial of the case from before their release would have been given.

        Later trials ran with the tip, so they hold whether or not they met it.
        """
        if case.id not in self._met:
            released = {tip.name: self.changed_at.get(tip.name, math.inf) for tip in self._tips}
            earlier = trials_before(self._scope.store, case.id, max(released.values(), default=0))
            self._met[case.id] = {
                tip.name
                for tip in self._tips
                if any(trial.created <= released[tip.name] and could_meet(trial, tip) for trial in earlier)
            }
        return {tip.name for tip in self._tips} - self._met[case.id]

    def skills(self, case: Case) -> dict[str, str]:
        """The skills' names, each with a digest of its text if it is a person's own file."""
        if case.id not in self._known:
            store, project = self._scope.store, self._scope.project
            hits = search_skills(store.connection, project.id, project.root, case.task, LISTED)
            names = {hit.name for hit in hits} | self._loaded_before(case)
            skills = [skill for name in names if (skill := library.find_skill(self._scope, name))]
            self._known[case.id] = {skill.name: _digest(skill) for skill in skills}
        return self._known[case.id]

    def files_in_project(self, name: str) -> list[str]:
        skill, root = library.find_skill(self._scope, name), self._scope.project.root
        file = skill_file_in(skill.folder) if skill and skill.folder and skill.folder.is_relative_to(root) else None
        return [os.path.relpath(file, root)] if file else []

    def _loaded_before(self, case: Case) -> set[str]:
        """The skills that agents loaded on this case, which may share no word with its task.

        Trials since the latest release are left out. Else a decision's own trials would change the fingerprint under
        which it resumes.
        """
        return skills_loaded_before_last_release(self._scope.store, self._scope.project.id, case.id)


def _digest(skill: IndexedSkill) -> str:
    with suppress(OSError):  # removed just now, and then no arm can load it
        if skill.folder and (file := skill_file_in(skill.folder)):
            with open(file, "rb") as text:
                return hashlib.file_digest(text, "sha256").hexdigest()
    return ""


class ArmContents(Value):
    """An arm as plain data. People's own skills are in every arm, unless they are hidden."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    memories: list[LiveMemory] = []
    hidden: list[str] = []
    skill_folders: dict[str, dict[str, bytes]] = {}
    files: dict[str, str | None] = {}  # laid over the workspace; None removes one


@dataclass(frozen=True)
class Arm:
    contents: ArmContents
    visible: VisibleMemory | None = None
    tested: frozenset[str] = frozenset()  # names by which it differs from live memory

    @classmethod
    def current(cls, scope: Scope) -> Self:
        memories = live_memories(scope.store, scope.project.id)
        return cls(ArmContents(memories=memories), VisibleMemory(scope, memories))

    @classmethod
    def empty(cls) -> Self:
        return cls(ArmContents())

    def emptied(self) -> Self:
        """Without learned memory. It shares no trial with this arm if a run here might meet a tip."""
        tips = {memory.name for memory in self.contents.memories if comes_only_with_a_call(memory)}
        return self.empty()._changed(tips)

    def with_candidate(self, candidate: Candidate) -> Self:
        names, incoming = set(candidate.replaces), []
        if memory := as_the_gate_releases(candidate).memory:
            pinned = any(each.pinned and each.name == memory.name for each in self.contents.memories)
            incoming = [LiveMemory(**dict(memory), project=candidate.project, evidence=LABEL, pinned=pinned)]
        return self._swapped(names, incoming)

    def rolled_back(self, release: Release) -> Self:
        names = {change.subject.name for change in release.changes}
        return self._swapped(names, [change.before for change in release.changes if change.before])

    def without(self, name: str) -> Self:
        """Without the memory or the person's skill of this name, whose file also leaves the workspace."""
        contents = self.contents
        return self._changed(
            {name},
            memories=[memory for memory in contents.memories if memory.name != name],
            hidden=sorted({*contents.hidden, name}),
            skill_folders={other: files for other, files in contents.skill_folders.items() if other != name},
            files=contents.files | dict.fromkeys(self.visible.files_in_project(name) if self.visible else ()),
        )

    def with_skill_folder(self, path: str | os.PathLike[str]) -> Self:
        """With a skill as it is on disk now, given by its folder or its file, in place of any other of its name."""
        name = read_skill(path).name
        arm = self.without(name)
        return arm._changed({name}, skill_folders=arm.contents.skill_folders | {name: _read_folder(Path(path))})

    def with_files(self, files: dict[str, str | None]) -> Self:
        for path in files:
            if os.path.isabs(path) or ".." in Path(path).parts:
                raise SeasonedError(f"{path[:200]!r} is outside the project. Give a path from the project's root.")
        return self._changed(set(), files=self.contents.files | files)

    def fingerprint(self, case: Case) -> str:
        """A hash that is equal for arms that show this case the same memory. The memory under test always counts."""
        contents = self.contents
        visible_skills = self.visible.skills(case) if self.visible else {}
        unmet = self.visible.tips_never_met(case) - self.tested if self.visible else set()
        has_an_index = any(map(_opens_the_index, contents.memories))
        learned = {
            memory.name: _as_hashed(memory)
            for memory in contents.memories
            if memory.name not in unmet
            if memory.kind != "skill"
            or memory.triggers
            or memory.name in visible_skills
            or memory.name in self.tested
            or memory.evidence == "approved"
            or has_an_index
        }
        theirs = {name: text for name, text in visible_skills.items() if text and name not in contents.hidden}
        gone_unseen = sorted(self.tested - learned.keys() - visible_skills.keys())
        laid_over = contents.model_dump(mode="json", include={"skill_folders", "files"})
        seen = json.dumps([theirs | learned, gone_unseen, laid_over], sort_keys=True)
        return digest(seen)

    def still_valid(self, trials: list[StoredTrial]) -> list[StoredTrial]:
        """Of the trials with this arm's fingerprint, oldest first: those after the last that met a memory now gone.

        Leaving out only the ones that met it would keep a biased sample.
        """
        changed_at = self.visible.changed_at if self.visible else {}
        gone = changed_at.keys() - {memory.name for memory in self.contents.memories}
        outdated = [
            number
            for number, trial in enumerate(trials)
            if any(trial.created <= changed_at[name] for name in gone.intersection(trial.shown + trial.loaded))
        ]
        return trials[max(outdated, default=-1) + 1 :]

    def _swapped(self, leaving: set[str], incoming: list[LiveMemory]) -> Self:
        names = leaving | {memory.name for memory in incoming}
        kept = [memory for memory in self.contents.memories if memory.name not in names]
        return self._changed(names, memories=kept + incoming)

    def _changed(self, names: set[str], **fields: Any) -> Self:
        return replace(self, contents=self.contents.model_copy(update=fields), tested=self.tested | names)


def as_the_gate_releases(candidate: Candidate) -> Candidate:
    """Only a person arms a trigger, so a model's lesson goes in without its own."""
    if candidate.memory and candidate.origin in BY_A_MODEL:
        return candidate.model_copy(update={"memory": candidate.memory.without_stops()})
    return candidate


def _opens_the_index(memory: LiveMemory) -> bool:
    """Whether the briefing names the skills on account of this one, whatever the task."""
    is_whole = memory.evidence == "approved" and len(lesson_text(memory.description, memory.body)) <= SHORT
    return memory.kind == "skill" and not is_whole and needs_the_index(memory.evidence, memory.pinned)


def _read_folder(path: Path) -> dict[str, bytes]:
    """Read a skill with its bundled files. A draft under another file name is read alone."""
    main = Path(skill_file_in(path) or path) if path.is_dir() else path
    # Whoever tests a skill wants the agent to have it, even one that is otherwise theirs alone.
    users_alone = rb"(?im)^[ \t\"']*%b[ \t\"']*:.*\n" % USERS_ALONE_KEY.encode()
    files = {SKILL_FILE: re.sub(users_alone, b"", main.read_bytes(), count=1)}
    size = len(files[SKILL_FILE])
    for name in bundled_files(main.parent) if main.name.lower() == SKILL_FILE.lower() else ():
        if (file := main.parent / name).is_file():
            if (size := size + file.stat().st_size) > MAX_SKILL_BYTES:
                raise SeasonedError(f"{main.parent} holds more than the limit of 16 MiB. Give the folder of one skill.")
            files[name] = file.read_bytes()
    return files


def make_template(scope: Scope, folder: Path) -> Path:
    """The database that all arms start from: people's own skills, which are slow to index and quick to copy."""
    refresh(scope)
    store = _scratch_store(folder)
    copy_index(scope, store)
    store.close()
    return store.path


def make_home(home: Path, template: Path, arm: ArmContents, project: Project) -> None:
    (home / OWN_SOURCE).mkdir(parents=True)
    (home / FROZEN).touch()
    shutil.copyfile(template, home / DATABASE)
    for name, files in arm.skill_folders.items():
        for path, data in files.items():
            _write_program(home / OWN_SOURCE / name / path, data)
    store = _scratch_store(home)
    with store.transaction():
        remove_named(store, arm.hidden)
        store.utils.table("memories").insert_all(to_row(dict(memory)) for memory in _as_served(arm))
    refresh(Scope(store, project))
    store.close()
    for name, arguments in PROGRAMS.items():
        _write_program(home / BIN / name, _wrapper(home, arguments).encode(errors="surrogateescape"))


def served(home: Path, how: Literal["shown", "loaded"]) -> list[str]:
    """The names that the arm's server noted as it gave them out."""
    log = home / how
    return log.read_text(encoding="utf-8", errors="replace").splitlines() if log.is_file() else []


def _as_hashed(memory: LiveMemory) -> list[object]:
    """Stored trials are found by a hash of this form, so it may change only where the agent would see a change."""
    fields = _wording(memory).model_dump()
    written = as_written(fields.pop("triggers"))
    fields |= {key: value for key, value in written.items() if value or key == "trigger"}
    standing = [memory.evidence, memory.stops_the_agent] if memory.evidence != LABEL or memory.stopping else []
    return [fields, memory.pinned, *standing]


def _wording(memory: Memory) -> Memory:
    return memory.as_written().model_copy(update={"sources": []})


def _as_served(arm: ArmContents) -> list[LiveMemory]:
    """The arm's memories as rows that serve every project, because a workspace has another project id.

    They keep what decides their delivery. A date, source or release could tell the agent which is the candidate.
    """
    return [
        LiveMemory(
            **dict(_wording(memory)),
            project=EVERYWHERE,
            evidence=memory.evidence,
            pinned=memory.pinned,
            quiet=memory.quiet,
            created=age,
        )
        for age, memory in enumerate(sorted(arm.memories, key=lambda each: each.created))
    ]


def _scratch_store(folder: Path) -> Store:
    store = Store(folder)
    store.treat_as_scratch()
    return store


def _wrapper(home: Path, arguments: list[str]) -> str:
    """A script that starts Seasoned in this home. An MCP client may pass on only HOME and PATH."""
    command = shlex.join([sys.executable, "-P", *arguments])
    return f'#!/bin/sh\nunset {OWN_RUN_VARIABLE}\nSEASONED_HOME={shlex.quote(str(home))} exec {command} "$@"\n'


def _write_program(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(0o755)
