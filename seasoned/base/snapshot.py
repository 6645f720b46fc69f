"""Snapshots of a live checkout, as trees in a private git store. Run as a module, it finishes a slow one."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator

from seasoned.base.capture_enabled import excludes
from seasoned.base.files import remove, write_whole
from seasoned.base.git import Git, GitError, make_repository, split_paths
from seasoned.base.launch import start_detached
from seasoned.base.paths import Project, find_project, folder_in_home, is_too_wide
from seasoned.base.text import fingerprint
from seasoned.base.tree import Survey, folders_of

PENDING = "pending:"
DROPPED = "dropped"
_PATIENCE_SECONDS = 30  # how long after its start a detached snapshot is still waited for


def take_snapshot(project: Project, requested: bool = False) -> str | None:
    """The project's files as they are now. A plain folder is snapshotted only on request."""
    if not may_snapshot(project, requested):
        return None
    try:
        return _take(project)
    except GitError:
        # The index is only a cache: one that is damaged, or names collected objects, is made anew.
        remove(_index_of(project))
        return _take(project)


def quick_snapshot(project: Project, seconds: float) -> str | None:
    """A snapshot, or after `seconds` a reference to one that goes on in the background. See `settled`."""
    if not may_snapshot(project):
        return None
    with contextlib.suppress(TimeoutError, GitError):
        return _take(project, time.monotonic() + seconds)
    token = os.urandom(8).hex()
    with open(os.path.join(store_folder(project, "pending"), token), "w"):
        start_detached("seasoned.base.snapshot", project.root, token)
    return PENDING + token


def settled(project: Project, reference: str | None, patience: float = _PATIENCE_SECONDS) -> str | None:
    """The snapshot behind a reference. None if files changed before it was finished, or if it failed."""
    if not reference or not reference.startswith(PENDING):
        return reference
    marker = project.in_state("snapshots", "pending", os.path.basename(reference.removeprefix(PENDING)))
    with contextlib.suppress(OSError):
        while not os.path.getsize(marker) and 0 <= time.time() - os.path.getmtime(marker) < patience:
            time.sleep(0.05)
        with open(marker) as file:
            return file.read().replace(DROPPED, "") or None
    return None


def changed_paths(project: Project, before: str | None, after: str | None) -> list[str] | None:
    """The files that differ between two snapshots. None if either is missing or not finished yet."""
    old, new = (settled(project, each, patience=0) for each in (before, after))
    if not old or not new:
        return None
    if old == new:
        return []
    return split_paths(Git(open_store(project))("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new))


def changed_ns(path: str) -> int:
    """When a file last changed. Windows keeps its creation in `st_ctime`, which there dates only a copy."""
    status = os.lstat(path)
    return max(status.st_ctime_ns, status.st_mtime_ns) if sys.platform == "win32" else status.st_ctime_ns


def may_snapshot(project: Project, requested: bool = False) -> bool:
    return not is_too_wide(project.root) and (requested or project.git_dir is not None)


def open_store(project: Project) -> str:
    """The path of the project's object store, made if missing."""
    store = project.in_state("snapshots")
    if not os.path.isdir(store):
        import shutil  # slow to import, and needed once

        draft = os.path.join(folder_in_home("projects", project.id), f"draft-{os.urandom(8).hex()}")
        theirs = project.git_dir and Git(project.git_dir, own=False).line("rev-parse", "--show-object-format")
        try:
            make_repository(draft, theirs or "sha1", bare=True)
            with contextlib.suppress(OSError):  # another process was quicker
                os.rename(draft, store)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return store


def store_folder(project: Project, name: str) -> str:
    folder = os.path.join(open_store(project), name)
    os.makedirs(folder, exist_ok=True)
    return folder


def mark_recent(project: Project, tree: str) -> str:
    """Spare a snapshot from collection until whoever asked for it has had time to record it."""
    with open(os.path.join(store_folder(project, "recent"), tree), "w"):
        return tree


@contextlib.contextmanager
def draft_index(project: Project) -> Iterator[str]:
    """A path for an index that no other process uses."""
    draft = os.path.join(store_folder(project, "drafts"), os.urandom(8).hex())
    try:
        yield draft
    finally:
        remove(draft)


def _take(project: Project, deadline: float | None = None) -> str:
    with _surveyed(project, deadline) as survey:
        return mark_recent(project, survey.write_tree())


@contextlib.contextmanager
def _surveyed(project: Project, deadline: float | None = None) -> Iterator[Survey]:
    """Each process works on its own link to the index and then puts it back, so none waits for a lock."""
    index, store = _index_of(project), open_store(project)
    with draft_index(project) as draft:
        with contextlib.suppress(OSError):  # with no index, every file is read
            os.link(index, draft)
        if project.git_dir:
            lister = Git(project.git_dir, project.root, own=False)
        else:
            lister = Git(store, project.root, index=f"{draft}-none")
        yield Survey(project, Git(store, project.root, index=draft, deadline=deadline), lister)
        with contextlib.suppress(OSError):
            os.replace(draft, index)


def _index_of(project: Project) -> str:
    """One index for each worktree and each list of excludes."""
    return os.path.join(store_folder(project, "indexes"), fingerprint(project.root, excludes()))


def _take_unless_changed(project: Project, since_ns: int) -> str:
    def changed(paths: set[str]) -> bool:
        return any(changed_ns(os.path.join(project.root, path)) > since_ns for path in paths)

    with _surveyed(project) as survey:
        files = survey.files()
        # Only its folder shows that a file was deleted before the survey.
        disturbed = changed(folders_of(files))
        tree = survey.write_tree()
    return DROPPED if disturbed or changed(files) or _take(project) != tree else tree


def finish_pending(root: str, token: str) -> None:
    project, outcome = find_project(root), DROPPED
    marker = os.path.join(store_folder(project, "pending"), token)
    try:
        outcome = _take_unless_changed(project, os.stat(marker).st_mtime_ns)
    except GitError:
        remove(_index_of(project))
    finally:
        write_whole(marker, outcome)


if __name__ == "__main__":
    finish_pending(*sys.argv[1:])
