"""Replacing a file that a person owns, such as a config, so that a crash leaves the old one or the new one."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from seasoned.base.errors import SeasonedError


class PartlyWrittenError(SeasonedError):
    """A write failed, and so did putting the old text back."""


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
    overwrite(target, text.encode(), new_mode=0o600)


def overwrite(target: Path, content: bytes, new_mode: int = 0o666) -> None:
    """Give a file new content, and keep its mode, its owner and its hard links. An OSError leaves it as it was."""
    if not target.exists():
        target.touch(new_mode)
        try:
            return overwrite(target, content)
        except OSError:
            target.unlink()
            raise
    if target.stat().st_nlink == 1:
        with replacing(target, keep_access=True) as file:
            file.write(content)
        return None
    old, copy = target.read_bytes(), target.with_name(f"{target.name}.{os.getpid()}.old")
    with replacing(copy) as file:  # only writing in place keeps the links, so a crash must find the old text here
        file.write(old)
    try:
        _write_in_place(target, content)
    except BaseException as error:
        with suppress(OSError):
            _write_in_place(target, old)
        if target.read_bytes() != old:
            raise PartlyWrittenError(
                f"{target} could not be written whole ({error}). Its old text is in {copy}."
            ) from None
        copy.unlink()
        raise
    return copy.unlink()


def _write_in_place(target: Path, content: bytes) -> None:
    with target.open("r+b") as file:
        file.write(content)
        file.truncate()
        os.fsync(file.fileno())
