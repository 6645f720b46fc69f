"""Where Seasoned keeps things, and which project a folder belongs to.

Paths are strings, since importing pathlib would slow every hook.
"""

import os

from seasoned.base.files import read_start
from seasoned.base.locations import Location, Locations, created, is_present, path_id

DATABASE = "seasoned.db"
CONFIG = "config.toml"
CONVERSATIONS = "conversations"  # what each conversation has been shown
HELD = "held"  # in a conversation's folder: events whose project is not known yet
TURN_LOG = "turn"  # in a conversation's folder: the calls of the turn in progress, for each project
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


def is_too_wide(root: str) -> bool:
    """Whether it is the home folder or the top of a disk, which hold everything and are no project."""
    return root in (os.path.realpath(os.path.expanduser("~")), os.path.dirname(root))


def locations() -> Locations:
    return Locations(home())


class Project:
    """A git repository, whose worktrees share one id, or else a plain folder."""

    __slots__ = ("common_dir", "folder", "git_dir", "id", "root")

    def __init__(self, root: str, git_dir: str | None = None, common_dir: str | None = None) -> None:
        self.root = root  # the top of this checkout
        self.folder = ""  # the folder in it from which it was found, if that is not the top
        self.git_dir = git_dir  # holds this checkout's HEAD and index
        self.common_dir = common_dir
        self.id = path_id(common_dir or root)

    @classmethod
    def absent(cls, root: str, project_id: str) -> "Project":
        """A project that is known only by its stored data."""
        project = cls(root)
        project.id = project_id
        return project

    def in_state(self, *parts: str) -> str:
        """A path in this project's folder of the Seasoned home."""
        return in_home("projects", self.id, *parts)

    def location(self) -> Location:
        return locations().locate(self.root, self.common_dir)

    def note_location(self) -> None:
        """Call this wherever something is stored for the project, so that it follows the project's next move."""
        if not is_frozen():
            locations().note(self.root, self.common_dir)


def find_project(start: str | os.PathLike[str]) -> Project:
    """The project that a folder belongs to, with the id that it has had since it was first seen."""
    project = find_checkout(start)
    project.id = project.location().id
    return project


def find_checkout(start: str | os.PathLike[str]) -> Project:
    """The innermost checkout around a folder, for a caller that needs only its paths."""
    folder = origin = os.path.realpath(start)
    while True:
        if git_dir := _git_dir(folder):
            project = Project(folder, git_dir, _follow(git_dir, "commondir") or git_dir)
            project.folder = origin[len(folder) :].lstrip(os.sep)
            return project
        folder, name = os.path.split(folder)
        if not name:
            return Project(origin)


def vacated_locations() -> list[Location]:
    """The places that projects were moved or deleted from, least recently used first."""
    return [location for location in locations().all() if not is_present(location)]


def former_occupant(folder: str, moment: float, vacated: list[Location]) -> Location | None:
    """The project that `folder` belonged to at some past moment, if that project has left since."""
    real = (
        os.path.join(os.path.realpath(folder), "") if vacated and os.path.isabs(folder) and "\0" not in folder else ""
    )
    around = [location for location in vacated if real.startswith(os.path.join(location.root, ""))]
    if not around:
        return None
    root = max((location.root for location in around), key=len)
    present = find_checkout(folder)
    if present.git_dir and not is_inside(root, present.root):
        return None  # a repository of its own further down
    occupants = [location for location in around if location.root == root]
    successors = [created(location) for location in occupants[1:]]
    successors.append(created(find_checkout(root).location()) if os.path.isdir(root) else float("inf"))
    for location, succeeded in zip(occupants, successors, strict=True):
        # It was there at least until it was last used, and at most until the next repository was made.
        if moment <= max(location.seen, succeeded):
            return location
    return None


def _git_dir(folder: str) -> str | None:
    git_dir = _follow(folder, ".git") or os.path.join(folder, ".git")
    return os.path.realpath(git_dir) if os.path.exists(os.path.join(git_dir, "HEAD")) else None


def _follow(folder: str, name: str) -> str | None:
    """The folder named in one of the pointer files that git uses for worktrees and submodules."""
    target = read_start(os.path.join(folder, name), 4096).strip().removeprefix("gitdir: ")
    return os.path.realpath(os.path.join(folder, target)) if target else None
