"""Measures the memory and the disk space that a running command uses, and says which limit it has passed.

Memory is sampled, so a short spike can go unnoticed. Address space is not limited, because Node and the JVM reserve far
more than they use.
"""

import contextlib
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from seasoned.checks.sandbox.files import entries_under, size_on_disk

MB = 2**20
RESERVE_BYTES = 512 * MB  # this much of a disk stays free, or half of what was free if that is less
_MEASURE_SECONDS = 1.0

Limit = Literal["memory", "disk", "free-space"]


@dataclass(frozen=True)
class Limits:
    memory_mb: int | None = None
    disk_mb: int | None = None
    folder: Path | None = None  # where the command's writes land; `disk_mb` needs it
    in_memory: Sequence[str] = ()  # folders, as the command sees them, whose files take memory

    def describe(self, limit: Limit) -> str:
        return {
            "memory": f"using more than {self.memory_mb} MB of memory; see sandbox.memory_mb",
            "disk": f"writing more than {self.disk_mb} MB to the disk; see sandbox.disk_mb",
            "free-space": "nearly filling the disk",
        }[limit]


def descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


class Meter:
    """Watches one command. Create it just before the command starts."""

    def __init__(self, limits: Limits, cwd: str | os.PathLike[str]) -> None:
        self._limits, self._disk = limits, limits.folder or cwd
        self._began = time.time() - 0.05  # files take their times from a coarser clock
        self._free_at_start = self._free_when_measured = self._free()
        self._written = self._unnamed_in_memory = 0
        self._next_measure = time.monotonic() + _MEASURE_SECONDS

    def exceeded(self, processes: list[psutil.Process]) -> Limit | None:
        free, limits = self._free(), self._limits
        if free < min(RESERVE_BYTES, self._free_at_start // 2):
            return "free-space"
        # Free space is quick to read, but other programs change it too. So it only says when to count files early.
        may_be_over = limits.disk_mb and self._written + self._free_when_measured - free > limits.disk_mb * MB
        if may_be_over or time.monotonic() >= self._next_measure:
            self._measure(processes, free)
        if limits.disk_mb and self._written > limits.disk_mb * MB:
            return "disk"
        if limits.memory_mb and self._uses_more_memory(processes, limits.memory_mb * MB):
            return "memory"
        return None

    def _free(self) -> int:
        try:
            return shutil.disk_usage(self._disk).free
        except (OSError, ValueError):
            return 0

    def _measure(self, processes: list[psutil.Process], free: int) -> None:
        began = time.monotonic()
        sizes, self._unnamed_in_memory = _unnamed_files(processes)
        for status in entries_under(self._limits.folder) if self._limits.folder else ():
            if status.st_ctime >= self._began:
                sizes[status.st_ino] = size_on_disk(status)
        self._written, self._free_when_measured = sum(sizes.values()), free
        self._next_measure = time.monotonic() + max(_MEASURE_SECONDS, 20 * (time.monotonic() - began))

    def _uses_more_memory(self, processes: list[psutil.Process], limit: int) -> bool:
        """Memory in use is measured, since a limit on address space stops node and the JVM from starting."""
        limit -= self._unnamed_in_memory + _folders_in_memory(processes, self._limits.in_memory)
        resident = {}
        for process in processes:
            with contextlib.suppress(psutil.Error):
                resident[process] = process.memory_info().rss
        if sum(resident.values()) <= limit:
            return False
        for process in resident:  # forked workers share pages; counting their shares is slower, so it comes second
            with contextlib.suppress(psutil.Error):
                resident[process] = getattr(process.memory_full_info(), "pss", resident[process])
        return sum(resident.values()) > limit


def _folders_in_memory(processes: list[psutil.Process], folders: Sequence[str]) -> int:
    """The bytes in the sandbox's own tmpfs mounts, which only a process inside it can lead us to."""
    for process in reversed(processes if folders else []):
        root = f"/proc/{process.pid}/root"
        with contextlib.suppress(OSError):
            if not os.path.samefile(f"{root}/dev", "/dev"):  # else the sandbox is still being set up
                return sum(shutil.disk_usage(root + folder).used for folder in folders)
    return 0


def _unnamed_files(processes: list[psutil.Process]) -> tuple[dict[int, int], int]:
    """Open files that no folder lists, on Linux: the sizes of those on disk by inode, and the total in memory."""
    on_disk, in_memory = {}, {}
    for process in processes:
        with contextlib.suppress(OSError):
            for link in list(Path(f"/proc/{process.pid}/fd").iterdir()):
                with contextlib.suppress(OSError):
                    target, status = os.readlink(link), link.stat()
                    if target.startswith("/memfd:"):
                        in_memory[status.st_ino] = size_on_disk(status)
                    elif target.endswith(" (deleted)") and not target.startswith("/dev/"):
                        on_disk[status.st_ino] = size_on_disk(status)
    return on_disk, sum(in_memory.values())
