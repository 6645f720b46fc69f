"""Lays a workspace out, as overlays or as a copy."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from seasoned.base.git import Git
from seasoned.base.paths import Project
from seasoned.base.tree import ALWAYS_IGNORED, HUGE_BYTES
from seasoned.checks.sandbox.dependencies import Mirror
from seasoned.checks.sandbox.files import copy_folder, remove, restore
from seasoned.checks.sandbox.mounts import Mount, blanked, secret_files
from seasoned.checks.sandbox.repository import users_git_file

LENT = Path("/run/seasoned/lent")


@dataclass
class Layout:
    root: Path  # as commands see it
    files: Path  # where writes land: an overlay's upper folder, or the copy
    mounts: list[Mount] = field(default_factory=list)
    mirror: Mirror | None = None  # set if relocated
    beside: list[Mount] = field(default_factory=list)  # what its repositories need from outside the project
    renewals: dict[str, Callable[[], None]] = field(default_factory=dict)  # each drops the writes to one lent folder


def overlaid(project: Project, checkout: Path, lent: list[str], folder: Path) -> Layout:
    root = Path(project.root)
    layout = Layout(root, folder / "project")
    layout.mounts.append(overlay(root, checkout, layout.files))
    for number, path in enumerate(lent):
        source = (root / path).resolve()
        if source.is_dir():
            layout.mounts.append(overlay(root / path, source, folder / str(number)))
            layout.renewals[path] = partial(empty_overlay, folder / str(number))
            layout.mounts += [blanked(file) for file in secret_files([root / path])]
        else:
            _lend_file(layout, path, source, root / path)
    return layout


def copied(project: Project, checkout: Path, lent: list[str], folder: Path, *, relocate: bool, bare: bool) -> Layout:
    """A workspace that is a copy. `bare` says that no sandbox will stand between commands and the live checkout.

    The live checkout's own files are left for `Likeness` to copy.
    """
    live = Path(project.root)
    files = folder / live.name
    if checkout == live:
        files.mkdir(parents=True)
    else:
        copy_folder(checkout, files)
    root = files if relocate else live
    mirror = Mirror(live, root, copy=bare)
    layout = Layout(root, files, [Mount("writable", root, files)], mirror if relocate else None)
    for path in lent:
        source = (live / path).resolve()
        seen_at = source if relocate else LENT / path
        if source.is_dir():
            (files / path).parent.mkdir(parents=True, exist_ok=True)
            mirror.lend(source, files / path, seen_at)
            layout.renewals[path] = partial(_mirror_again, mirror, checkout, files, path, source, seen_at)
            layout.mounts.append(Mount("readable", seen_at, source))
            layout.mounts += [blanked(seen_at / file.name) for file in secret_files([source])]
        else:
            _lend_file(layout, path, source, None if bare else seen_at)
    return layout


def ignore_rules(project: Project, lent: list[str]) -> str:
    """What git should ignore in a workspace, besides what its .gitignore files say."""
    rules = [*ALWAYS_IGNORED, *("/" + re.sub(r"([][*?\\ ])", r"\\\1", path) for path in lent)]
    if project.git_dir and project.common_dir:
        personal = users_git_file(Git(project.git_dir, own=False), "core.excludesFile", "ignore")
        for file in (Path(project.root, personal), Path(project.common_dir, "info", "exclude")):
            rules += [os.fsdecode(file.read_bytes())] if os.path.isfile(file) else []
    return "\n".join(rules) + "\n"


def overlay(path: Path, lower: Path, changes: Path) -> Mount:
    empty_overlay(changes)
    return Mount("overlay", path, lower, changes)


def empty_overlay(changes: Path) -> None:
    for folder in (changes, changes.with_suffix(".work")):
        remove(folder)
        folder.mkdir(parents=True)


def _mirror_again(mirror: Mirror, checkout: Path, files: Path, path: str, source: Path, seen_at: Path) -> None:
    restore(str(files), str(checkout), path)  # which removes it, and follows no link that a command left on the way
    if (files / path).parent.is_dir():
        mirror.lend(source, files / path, seen_at)


def _lend_file(layout: Layout, path: str, source: Path, seen_at: Path | None) -> None:
    """A small file is copied, so that a build may write it anew. A huge one is shown read-only at `seen_at`."""
    if not source.is_file():
        return
    target = layout.files / path
    target.parent.mkdir(parents=True, exist_ok=True)
    if seen_at is None or source.stat().st_size <= HUGE_BYTES:
        shutil.copy2(source, target)
        return
    layout.mounts.append(Mount("readable", seen_at, source))
    if seen_at != layout.root / path:
        target.symlink_to(seen_at)
