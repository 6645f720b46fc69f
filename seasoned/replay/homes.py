"""An arm as a scratch Seasoned home. Every run gets a copy of its own, so nothing that one writes reaches another."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Literal

from seasoned.base.paths import DATABASE, FROZEN, OWN_RUN_VARIABLE
from seasoned.base.project import EVERYWHERE, Project
from seasoned.memory import library
from seasoned.recall.shelves import OWN_SHELF
from seasoned.replay.arms import Contents
from seasoned.store.records.base import Evidence
from seasoned.store.records.memories import LiveMemory
from seasoned.store.scope import Scope
from seasoned.store.store import Store
from seasoned.store.table import to_row

BIN = "bin"
LABEL: Evidence = "replayed"  # of every learned memory, so that no agent can pick out the candidate
PROGRAMS = {
    "seasoned": ["-m", "seasoned"],
    "seasoned-hook": ["-c", "from seasoned.hook.main import main; main()"],
}


def make_template(scope: Scope, folder: Path) -> Path:
    """The database that all arms start from: people's own skills, which are slow to index and quick to copy."""
    library.refresh(scope)
    store = _scratch_store(folder)
    library.copy_index(scope, store)
    store.close()
    return store.path


def make_home(home: Path, template: Path, arm: Contents, project: Project) -> None:
    (home / OWN_SHELF).mkdir(parents=True)
    (home / FROZEN).touch()
    shutil.copyfile(template, home / DATABASE)
    for name, files in arm.skill_folders.items():
        for path, data in files.items():
            _write_program(home / OWN_SHELF / name / path, data)
    store = _scratch_store(home)
    with store.transaction():
        store.connection.executemany("DELETE FROM skills WHERE name = ?", [(name,) for name in arm.hidden])
        store.utils.table("memories").insert_all(to_row(dict(memory)) for memory in _as_released(arm))
    library.refresh(Scope(store, project))
    store.close()
    for name, arguments in PROGRAMS.items():
        _write_program(home / BIN / name, _wrapper(home, arguments).encode(errors="surrogateescape"))


def served(home: Path, how: Literal["shown", "loaded"]) -> list[str]:
    """The names that the arm's server noted as it gave them out."""
    log = home / how
    return log.read_text(encoding="utf-8", errors="replace").splitlines() if log.is_file() else []


def _as_released(arm: Contents) -> list[LiveMemory]:
    """They serve every project, since the workspace's own git folder gives it another id than the real one."""
    return [
        LiveMemory(**dict(memory), project=EVERYWHERE, evidence=LABEL, pinned=memory.name in arm.pinned, created=age)
        for age, memory in enumerate(arm.memories)
    ]


def _scratch_store(folder: Path) -> Store:
    store = Store(folder)
    store.connection.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF")
    return store


def _wrapper(home: Path, arguments: list[str]) -> str:
    """It sets the home itself, since an MCP client may pass on nothing but HOME and PATH."""
    command = shlex.join([sys.executable, "-P", *arguments])
    return f'#!/bin/sh\nunset {OWN_RUN_VARIABLE}\nSEASONED_HOME={shlex.quote(str(home))} exec {command} "$@"\n'


def _write_program(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(0o755)
