"""Measuring and freeing disk space."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path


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
