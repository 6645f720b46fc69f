"""One cached checkout for each snapshot in use. Workspaces are laid over these and never write to them."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from filelock import FileLock

from seasoned.base.git import Git, make_repository, split_paths
from seasoned.base.project import Project
from seasoned.base.snapshot import open_store
from seasoned.workspace.disk import disk_bytes, remove
from seasoned.workspace.files import LOOSE_STAT
from seasoned.workspace.scratch import scratch_root

MOST_CHECKOUTS = 8
_USES = "uses"
_CONFIG = "[core]\ncheckStat = minimal\ntrustCtime = false\n[user]\nname = Seasoned\nemail = seasoned@localhost\n"


def borrow_checkout(project: Project, tree: str, scratch: Path) -> Path:
    """The checkout of a snapshot, safe from pruning for as long as the scratch folder exists."""
    with _lock(project):
        checkout = _cache(project) / tree
        if not checkout.is_dir():
            _build(project, tree, scratch / "draft").rename(checkout)
        os.utime(checkout)
        (scratch / _USES).symlink_to(checkout)
    return checkout


def prune_checkouts(project: Project, cap_bytes: int) -> None:
    """Remove idle checkouts, oldest first, until the rest fit."""
    with _lock(project):
        for checkout in _idle(project):
            if disk_bytes(_by_age(project)) <= cap_bytes:
                break
            # Renamed first, so that a kill leaves no half of a checkout under a snapshot's name.
            remove(checkout.rename(scratch_root() / f"pruned-{os.urandom(8).hex()}"))


def _build(project: Project, tree: str, draft: Path) -> Path:
    """Start from another checkout where there is one, so that only the files that differ are written."""
    cached, idle = _by_age(project), _idle(project)
    if len(cached) >= MOST_CHECKOUTS and idle:
        idle[0].rename(draft)
    elif cached:
        _link_tree(cached[-1], draft)
    draft.mkdir(exist_ok=True)
    index = draft.with_name("draft-index")
    with contextlib.suppress(FileNotFoundError):
        shutil.copy2(draft / ".git" / "index", index)
    remove(draft / ".git")
    store = Git(open_store(project), str(draft), index=str(index), config=LOOSE_STAT)
    written = split_paths(store("diff-index", "--cached", "-z", "--name-only", "--diff-filter=a", tree))
    store("read-tree", "--reset", "-u", tree)
    # Files as young as the index would be reread by every git command, and could hide an edit from a build tool.
    earlier = time.time() - 60
    for path in written:
        os.utime(draft / path, (earlier, earlier), follow_symlinks=False)
    store("update-index", "-q", "--refresh")
    _add_history(store, tree, draft, index)
    return draft


def _link_tree(source: Path, target: Path) -> None:
    try:
        target.mkdir()
        with os.scandir(source) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    _link_tree(source / entry.name, target / entry.name)
                else:
                    os.link(entry.path, f"{target}/{entry.name}", follow_symlinks=False)
    except (OSError, NotImplementedError):  # this file system has no hard links
        remove(target)
        shutil.copytree(source, target, symlinks=True)


def _add_history(store: Git, tree: str, checkout: Path, index: Path) -> None:
    """A repository of one commit. It gets its own objects, since the store also holds what came later."""
    git_dir = checkout / ".git"
    make_repository(str(git_dir), store.line("rev-parse", "--show-object-format"), bare=False)
    with (git_dir / "config").open("a") as config:
        config.write(_CONFIG)
    store("pack-objects", "-q", "--revs", "--window=0", f"{git_dir}/objects/pack/pack", stdin=f"{tree}\n".encode())
    git = Git(str(git_dir))
    git("config", "--unset", "core.worktree", statuses=(0, 5))
    git("update-ref", "HEAD", git.line("commit-tree", "-m", "Snapshot", tree))
    index.rename(git_dir / "index")


def _by_age(project: Project) -> list[Path]:
    return sorted(_cache(project).iterdir(), key=lambda checkout: checkout.stat().st_mtime_ns)


def _idle(project: Project) -> list[Path]:
    used = {os.path.realpath(scratch / _USES) for scratch in scratch_root().iterdir()}
    return [checkout for checkout in _by_age(project) if str(checkout) not in used]


def _cache(project: Project) -> Path:
    folder = Path(project.in_state("checkouts")).resolve()
    folder.mkdir(exist_ok=True)
    return folder


def _lock(project: Project) -> FileLock:
    return FileLock(project.in_state("checkouts.lock"))
