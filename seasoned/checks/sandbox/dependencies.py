"""Finds the ignored paths that a workspace borrows from the live checkout, such as its installed packages.

Where no overlay can lend a folder, a shallow mirror of links does.

Build output is not lent, since it was made from the current code and not the snapshot's.
"""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from seasoned.base.git import Git, join_paths, split_paths
from seasoned.base.paths import Project, find_checkout
from seasoned.base.secret_files import is_secret_file
from seasoned.base.snapshot import open_store
from seasoned.base.tree import Exclusions, folders_of
from seasoned.checks.sandbox.mounts import is_environment

# Build output (dist, build, target) is not lent: it was made from the live code, which a check must not see.
_ALWAYS = ("node_modules", ".venv", "*.egg-info")
_IF_IGNORED = (
    *("venv", "*.dist-info", ".eggs", "__pypackages__", ".tox", ".nox", ".pixi"),
    *(".python-version", ".node-version", ".nvmrc", ".ruby-version", ".java-version", ".tool-versions"),
    *("vendor", "deps", "third_party", "bower_components", "Pods", ".yarn", ".yarn/*", ".pnp.*"),
    *("_version.*", "version.py", "__version__.py", "_version_meson.py", "version.[jt]s", "VERSION"),
    *("*.so", "*.pyd", "*.dylib", "*.node", "*.lock", "package-lock.json", "pnpm-lock.yaml"),
)

# The folders on the way to everything that can name the project's path: scripts, editable installs, workspace links.
_OPENED = re.compile(r"\.?bin|lib(?:64)?|python\d[\w.]*|pypy[\w.]*|site-packages|@.+|__editable__.*|node_modules")
_POINTERS = re.compile(r".*\.(?:pth|egg-link)|_+editable.*\.py|_\w+_editable\w*\.py|pyvenv\.cfg")
_LARGEST_POINTER = 2**20
_CACHES = (".cache", ".vite", ".vite-temp", ".tmp", "__pycache__")  # left out, so that tools can make their own


class Dependencies(NamedTuple):
    lent: list[str]
    elsewhere: list[Path]  # environments outside the project, to which it links


def find_dependencies(project: Project, files: Sequence[str], patterns: Sequence[str]) -> Dependencies:
    """What to lend to a snapshot of `files`. Only its own folders are searched, never a dependency's."""
    root, held, folders = Path(project.root), set(files), folders_of(files)
    excluded = Exclusions(project.root)
    certain, possible, elsewhere = [], [], []
    for path in (_live_paths(project.root, folders) - held - folders) | (held & {".venv", "venv", "node_modules"}):
        real = Path(os.path.realpath(root / path))
        installed = real.name == "node_modules" or is_environment(real)
        if not real.is_relative_to(root):
            if not installed:
                continue  # a repository's link must not open the rest of the machine
            elsewhere.append(real)
        if path in held or excluded.match(path):
            continue
        if installed or matches(path, _ALWAYS):
            certain.append(path)
        elif matches(path, [*_IF_IGNORED, *patterns]) and not is_secret_file(str(real.parent), real.name):
            possible.append(path)
    # A path that is neither ignored nor in the snapshot is later work, which a check must not see.
    return Dependencies(sorted(certain + ignored_among(project, possible)), elsewhere)


def matches(path: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(form, pattern.strip("/")) for pattern in patterns for form in (path, os.path.basename(path)))


def _live_paths(root: str, folders: set[str]) -> set[str]:
    paths = set()
    for folder in folders:
        live = os.path.normpath(os.path.join(root, folder))
        if os.path.isdir(live) and os.path.realpath(live) == live and os.access(live, os.R_OK):
            prefix = folder and f"{folder}/"
            paths |= {prefix + name for name in os.listdir(live)}
    return paths


def ignored_among(project: Project, paths: list[str]) -> list[str]:
    """The paths that git ignores. Each is checked in the repository that it lies in."""
    by_repository: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        owner = find_checkout(Path(project.root, path).parent)
        place = (owner.git_dir, owner.root) if owner.git_dir else (open_store(project), project.root)
        by_repository.setdefault(place, []).append(os.path.join(project.root, path))
    ignored = []
    for (git_dir, root), files in by_repository.items():
        check = ("--no-literal-pathspecs", "check-ignore", "-z", "--stdin")
        ignored += split_paths(Git(git_dir, root, own=False)(*check, stdin=join_paths(files), statuses=(0, 1)))
    return [os.path.relpath(file, project.root) for file in ignored]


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
        """Put the workspace's path wherever the live checkout's stands, but not inside a longer name."""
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
