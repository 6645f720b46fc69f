"""Caches one checkout for each snapshot in use, and holds checkouts and snapshots under a disk cap.

Workspaces are laid over these checkouts and never write to them.
"""

import bisect
import contextlib
import os
import shutil
import time
from pathlib import Path

from filelock import FileLock

from seasoned.base.git import Git, GitError, as_lines, make_repository, split_paths
from seasoned.base.paths import Project
from seasoned.base.snapshot import changed_ns, open_store, store_folder
from seasoned.checks.sandbox.files import LOOSE_STAT, copy_folder, disk_bytes, remove
from seasoned.checks.sandbox.scratch import scratch_root

MOST_CHECKOUTS = 8
_USES = "uses"
_CONFIG = "[core]\ncheckStat = minimal\ntrustCtime = false\n[user]\nname = Seasoned\nemail = seasoned@localhost\n"

GRACE_SECONDS = 3600  # a snapshot this young may be known only to a hook or a check that is still running
_MONTH_SECONDS = 30 * 86400
_TIDY_BYTES = 32 * 2**20  # loose objects take a disk block each; from here on, packing them pays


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
    """Make a checkout. It starts from another where there is one, so that only the files that differ are written."""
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
        copy_folder(source, target, os.link)
    except (OSError, NotImplementedError):  # this file system has no hard links
        remove(target)
        copy_folder(source, target)


def _add_history(store: Git, tree: str, checkout: Path, index: Path) -> None:
    """Give a checkout a repository of one commit. It gets its own objects, since the store holds later work."""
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


def collect(project: Project, needed: set[str], wanted: list[str], cap_bytes: int, grace: int, force: bool) -> None:
    """Repacking is slow, so it waits until the store is untidy or too large, unless `force` is set."""
    store = Path(project.in_state("snapshots"))
    if not store.is_dir():
        return
    git = Git(str(store))
    with FileLock(store / "collection.lock"):
        _surviving(project, "drafts", GRACE_SECONDS)
        _surviving(project, "pending", _MONTH_SECONDS)
        recent = [file.name for file in _surviving(project, "recent", grace)]
        spared = _stored(git, [*needed, *recent, *_indexed_trees(project)])
        others = _stored(git, wanted)
        fitting = bisect.bisect_right(
            range(1, len(others) + 1), cap_bytes, key=lambda count: _size(git, spared + others[:count])
        )
        loose = int(git.line("count-objects").split()[2]) * 1024
        if force or loose > _TIDY_BYTES or fitting < len(others) or disk_bytes([store]) > cap_bytes:
            _drop_all_but(git, {*spared, *others[:fitting]}, grace)
    prune_checkouts(project, cap_bytes - disk_bytes([store]))


def _surviving(project: Project, folder: str, seconds: int) -> list[Path]:
    """Remove the files of one of the store's folders that are older than `seconds`, and list the rest."""
    files = []
    for file in Path(store_folder(project, folder)).iterdir():
        with contextlib.suppress(FileNotFoundError):
            if time.time() - changed_ns(str(file)) / 1e9 > seconds:
                file.unlink()
            else:
                files.append(file)
    return files


def _indexed_trees(project: Project) -> list[str]:
    """The trees that each worktree's next snapshot builds on."""
    trees = []
    for index in _surviving(project, "indexes", _MONTH_SECONDS):
        try:
            trees.append(Git(project.in_state("snapshots"), index=str(index)).line("write-tree"))
        except GitError:
            index.unlink(missing_ok=True)
    return trees


def _stored(git: Git, trees: list[str]) -> list[str]:
    answers = git.line(
        "cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=as_lines(list(dict.fromkeys(trees)))
    )
    return [line.split()[0] for line in answers.splitlines() if line.endswith(" tree")]


def _size(git: Git, trees: list[str]) -> int:
    return int(git.line("rev-list", "--objects", "--disk-usage", "--stdin", stdin=as_lines(trees)))


def _drop_all_but(git: Git, trees: set[str], grace: int) -> None:
    held = set(git.line("for-each-ref", "--format=%(objectname)", "refs/kept").split())
    changes = [f"delete refs/kept/{tree}" for tree in held - trees]
    changes += [f"update refs/kept/{tree} {tree}" for tree in trees - held]
    git("update-ref", "--stdin", stdin=as_lines(changes))
    expiry = f"{grace}.seconds.ago" if grace else "now"
    git("-c", "repack.writeBitmaps=false", "-c", "pack.threads=1", "gc", "--quiet", "--force", f"--prune={expiry}")
