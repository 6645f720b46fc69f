"""Replacing a file that a person owns, such as a config, so that a crash leaves the old one or the new one."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(target: Path, keep_access: bool = False) -> Iterator[BinaryIO]:
    """A draft that takes the target's place once it is written. Only its owner can read it, unless `keep_access`."""
    handle, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with open(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        if keep_access and target.exists():
            shutil.copymode(target, draft)
            if sys.platform != "win32":
                with suppress(PermissionError):  # not ours to give away
                    os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)


def rewrite(path: Path, text: str) -> None:
    """Keeps the file's mode and owner, and goes through a symbolic link, which may lead into someone's dotfiles."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target, keep_access=True) as file:
        file.write(text.encode())
