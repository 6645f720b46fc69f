"""Lending a dependency folder where no overlay can: a shallow mirror of links, repointed at the workspace."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from seasoned.base.left_out import is_secret_file
from seasoned.workspace.toolchains import is_environment

# The folders on the way to everything that can name the project's path: scripts, editable installs, workspace links.
_OPENED = re.compile(r"\.?bin|lib(?:64)?|python\d[\w.]*|pypy[\w.]*|site-packages|@.+|__editable__.*|node_modules")
_POINTERS = re.compile(r".*\.(?:pth|egg-link)|_+editable.*\.py|_\w+_editable\w*\.py|pyvenv\.cfg")
_LARGEST_POINTER = 2**20
_CACHES = (".cache", ".vite", ".vite-temp", ".tmp", "__pycache__")  # left out, so that tools can make their own


@dataclass(frozen=True)
class Mirror:
    live_root: Path
    root: Path  # the workspace, as commands see it
    copy: bool  # with no sandbox, a write would pass through a link into the live checkout

    def lend(self, source: Path, target: Path, seen_at: Path) -> None:
        """Make `target` stand for the folder `source`, which commands find at `seen_at`."""
        target.mkdir()
        for entry in source.iterdir():
            twin = target / entry.name
            if entry.name in _CACHES or (entry.is_file() and self._is_credential(entry)):
                continue
            if entry.is_symlink():
                twin.symlink_to(self.repoint(os.readlink(entry)))
            elif entry.is_dir() and (self.copy or _OPENED.fullmatch(entry.name) or is_environment(entry)):
                self.lend(entry, twin, seen_at / entry.name)
            elif text := self._pointer(entry):
                twin.write_bytes(os.fsencode(self._repoint_file(text)))
                shutil.copymode(entry, twin)
            elif not self.copy:
                twin.symlink_to(seen_at / entry.name)
            elif entry.is_file():
                shutil.copy2(entry, twin)

    def repoint(self, text: str) -> str:
        """Put the workspace's path wherever the live checkout's stands, but not in that of a namesake."""
        return re.sub(rf"(?<![\w.-]){re.escape(str(self.live_root))}(?![\w.-])", lambda _: str(self.root), text)

    def _is_credential(self, file: Path) -> bool:
        at_top = file.parent.name == "node_modules" or is_environment(file.parent)
        return at_top and is_secret_file(str(file.parent), file.name)

    def _pointer(self, file: Path) -> str | None:
        """The text of a script or an editable install."""
        named = file.parent.name in ("bin", ".bin") or _POINTERS.fullmatch(file.name)
        if not named or not file.is_file() or file.stat().st_size > _LARGEST_POINTER:
            return None
        content = file.read_bytes()
        return None if b"\0" in content else os.fsdecode(content)

    def _repoint_file(self, text: str) -> str:
        first, _, rest = text.partition("\n")
        interpreter = self.repoint(first)[2:]
        if first.startswith(f"#!{self.live_root}/") and "python" in first and re.search(r"\s|.{120}", interpreter):
            # A shebang can hold neither a space nor a long path. These lines are both shell and Python.
            return f"#!/bin/sh\n'''exec' \"{interpreter}\" \"$0\" \"$@\"\n' '''\n{self.repoint(rest)}"
        return self.repoint(text)

    def outside_editables(self, search_path: str) -> list[str]:
        """Import paths in the workspace, for environments outside the project that have it installed as editable."""
        found = []
        for prefix in {Path(entry).parent for entry in search_path.split(os.pathsep)}:
            if prefix.is_relative_to(self.live_root):
                continue
            for file in prefix.glob("lib/python*/site-packages/*.pth"):
                found += [line.strip() for line in file.read_text(errors="replace").splitlines()]
            for file in prefix.glob("lib/python*/site-packages/__editable__*finder.py"):
                found += map(os.path.dirname, re.findall(r": '(/[^']+)'", file.read_text(errors="replace")))
        return [self.repoint(path) for path in dict.fromkeys(found) if Path(path).is_relative_to(self.live_root)]
