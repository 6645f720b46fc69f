"""Where Seasoned keeps things, and which project a folder belongs to.

Paths are strings, since importing pathlib would slow every hook.
"""

import hashlib
import os

DATABASE = "seasoned.db"
CONFIG = "config.toml"
CONVERSATIONS = "conversations"  # what each conversation has been shown
FROZEN = "frozen"  # marks the home of a replay arm: memory is served, and nothing is learned
PAUSED = "paused"
OWN_RUN_VARIABLE = "SEASONED_OWN_RUN"  # set around a host that we start for reflection: its hooks do nothing

EVERYWHERE = "*"  # stands for the project of a memory that serves all of them


def home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("SEASONED_HOME") or "~/.seasoned"))


def in_home(*parts: str) -> str:
    return os.path.join(home(), *parts)


def folder_in_home(*parts: str) -> str:
    """A folder in the home, made if missing. The home is private to its user."""
    os.makedirs(home(), mode=0o700, exist_ok=True)
    folder = in_home(*parts)
    os.makedirs(folder, exist_ok=True)
    return folder


def is_frozen() -> bool:
    return os.path.exists(in_home(FROZEN))


def is_paused() -> bool:
    return os.path.exists(in_home(PAUSED))


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies under it, once symbolic links are followed."""
    path, folder = os.path.realpath(path), os.path.realpath(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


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
