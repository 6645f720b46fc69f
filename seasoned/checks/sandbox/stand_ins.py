"""Puts blank files in the place of those that a workspace withholds, and tells when a command has read one.

A stand-in has the real file's name, size, mode and date, so a command that only looks for it gets the true answer.
Reading it moves its access time, whatever program did so and whether or not it said a word.
"""

import contextlib
import os
import stat
import sys
import tempfile
from collections import deque
from pathlib import Path

from seasoned.checks.sandbox.files import UNREAD_NS, mark_unread

MOST_IN_A_FOLDER = 1000
_BLANK_BYTES = 4096  # the rest of a larger stand-in takes no room


class StandIns:
    def __init__(self) -> None:
        self.hollow: dict[Path, str] = {}  # folders that lack some of their files, each with why
        self.settings: list[str] = []  # the keys of the git settings that are withheld
        self._watched: dict[Path, str] = {}
        self._heads: list[Path] = []

    def withhold(self, source: Path, target: Path, why: str, most: int = MOST_IN_A_FOLDER) -> None:
        """Stand in for a file, or for the first files of a folder. `why` names it, and gives the reason."""
        waiting = deque([(source, target)])
        while waiting:
            original, twin = waiting.popleft()
            with contextlib.suppress(FileNotFoundError, PermissionError):
                status = original.lstat()
                if not stat.S_ISDIR(status.st_mode):
                    self.blank(twin, why, status)
                    continue
                twin.mkdir(exist_ok=True)
                if len(names := os.listdir(original)) > most:
                    self.hollow[twin] = why
                    self.watch(twin, why)
                else:
                    most -= len(names)
                    waiting += [(original / name, twin / name) for name in names]

    def blank(self, target: Path, why: str, like: os.stat_result | None = None) -> None:
        size = like.st_size if like else 1
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(b"\n" * min(size, _BLANK_BYTES))
        os.truncate(target, size)
        if like:
            target.chmod(stat.S_IMODE(like.st_mode))
            os.utime(target, ns=(UNREAD_NS, like.st_mtime_ns))
        self.watch(target, why)

    def watch(self, target: Path, why: str) -> None:
        self._watched[target] = why

    def watch_repository(self, head: Path) -> None:
        """Every git command begins by reading HEAD."""
        self._heads.append(head)

    def reset(self) -> None:
        """Call this before each command."""
        for path in [*self._watched, *self._heads]:
            with contextlib.suppress(OSError):
                mark_unread(path)

    def first_read(self) -> str | None:
        """What a command has read, moved or removed since `reset`, and why that is withheld."""
        return next((why for path, why in self._watched.items() if _was_read(path)), None)

    def was_git_read(self) -> bool:
        return any(map(_was_read, self._heads))

    def distrust_unless_reads_show(self, folder: Path) -> None:
        """A disk that is mounted with `noatime` tells nothing, so there every stand-in counts as read."""
        self.blank(control := folder / "control", "")
        del self._watched[control]
        mark_unread(control)
        control.read_bytes()
        if not _was_read(control):
            self._heads.append(folder / "missing")
            if why := next(iter(self._watched.values()), None):
                self._watched = {folder / "missing": f"{why} This disk does not record which files are read."}


def make_opaque(folder: Path) -> None:
    """Have a folder in an overlay's upper layer hide the one below it."""
    if sys.platform == "linux":
        os.setxattr(folder, "user.overlay.opaque", b"y")


def can_lie_over(checkout: Path, upper: Path) -> bool:
    """An overlay cannot write in another user's folders, and not every disk keeps the mark that hides a folder."""
    if checkout.stat().st_uid != upper.stat().st_uid:
        return False
    try:
        with tempfile.TemporaryDirectory(dir=upper) as trial:
            make_opaque(Path(trial))
    except OSError:
        return False
    return True


def _was_read(path: Path) -> bool:
    try:
        return path.lstat().st_atime_ns != UNREAD_NS
    except OSError:
        return True
