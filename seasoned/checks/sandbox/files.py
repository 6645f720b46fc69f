"""Reads, restores, captures, measures and removes a workspace's files, which commands may have left in any state.

It also runs as a program inside the sandbox, so it imports little.
"""

import contextlib
import json
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.git import Git
from seasoned.base.paths import Project, is_inside
from seasoned.base.tree import HUGE_BYTES, Survey

# Links, copies and overlays change a file's inode and ctime, but not what it holds.
LOOSE_STAT = ("core.checkStat=minimal", "core.trustCtime=false")
UNREAD_NS = 10**9  # the access time of a watched file. It is before any write, so `relatime` records the next read
_LONGEST_SUBPATH = 400  # with one more name and the path above it, this fits the 1,024 bytes that macOS allows


def remove(path: Path) -> None:
    """Remove a file, link or folder, whatever its depth and permissions. Links are never followed.

    What cannot be removed stays, and `seasoned doctor` names it.
    """
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    waiting, emptied = [str(path)], []
    while waiting:
        emptied.append(folder := waiting.pop())
        with contextlib.suppress(OSError):
            os.chmod(folder, 0o700)
        for entry in _listing(folder):
            with contextlib.suppress(OSError):
                if not entry.is_dir(follow_symlinks=False):
                    os.unlink(entry.path)
                elif len(os.fsencode(entry.path)) - len(os.fsencode(path)) < _LONGEST_SUBPATH:
                    waiting.append(entry.path)
                else:  # moved to the top, since the system refuses a path that is too long
                    os.chmod(entry.path, 0o700)
                    os.rename(entry.path, moved := os.path.join(path, os.urandom(8).hex()))
                    waiting.append(moved)
    for folder in reversed(emptied):
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def copy_folder(source: Path, target: Path, copy_file: Callable[..., object] = shutil.copy2) -> None:
    """Copy a folder of any depth, with links as links. `target` must not exist."""
    waiting = [(str(source), str(target))]
    target.parent.mkdir(parents=True, exist_ok=True)
    while waiting:
        original, copy = waiting.pop()
        os.mkdir(copy)
        with os.scandir(original) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append((entry.path, f"{copy}/{entry.name}"))
                else:
                    copy_file(entry.path, f"{copy}/{entry.name}", follow_symlinks=False)


def entries_under(top: Path) -> Iterator[os.stat_result]:
    """The status of everything in a folder, as deep as a path can reach."""
    waiting = [(str(top), False)]
    while waiting:
        folder, is_watched = waiting.pop()
        entries = _listing(folder)
        if is_watched:  # this look is not a command's
            with contextlib.suppress(OSError):
                mark_unread(Path(folder))
        for entry in entries:
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            if stat.S_ISDIR(status.st_mode):
                waiting.append((entry.path, status.st_atime_ns == UNREAD_NS))
            yield status


def mark_unread(path: Path) -> None:
    os.utime(path, ns=(UNREAD_NS, path.lstat().st_mtime_ns), follow_symlinks=False)


def size_on_disk(status: os.stat_result) -> int:
    """The space that a file takes. A sparse file takes less than its size, and an empty one still takes an inode."""
    blocks: int | None = getattr(status, "st_blocks", None)
    return max(status.st_size if blocks is None else blocks * 512, 512)


def disk_bytes(folders: Iterable[Path]) -> int:
    """The space that the files in these folders take together. A file with several links counts once."""
    files = (status for folder in folders for status in entries_under(folder) if not stat.S_ISDIR(status.st_mode))
    return sum({status.st_ino: max(status.st_size, size_on_disk(status)) for status in files}.values())


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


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
                copy_folder(original, target, shutil.copy)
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
