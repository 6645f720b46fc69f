"""The two arms that try a file from a person's checkout."""

import os
import tempfile
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.git import GitError
from seasoned.memory.skill_file import SKILL_FILE, read_skill, read_text
from seasoned.replay.arms import Arm
from seasoned.store.scope import Scope
from seasoned.workspace.snapshots import Snapshots

INSTRUCTION_FILES = ("claude.md", "agents.md", "gemini.md")


def arms_for(scope: Scope, path: Path, base: str | None) -> tuple[Arm, Arm]:
    """(without the change, with it). `base` is the revision that holds the text as it was."""
    today = Arm.current(scope)
    if path.name.lower() in INSTRUCTION_FILES:
        name = _in_project(scope, path)
        old = _files_at(scope, base or "HEAD", name).get(".")
        before = old.decode("utf-8-sig", errors="replace") if old is not None else None
        if (after := read_text(path)).splitlines() == (before or "").splitlines():
            raise SeasonedError(f"{name} is the same as in {base or 'HEAD'}. Edit it, or name an older --base.")
        return today.with_files({name: before}), today.with_files({name: after})
    skill, changed = read_skill(path), today.with_skill_folder(path)
    if path.is_file() and path.name.lower() != SKILL_FILE.lower() and "description" not in skill.front_matter:
        raise SeasonedError(
            f"{path} is neither a skill nor an instruction file. Give a skill's folder or {SKILL_FILE}, a draft with "
            "a `description` in its front matter, or a CLAUDE.md, AGENTS.md or GEMINI.md."
        )
    files = _files_at(scope, base, _in_project(scope, path if path.is_dir() else path.parent)) if base else {}
    if SKILL_FILE.lower() not in map(str.lower, files):
        return today.without(skill.name), changed
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files.items():
            (file := Path(scratch, skill.name, name)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        return today.with_skill_folder(Path(scratch, skill.name)), changed


def _in_project(scope: Scope, path: Path) -> str:
    absolute = Path(os.path.abspath(path))
    absolute = absolute.parent.resolve() / absolute.name  # CLAUDE.md is often a link to AGENTS.md
    if not absolute.is_relative_to(scope.project.root):
        raise SeasonedError(f"{path} is outside {scope.project.root}. Run this in its checkout, or give --project.")
    return absolute.relative_to(scope.project.root).as_posix()


def _files_at(scope: Scope, revision: str, path: str) -> dict[str, bytes]:
    """The files at or under a path in a revision, by their paths from there."""
    snapshots = Snapshots(scope.project)
    try:
        tree = snapshots.of_commit(revision)
    except GitError as error:
        raise SeasonedError(
            f"Cannot read the revision {revision[:80]!r}. Fetch it (`git fetch`; a shallow clone may lack it), or "
            f"name another with --base. {error}"
        ) from None
    names = [name for name in snapshots.files(tree) if Path(name).is_relative_to(path)]
    return {Path(name).relative_to(path).as_posix(): snapshots.read(tree, name) or b"" for name in names}
