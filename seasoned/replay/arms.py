"""An arm: the memory on one side of a comparison, frozen."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict

from seasoned.base.errors import SeasonedError
from seasoned.memory.library_files import bundled_files
from seasoned.memory.releases import live_memories
from seasoned.memory.skill_file import SKILL_FILE, read_skill, skill_file_in
from seasoned.replay.sight import Sight
from seasoned.store.records.base import Value
from seasoned.store.records.cases import Case
from seasoned.store.records.memories import Candidate, Memory
from seasoned.store.scope import Scope

MAX_SKILL_BYTES = 16 * 2**20  # what the Skills extension allows a skill


class Contents(Value):
    """An arm as plain data. People's own skills are in every arm, unless they are hidden."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    memories: list[Memory] = []
    pinned: list[str] = []
    hidden: list[str] = []
    skill_folders: dict[str, dict[str, bytes]] = {}
    files: dict[str, str | None] = {}  # laid over the workspace; None removes one


@dataclass(frozen=True)
class Arm:
    contents: Contents
    sight: Sight | None = None
    tested: frozenset[str] = frozenset()  # names by which it differs from live memory

    @classmethod
    def current(cls, scope: Scope) -> Self:
        live = live_memories(scope.store, scope.project.id)
        pinned = [memory.name for memory in live if memory.pinned]
        return cls(Contents(memories=[_wording(memory) for memory in live], pinned=pinned), Sight(scope))

    @classmethod
    def empty(cls) -> Self:
        return cls(Contents())

    def with_candidate(self, candidate: Candidate) -> Self:
        incoming = [_wording(candidate.memory)] if candidate.memory else []
        names = {*candidate.replaces, *(memory.name for memory in incoming)}
        kept = [memory for memory in self.contents.memories if memory.name not in names]
        return self._changed(names, memories=kept + incoming)

    def without(self, name: str) -> Self:
        """Without the memory or the person's skill of this name, whose file also leaves the workspace."""
        contents = self.contents
        return self._changed(
            {name},
            memories=[memory for memory in contents.memories if memory.name != name],
            hidden=sorted({*contents.hidden, name}),
            skill_folders={other: files for other, files in contents.skill_folders.items() if other != name},
            files=contents.files | dict.fromkeys(self.sight.files_in_project(name) if self.sight else ()),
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
        """Equal for arms that show this case the same memory. What is being tested always counts."""
        contents = self.contents
        in_sight = self.sight.skills(case) if self.sight else {}
        learned = {
            memory.name: (memory.model_dump(), memory.name in contents.pinned)
            for memory in contents.memories
            if memory.kind != "skill" or memory.name in in_sight or memory.name in self.tested
        }
        theirs = {name: digest for name, digest in in_sight.items() if digest and name not in contents.hidden}
        gone_unseen = sorted(self.tested - learned.keys() - in_sight.keys())
        laid_over = contents.model_dump(mode="json", include={"skill_folders", "files"})
        seen = json.dumps([theirs | learned, gone_unseen, laid_over], sort_keys=True)
        return hashlib.sha256(seen.encode()).hexdigest()[:16]

    def _changed(self, names: set[str], **fields: Any) -> Self:
        return replace(self, contents=self.contents.model_copy(update=fields), tested=self.tested | names)


def _wording(memory: Memory) -> Memory:
    """Only what it says: no label, date or source may tell a candidate from what is released."""
    return Memory(**{field: getattr(memory, field) for field in Memory.model_fields if field != "sources"})


def _read_folder(path: Path) -> dict[str, bytes]:
    """A skill under another file name is a draft among other files, so those stay out."""
    main = Path(skill_file_in(path) or path) if path.is_dir() else path
    files = {SKILL_FILE: main.read_bytes()}
    size = len(files[SKILL_FILE])
    for name in bundled_files(main.parent) if main.name.lower() == SKILL_FILE.lower() else ():
        if (file := main.parent / name).is_file():
            if (size := size + file.stat().st_size) > MAX_SKILL_BYTES:
                raise SeasonedError(f"{main.parent} holds more than the limit of 16 MiB. Give the folder of one skill.")
            files[name] = file.read_bytes()
    return files
