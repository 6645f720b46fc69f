"""Reads, restores, captures, measures and removes a workspace's files, which commands may have left in any state.

It also runs as a program inside the sandbox, so it imports little.
"""

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.git import Git
from seasoned.base.paths import Project, is_inside
from seasoned.base.tree import HUGE_BYTES, Survey

# Links, copies and overlays change a file's inode and ctime, but not what it holds.
LOOSE_STAT = ("core.checkStat=minimal", "core.trustCtime=false")


def remove(path: Path) -> None:
    """Remove a file, link or folder, whatever permissions a command left on it. Links are never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        with contextlib.suppress(OSError):
            path.chmod(0o700)
            for child in path.iterdir():
                remove(child)
            path.rmdir()


def disk_bytes(folders: Iterable[Path]) -> int:
    """The space that folders take together. A file with several links counts once."""
    sizes = {}
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                with contextlib.suppress(OSError):
                    status = os.lstat(os.path.join(parent, name))
                    sizes[status.st_ino] = max(status.st_size, getattr(status, "st_blocks", 0) * 512)
    return sum(sizes.values())


def read(root: str, path: str) -> str | None:
    """A file's first bytes, as Latin-1. None for anything but a plain file inside the workspace."""
    file = os.path.join(root, path)
    if not is_inside(file, root) or not os.path.isfile(file) or not os.access(file, os.R_OK):
        return None
    with open(file, "rb") as opened:
        return opened.read(HUGE_BYTES).decode("latin-1")


def restore(root: str, checkout: str, *paths: str) -> None:
    for path in paths:
        original, target = Path(checkout, path), Path(root)
        held = os.path.lexists(original) and is_inside(str(original.parent), checkout)
        for part in Path(path).parts[:-1]:
            target /= part
            if target.is_symlink() or not target.is_dir():
                if not held and not target.is_symlink():
                    break
                remove(target)
                target.mkdir()
            target.chmod(target.stat().st_mode | 0o700)
        else:
            remove(target := Path(root, path))
            if held and original.is_dir() and not original.is_symlink():
                shutil.copytree(original, target, symlinks=True, copy_function=shutil.copy)
            elif held:
                shutil.copy(original, target, follow_symlinks=False)  # with a new time, so that builds notice


def capture(root: str, checkout: str, store: str, index: str, ignore_file: str) -> str:
    shutil.copy2(Path(checkout, ".git", "index"), index)
    git = Git(store, root, index=index, config=(*LOOSE_STAT, f"core.excludesFile={ignore_file}"))
    return Survey(Project(root), git, git).write_tree()


def perform(action: str, *arguments: str) -> str | None:
    try:
        if action == "restore":
            restore(*arguments)
            return None
        return read(*arguments) if action == "read" else capture(*arguments)
    except OSError as error:
        raise SeasonedError(
            f"Cannot {action} the workspace's files: {error}. Check the Seasoned home's disk."
        ) from None


if __name__ == "__main__":
    try:
        json.dump(perform(*json.load(sys.stdin)), sys.stdout)
    except SeasonedError as failure:
        sys.exit(str(failure))
