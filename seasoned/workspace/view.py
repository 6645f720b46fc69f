"""What a sandboxed command sees, as a list of mounts that each kind of sandbox renders in its own way."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from seasoned.base.left_out import is_secret_file


@dataclass(frozen=True)
class Mount:
    kind: Literal["hidden", "readable", "writable", "overlay"]
    path: Path  # as the command sees it
    source: Path | None = None  # the folder shown there; for an overlay, the lower one
    changes: Path | None = None  # an overlay's upper folder


def blanked(file: Path) -> Mount:
    """Hides one file, where a hidden mount with no source hides a folder."""
    return Mount("hidden", file, Path(os.devnull))


@dataclass
class View:
    """The deepest mount above a path decides; among equals, the last one added."""

    mounts: dict[Path, Mount] = field(default_factory=dict)

    def add(self, mount: Mount) -> None:
        self.mounts[mount.path] = mount

    def ordered(self) -> list[Mount]:
        return sorted(self.mounts.values(), key=lambda mount: len(mount.path.parts))

    def above(self, path: Path) -> Mount | None:
        return next((self.mounts[folder] for folder in (path, *path.parents) if folder in self.mounts), None)

    def show(self, path: Path, kind: Literal["readable", "writable"] = "readable") -> None:
        """Show a path of the host as itself, under its real name too if it is reached through a link."""
        real = path.resolve()
        if not os.path.exists(real):
            return
        if kind == "writable" or not self._shows(real):
            self.add(Mount(kind, real, real))
        if not self._shows(path):
            self.add(Mount(kind, path, real))

    def hide(self, path: Path) -> None:
        real = path.resolve()
        if os.path.exists(real) and real != real.parent and self._shows(real):
            self.add(Mount("hidden", real) if real.is_dir() else blanked(real))

    def _shows(self, path: Path) -> bool:
        mount = self.above(path)
        return mount is not None and mount.source == mount.path.resolve() and mount.kind != "overlay"


def secret_files(folders: Iterable[Path]) -> list[Path]:
    """Credential files at the top of folders that are otherwise shown."""
    found = []
    for folder in folders:
        if os.path.isdir(folder) and os.access(folder, os.R_OK):
            found += [folder / name for name in os.listdir(folder) if is_secret_file(str(folder), name)]
    return [file for file in found if os.path.isfile(file) and not file.is_symlink()]
