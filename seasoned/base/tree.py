"""Turns a folder into a git tree, without its secret, huge and excluded files.

Only the files that differ from an index are read again.
"""

import os
import stat
from collections.abc import Iterable

from seasoned.base.capture_enabled import excludes, is_excluded
from seasoned.base.git import Git, end, join_paths, split_paths
from seasoned.base.paths import Project, find_checkout, home, is_inside
from seasoned.base.secret_files import is_secret_file

HUGE_BYTES = 10 * 2**20

# Never part of a snapshot while untracked, even in a project that forgot to ignore them.
ALWAYS_IGNORED = ("node_modules/", ".venv/", "/venv/", "__pycache__/", "*.egg-info/", ".pytest_cache/", ".DS_Store")
_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", *(f"--exclude={p}" for p in ALWAYS_IGNORED))
_MANY_FILES = 200  # from here on, one pack is much quicker to write than a file for each object


class Exclusions:
    """The paths of a project that `capture.exclude` covers, and the Seasoned home if it lies there."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._patterns = excludes() + ([home()] if is_inside(home(), root) else [])
        self._folders: dict[str, bool] = {}

    def match(self, path: str) -> bool:
        if not self._patterns:
            return False
        folder = os.path.dirname(path)
        if folder not in self._folders:  # an excluded folder is met at every snapshot, and may be large
            self._folders[folder] = is_excluded(f"./{folder}", self._root, self._patterns)
        return self._folders[folder] or is_excluded(f"./{path}", self._root, self._patterns)


class Survey:
    """How a project's files differ from the index of `store`. `lister` says which files belong to the project."""

    def __init__(self, project: Project, store: Git, lister: Git) -> None:
        self._project, self._store = project, store
        self._excluded = Exclusions(project.root)
        self._real_folders: dict[str, bool] = {}
        started = [lister.start(*_LIST)]
        try:
            started += [store.start("ls-files", "-z"), store.start("diff-files", "-z", "--name-only")]
            listed, held, touched = (set(split_paths(store.finish(process))) for process in started)
        finally:
            for process in started:
                end(process)
        for path in listed - held:
            listed.update(self._nested_files(path))
        doubted = (listed - held) | (listed & touched)
        self._fresh = sorted(path for path in doubted if self._belongs(path))
        self._gone = list((held - listed) | (held & doubted).difference(self._fresh))
        self._held = held

    def files(self) -> set[str]:
        return self._held.difference(self._gone).union(self._fresh)

    def write_tree(self) -> str:
        if self._gone:
            self._store("update-index", "-z", "--force-remove", "--stdin", stdin=join_paths(self._gone))
        if self._fresh:
            packed = ("-c", "core.bigFileThreshold=1") if len(self._fresh) > _MANY_FILES else ()
            update = ("update-index", "-z", "--add", "--remove", "--replace", "--stdin")
            self._store(*packed, *update, stdin=join_paths(self._fresh))
        return self._store.line("write-tree")

    def _nested_files(self, path: str) -> list[str]:
        """The files of a submodule or nested repository, which git lists as one entry."""
        folder = os.path.join(self._project.root, path.rstrip("/"))
        if not os.path.exists(os.path.join(folder, ".git")):
            return []
        nested = find_checkout(folder)
        if (
            not nested.git_dir
            or nested.root != os.path.normpath(folder)
            or nested.common_dir == self._project.common_dir
        ):
            return []  # a link, or another worktree of this very project
        git = Git(nested.git_dir, nested.root, own=False, deadline=self._store.deadline)
        files = [f"{path.rstrip('/')}/{name}" for name in split_paths(git(*_LIST))]
        return files + [inner for file in files for inner in self._nested_files(file)]

    def _belongs(self, path: str) -> bool:
        self._store.check_deadline()
        root = self._project.root
        file = os.path.join(root, path)
        try:
            status = os.lstat(file)
        except OSError:
            return False
        plain = stat.S_ISREG(status.st_mode) and status.st_size <= HUGE_BYTES and os.access(file, os.R_OK)
        return (
            (plain or stat.S_ISLNK(status.st_mode))
            and self._is_real(os.path.dirname(file))
            and not self._excluded.match(path)
            and not is_secret_file(root, path)
        )

    def _is_real(self, folder: str) -> bool:
        """False where a link took the place of a tracked folder."""
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder) == os.path.normpath(folder)
        return self._real_folders[folder]


def folders_of(files: Iterable[str]) -> set[str]:
    """Every folder above these files. The top is the empty path."""
    folders = {""}
    for folder in {path.rpartition("/")[0] for path in files}:
        while folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders
