"""Which project a folder belongs to, found without starting git."""

import hashlib
import os

from seasoned.base.paths import in_home

EVERYWHERE = "*"  # stands for the project of a memory that serves all of them


class Project:
    """A git repository, whose worktrees share one id, or else a plain folder."""

    __slots__ = ("common_dir", "git_dir", "id", "root")

    def __init__(self, root: str, git_dir: str | None = None, common_dir: str | None = None) -> None:
        self.root = root  # the top of this checkout
        self.git_dir = git_dir  # holds this checkout's HEAD and index
        self.common_dir = common_dir
        self.id = hashlib.sha256(os.fsencode(common_dir or root)).hexdigest()[:12]

    def in_state(self, *parts: str) -> str:
        """A path in this project's folder of the Seasoned home."""
        return in_home("projects", self.id, *parts)


def find_project(start: str | os.PathLike[str]) -> Project:
    folder = origin = os.path.realpath(start)
    while True:
        if git_dir := _git_dir(folder):
            return Project(folder, git_dir, _follow(git_dir, "commondir") or git_dir)
        folder, name = os.path.split(folder)
        if not name:
            return Project(origin)


def _git_dir(folder: str) -> str | None:
    git_dir = _follow(folder, ".git") or os.path.join(folder, ".git")
    return os.path.realpath(git_dir) if os.path.exists(os.path.join(git_dir, "HEAD")) else None


def _follow(folder: str, name: str) -> str | None:
    """The folder named in one of the pointer files that git uses for worktrees and submodules."""
    try:
        with open(os.path.join(folder, name), "rb") as pointer:
            target = os.fsdecode(pointer.read(4096)).strip().removeprefix("gitdir: ")
    except OSError:
        return None
    return os.path.realpath(os.path.join(folder, target))
