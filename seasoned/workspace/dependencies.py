"""Which ignored paths of the live checkout a workspace borrows."""

import os
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from seasoned.base.git import Git, join_paths, split_paths
from seasoned.base.left_out import Exclusions, is_secret_file
from seasoned.base.project import Project, find_project
from seasoned.base.snapshot import open_store
from seasoned.base.tree import folders_of
from seasoned.workspace.toolchains import is_environment

# Build output (dist, build, target) is not lent: it was made from the live code, which a check must not see.
_ALWAYS = ("node_modules", ".venv", "*.egg-info")
_IF_IGNORED = (
    *("venv", "*.dist-info", ".eggs", "__pypackages__", ".tox", ".nox", ".pixi", ".python-version"),
    *("vendor", "deps", "third_party", "bower_components", "Pods", ".yarn", ".yarn/*", ".pnp.*"),
    *("_version.*", "version.py", "__version__.py", "_version_meson.py", "version.[jt]s", "VERSION"),
    *("*.so", "*.pyd", "*.dylib", "*.node", "*.lock", "package-lock.json", "pnpm-lock.yaml"),
)


class Dependencies(NamedTuple):
    lent: list[str]
    elsewhere: list[Path]  # environments outside the project, to which it links


def find_dependencies(project: Project, files: Sequence[str], patterns: Sequence[str]) -> Dependencies:
    """What to lend to a snapshot of `files`. It is sought in the snapshot's folders, so no dependency is walked."""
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
    return Dependencies(sorted(certain + _ignored(project, possible)), elsewhere)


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


def _ignored(project: Project, paths: list[str]) -> list[str]:
    """A path that is not ignored is later work. Each is put to the repository that it lies in."""
    by_repository: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        owner = find_project(Path(project.root, path).parent)
        place = (owner.git_dir, owner.root) if owner.git_dir else (open_store(project), project.root)
        by_repository.setdefault(place, []).append(os.path.join(project.root, path))
    ignored = []
    for (git_dir, root), files in by_repository.items():
        check = ("--no-literal-pathspecs", "check-ignore", "-z", "--stdin")
        ignored += split_paths(Git(git_dir, root, own=False)(*check, stdin=join_paths(files), statuses=(0, 1)))
    return [os.path.relpath(file, project.root) for file in ignored]
