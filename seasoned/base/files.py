"""The small files that our processes share without a lock. A reader must expect one to be missing or cut off."""

import json
import os

from seasoned.base.text import fingerprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class SeenSet:
    """A set of names that is shared between processes. A mark is an empty file, so making one is atomic."""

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
        for path in paths_in(self.folder):
            remove(path)

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, fingerprint(name))


def paths_in(folder: str, ending: str = "") -> list[str]:
    """In the order of their names. Empty if the folder is missing."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(ending)]


def read_start(path: str, most_bytes: int = -1) -> str:
    """Decoded as paths are. Empty if the file cannot be read."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(most_bytes))
    except (OSError, ValueError):
        return ""


def read_object(path: str) -> "dict[str, Any]":
    """The JSON object in a file. Empty if there is none."""
    try:
        found = json.loads(read_start(path))
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def read_lines(path: str) -> "list[Any]":
    """The JSON on each line of a log, without the half line that a full disk leaves."""
    found = []
    for line in read_start(path).splitlines():
        try:
            found.append(json.loads(line))
        except ValueError:
            continue
    return found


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
