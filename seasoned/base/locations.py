"""Gives a repository the same project id wherever it is moved, without writing anything into the repository.

Each place where a project has been seen is one small file in the Seasoned home. The file is named after the path and
the stamp of what was there, so the usual lookup reads that one file and starts no git. Beside it lies a witness: a hard
link to a file of the repository, whose count of links tells whether that repository still exists anywhere on the disk.
A copy looks just like a move between disks, so it counts as one only where the witness shows that the original is gone.
"""

import json
import os
import re
import sys
import time
from collections import namedtuple

from seasoned.base.files import paths_in, read_object, read_start, remove, write_whole
from seasoned.base.text import digest, fingerprint

LOCATIONS = "locations"
SEEN_WITHIN_SECONDS = 3600  # how exact `seen` is; updating it at every hook would be a needless write
OLDEST_MARKS, NEWEST_MARKS = 6, 10
READ_BYTES = 8192
GIT_SECONDS, SEARCH_SECONDS = 0.7, 0.1
SEARCHED_DEPTH = 3
FS_IOC_GETVERSION = 0x80087601

Location = namedtuple(
    "Location",
    [
        "id",
        "path",  # the repository's git folder, or else the plain folder
        "root",  # the main checkout
        "inode",  # of `path`
        "birth",  # tells `path` from a later folder that got the same inode; empty if unknown
        "folder",  # the inode and birth of `root`
        "marks",  # some commits and hashed remote addresses, by which a clone is recognised
        "seen",  # when the project was last used here
    ],
)


def path_id(path: str) -> str:
    """The id of the first project at a path."""
    return digest(os.fsencode(path), 12)


def is_present(location: Location) -> bool:
    """Whether the same repository or folder is still at that path."""
    return _stamp(location.path, _is_repository(location)) == (location.inode, location.birth)


def created(location: Location) -> float:
    """When a repository was made or cloned. It is 0 for a plain folder."""
    return int(location.birth or 0) / 1e9 if _is_repository(location) else 0


def sharing_history(here: Location, others: list[Location]) -> list[Location]:
    """Those of `others` that share a commit or a remote with the repository at `here`. It may start git."""
    from seasoned.base.git import Git

    ours = set(here.marks)
    doubtful = {mark for other in others if ours.isdisjoint(other.marks) for mark in other.marks if ":" not in mark}
    if doubtful and _is_repository(here):
        git = Git(here.path, own=False, deadline=time.monotonic() + GIT_SECONDS)
        answers = git.line("cat-file", "--batch-check", stdin="\n".join(doubtful).encode())
        ours.update(re.findall(r"(?m)^(\w+) commit ", answers))
    return [other for other in others if not ours.isdisjoint(other.marks)]


class Locations:
    def __init__(self, home: str) -> None:
        self._home, self._folder = home, os.path.join(home, LOCATIONS)

    def all(self) -> list[Location]:
        """Least recently used first."""
        found = map(_load, paths_in(self._folder, ".json"))
        return sorted(filter(None, found), key=lambda each: each.seen)

    def locate(self, root: str, git_dir: str | None) -> Location:
        """The location of a checkout, with its project's id. Nothing is written."""
        path = git_dir or root
        inode, birth = _stamp(path, bool(git_dir))
        if known := _load(self._file(path, inode, birth)):
            return known
        if git_dir and os.path.basename(git_dir) == ".git":
            root = os.path.dirname(git_dir)
        here = Location("", path, root, inode, birth, list(_stamp(root, False)), _marks(git_dir), 0)
        return self._identified(here)

    def note(self, root: str, git_dir: str | None) -> None:
        """Record that the project is here now, so that it is recognised after a move."""
        here = self.locate(root, git_dir)
        marks = list(dict.fromkeys([*here.marks, *_marks(git_dir)]))
        if git_dir and not marks and os.path.isdir(os.path.join(git_dir, "reftable")):
            marks = _head_by_git(git_dir)
        marks = marks[:OLDEST_MARKS] + marks[OLDEST_MARKS:][-NEWEST_MARKS:]
        if not here.inode or (marks == here.marks and 0 <= time.time() - here.seen < SEEN_WITHIN_SECONDS):
            return
        if not here.seen:  # some disks give new inodes at every mount, and the records must not pile up
            for earlier in [each for each in self.all() if (each.id, each.path) == (here.id, here.path)][:-1]:
                self.remove(earlier)
        self.save(here._replace(marks=marks, seen=time.time()))
        if git_dir:
            try:
                file = os.path.join(git_dir, "description")
                os.link(file, self._witness(here, os.stat(file).st_ino))
            except OSError:  # it is there already, or the home is on another disk
                pass

    def save(self, location: Location) -> None:
        os.makedirs(self._home, mode=0o700, exist_ok=True)
        os.makedirs(self._folder, exist_ok=True)
        write_whole(self._file(location.path, location.inode, location.birth), json.dumps(location._asdict()))

    def remove(self, location: Location) -> None:
        remove(self._file(location.path, location.inode, location.birth))
        if not any((each.inode, each.birth) == (location.inode, location.birth) for each in self.all()):
            for witness in self._witnesses(location):
                remove(witness)

    def _identified(self, here: Location) -> Location:
        """A location that is not on record, with its id."""
        known, first_id = self.all()[::-1], path_id(here.path)
        is_taken = any(each.id == first_id for each in known)
        if not is_taken and os.path.isdir(os.path.join(self._home, "projects", first_id)):
            return here._replace(id=first_id)  # a version that kept no locations has stored data under this id
        if earlier := self._moved_from(here, known) or _replaced(here, known):
            return here._replace(id=earlier.id)
        return here._replace(id=path_id(f"{here.path} {here.inode} {here.birth}") if is_taken else first_id)

    def _moved_from(self, here: Location, known: list[Location]) -> Location | None:
        """Where this very repository or folder was seen before."""
        for other in known if here.birth else ():
            if (other.inode, other.birth) == (here.inode, here.birth):
                return other
        # A move to another disk changes the inode and keeps the files' times. So does a copy, but its original stays.
        twins = [other for other in known if _is_repository(other) and here.birth and other.birth == here.birth]
        if twins and all(map(self._was_deleted, twins)):
            return next((other for other in twins if set(other.marks) & set(here.marks)), None)
        before_git_init = (other for other in known if not _is_repository(other) and other.folder == here.folder)
        return next((other for other in before_git_init if other.birth or other.root == here.root), None)

    def _was_deleted(self, location: Location) -> bool:
        """A witness that was itself copied, along with the home, has another inode and proves nothing."""
        try:
            found = [(witness, os.stat(witness)) for witness in self._witnesses(location)]
        except OSError:
            return False
        links = {status.st_nlink for witness, status in found if witness == self._witness(location, status.st_ino)}
        return links == {1} and not is_present(location)

    def _witness(self, location: Location, inode: int) -> str:
        return os.path.join(self._folder, f"{fingerprint(location.inode, location.birth)}.{inode}.witness")

    def _witnesses(self, location: Location) -> list[str]:
        start = f"{fingerprint(location.inode, location.birth)}."
        return [os.path.join(self._folder, name) for name in os.listdir(self._folder) if name.startswith(start)]

    def _file(self, path: str, inode: int, birth: str) -> str:
        return os.path.join(self._folder, f"{fingerprint(path, inode, birth)}.json")


def _replaced(here: Location, known: list[Location]) -> Location | None:
    """The project that was at this path before, if this is the same one cloned or restored anew."""
    before = [other for other in known if other.path == here.path]
    if not before:
        return None
    if not _is_repository(here):
        # A plain folder has no history to compare, so it counts as the same unless the earlier one turns up elsewhere.
        last = before[0]
        moved_on = any(other.id == last.id and is_present(other) for other in known) or _is_nearby(last, here)
        return None if moved_on else last
    if twin := next((other for other in before if here.birth and other.birth == here.birth), None):
        return twin  # restored with its times, or on a disk that gives new inodes at every mount
    from seasoned.base.git import GitError

    try:
        return next(iter(sharing_history(here, before)), None)
    except (GitError, TimeoutError):
        return before[0]  # in doubt, the memory stays available


def _is_nearby(gone: Location, here: Location) -> bool:
    """Whether the folder that left `gone` still exists, near its old place or near `here`. A rename keeps its inode."""
    deadline = time.monotonic() + SEARCH_SECONDS
    queue = [(folder, 1) for folder in dict.fromkeys(os.path.dirname(each.root) for each in (gone, here))]
    for folder, depth in queue if gone.birth else ():
        try:
            with os.scandir(folder) as entries:
                inside = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
        except OSError:
            continue
        for root in (entry.path for entry in inside if entry.inode() == gone.folder[0]):
            if is_present(gone._replace(root=root, path=root + gone.path.removeprefix(gone.root))):
                return True
        if time.monotonic() > deadline:
            break
        # On a Mac, looking into the home's Documents or Desktop would ask the user for permission.
        if depth < SEARCHED_DEPTH and folder != os.path.expanduser("~"):
            queue += [(entry.path, depth + 1) for entry in inside if not os.path.exists(f"{entry.path}/.git")]
    return False


def _is_repository(location: Location) -> bool:
    return bool(location.path != location.root)


def _stamp(path: str, is_repository: bool) -> tuple[int, str]:
    """A folder's inode and birth. The inode is 0 if the folder is missing."""
    try:
        status = os.stat(path)
    except OSError:
        return 0, ""
    return status.st_ino, _repository_birth(path) if is_repository else _folder_birth(path, status)


def _repository_birth(git_dir: str) -> str:
    """The time of something that git writes when it makes a repository, and then leaves alone."""
    for name in ("description", "objects/info"):
        try:
            return str(os.stat(os.path.join(git_dir, name)).st_mtime_ns)
        except OSError:
            continue
    return ""


def _folder_birth(path: str, status: os.stat_result) -> str:
    """The creation time, or on Linux, where Python gives none, the inode's generation number."""
    if sys.platform != "linux":
        return str(getattr(status, "st_birthtime", ""))
    import fcntl

    try:
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            generation = fcntl.ioctl(folder, FS_IOC_GETVERSION, bytes(8))
        finally:
            os.close(folder)
    except OSError:
        return ""
    return generation.hex() if any(generation) else ""


def _marks(git_dir: str | None) -> list[str]:
    """Read from git's files. The reflog starts with the first commit, or with the one that was cloned."""
    if not git_dir:
        return []
    branch = _start_of(git_dir, "HEAD").removeprefix("ref: ").strip()
    commits = [
        *_start_of(git_dir, "logs/HEAD").partition("\t")[0].split()[:2],
        *_start_of(git_dir, "packed-refs").partition("\n")[2].split()[:1],
        _start_of(git_dir, branch).strip() if branch.startswith("refs/") else branch,
    ]
    remotes = []
    for section in _start_of(git_dir, "config").split("[remote ")[1:]:
        address = section.partition("\n[")[0].partition("url = ")[2].partition("\n")[0].strip()
        # One remote has an ssh and an https address, and an address may hold a password.
        place = address.rpartition("://")[2].rpartition("@")[2].replace(":", "/").rstrip("/").removesuffix(".git")
        remotes += [f"remote:{fingerprint(place.lower())}"] if place else []
    return list(dict.fromkeys([*filter(_is_commit, commits), *remotes]))


def _is_commit(word: str) -> bool:
    return len(word) in (40, 64) and not word.strip("0123456789abcdef") and bool(word.strip("0"))


def _head_by_git(git_dir: str) -> list[str]:
    """For a repository that keeps its references in git's binary format."""
    from seasoned.base.git import Git, GitError

    try:
        return [Git(git_dir, own=False).line("rev-parse", "--verify", "HEAD")]
    except GitError:
        return []


def _start_of(git_dir: str, name: str) -> str:
    return read_start(os.path.join(git_dir, name), READ_BYTES)


def _load(file: str) -> Location | None:
    saved = read_object(file)
    return Location._make(saved[name] for name in Location._fields) if saved.keys() >= {*Location._fields} else None
