"""Holding a project's snapshots and checkouts under a disk cap."""

import bisect
import contextlib
import time
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from seasoned.base.git import Git, GitError
from seasoned.base.project import Project
from seasoned.base.snapshot import store_folder
from seasoned.workspace.checkouts import prune_checkouts
from seasoned.workspace.disk import disk_bytes

GRACE_SECONDS = 3600  # a snapshot this young may be known only to a hook or a check that is still running
_MONTH_SECONDS = 30 * 86400
_TIDY_BYTES = 32 * 2**20  # loose objects take a disk block each; from here on, packing them pays


def collect(project: Project, needed: set[str], wanted: list[str], cap_bytes: int, grace: int) -> None:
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
        if loose > _TIDY_BYTES or fitting < len(others) or disk_bytes([store]) > cap_bytes:
            _drop_all_but(git, {*spared, *others[:fitting]}, grace)
    prune_checkouts(project, cap_bytes - disk_bytes([store]))


def _surviving(project: Project, folder: str, seconds: int) -> list[Path]:
    """Remove the files of one of the store's folders that are older than `seconds`, and list the rest."""
    files = []
    for file in Path(store_folder(project, folder)).iterdir():
        with contextlib.suppress(FileNotFoundError):
            if time.time() - file.stat().st_ctime > seconds:
                file.unlink()
            else:
                files.append(file)
    return files


def _indexed_trees(project: Project) -> list[str]:
    """What each worktree's next snapshot builds on."""
    trees = []
    for index in _surviving(project, "indexes", _MONTH_SECONDS):
        try:
            trees.append(Git(project.in_state("snapshots"), index=str(index)).line("write-tree"))
        except GitError:
            index.unlink(missing_ok=True)
    return trees


def _stored(git: Git, trees: list[str]) -> list[str]:
    answers = git.line("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=_lines(dict.fromkeys(trees)))
    return [line.split()[0] for line in answers.splitlines() if line.endswith(" tree")]


def _size(git: Git, trees: list[str]) -> int:
    return int(git.line("rev-list", "--objects", "--disk-usage", "--stdin", stdin=_lines(trees)))


def _drop_all_but(git: Git, trees: set[str], grace: int) -> None:
    held = set(git.line("for-each-ref", "--format=%(objectname)", "refs/kept").split())
    changes = [f"delete refs/kept/{tree}" for tree in held - trees]
    changes += [f"update refs/kept/{tree} {tree}" for tree in trees - held]
    git("update-ref", "--stdin", stdin=_lines(changes))
    expiry = f"{grace}.seconds.ago" if grace else "now"
    git("-c", "repack.writeBitmaps=false", "-c", "pack.threads=1", "gc", "--quiet", "--force", f"--prune={expiry}")


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
