"""Which ignored paths of the live checkout a workspace borrows."""

import os
from collections.abc import Sequence
from fnmatch import fnmatch, translate
from pathlib import Path
from re import compile as compile_pattern

from seasoned.hook.git import Git, join_paths, split_paths
from seasoned.hook.left_out import Exclusions, is_secret_file
from seasoned.hook.project import Project, find_project
from seasoned.hook.snapshot import open_store
from seasoned.workspace.toolchains import is_environment

# Build output (dist, build, target) is not lent: it was made from the live code, which a check must not see.
_ALWAYS = ("node_modules", ".venv", "*.egg-info")
_IF_IGNORED = (
    *("venv", "*.dist-info", ".eggs", "__pypackages__", ".tox", ".nox", ".pixi", ".python-version"),
    *("vendor", "deps", "third_party", "bower_components", "Pods", ".yarn", ".pnp.*"),
    *("_version.*", "version.py", "__version__.py", "_version_meson.py", "version.[jt]s", "VERSION"),
    *("*.so", "*.pyd", "*.dylib", "*.node", "*.lock", "package-lock.json", "pnpm-lock.yaml"),
)


def find_dependencies(project: Project, files: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """Paths to lend to a snapshot of `files`. They are sought in its folders, so none is ever walked."""
    held, folders = set(files), {""}
    for folder in {path.rpartition("/")[0] for path in files}:
        while folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    named = compile_pattern("|".join(map(translate, _IF_IGNORED)))
    excluded = Exclusions(project.root)
    certain, possible = [], []
    for path in _live_paths(project.root, folders) - held - folders:
        name = os.path.basename(path)
        if excluded.match(path):
            continue
        if any(fnmatch(name, pattern) for pattern in _ALWAYS) or is_environment(Path(project.root, path)):
            certain.append(path)
        elif is_secret_file(project.root, path):
            continue
        elif named.match(name) or path.startswith(".yarn/") or _is_asked_for(path, patterns):
            possible.append(path)
    return sorted(certain + _ignored(project, possible))


def _is_asked_for(path: str, patterns: Sequence[str]) -> bool:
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
