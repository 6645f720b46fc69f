"""Remembering what has been said once. A mark is an empty file, so making one is atomic and waits for no lock."""

import os

from seasoned.base.text import fingerprint


class SeenSet:
    """A set of names that is shared between processes."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def __contains__(self, name: str) -> bool:
        return os.path.exists(self._path(name))

    def add(self, name: str) -> bool:
        """Whether the name is new. Where nothing can be written it always is: better twice than never."""
        try:
            os.makedirs(self.folder, exist_ok=True)
            with open(self._path(name), "x"):
                return True
        except OSError:
            return name not in self

    def added_at(self, name: str) -> int:
        return os.stat(self._path(name)).st_mtime_ns

    def discard(self, name: str) -> None:
        if name in self:
            remove(self._path(name))

    def clear(self) -> None:
        for name in os.listdir(self.folder) if os.path.isdir(self.folder) else ():
            remove(os.path.join(self.folder, name))

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, fingerprint(name))


def remove(path: str) -> None:
    """Delete a file that another process may have deleted already."""
    try:  # noqa: SIM105 (importing contextlib would slow every hook)
        os.unlink(path)
    except FileNotFoundError:
        pass


def write_whole(path: str, text: str) -> None:
    """Write a file so that no reader sees part of it."""
    partial = f"{path}.{os.getpid()}.partial"
    try:
        with open(partial, "w", encoding="utf-8") as file:
            file.write(text)
        os.replace(partial, path)
    finally:
        remove(partial)
