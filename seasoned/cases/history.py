"""Reading a repository's commits. Nothing here writes to it."""

import re
import subprocess
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.project import Project

_TRAILER = re.compile(r"(?im)^(?:[\w-]+-by|change-id|pr-url):.*\n?")


class Commit(NamedTuple):
    id: str
    parent: str
    message: str
    paths: list[str]


def recent_commits(project: Project, count: int) -> list[Commit]:
    """Newest first, without merges and without commits whose parent is not here."""
    log = _git(project, "log", f"-{count}", "--no-merges", "--no-renames", "--no-show-signature", "--no-relative",
               "--encoding=UTF-8", "--name-only", "-z", "--format=%x00%x00%x00%H %P%n%B", "HEAD", "--")  # fmt: skip
    commits = []
    for entry in filter(None, re.split("\0{3,}", log)):
        head, *paths = entry.split("\0")
        ids, _, message = head.partition("\n")
        commit, _, parent = ids.strip().partition(" ")
        if parent:
            changed = [path.removeprefix("\n") for path in paths if path.strip()]
            commits.append(Commit(commit, parent, _TRAILER.sub("", message).strip(), changed))
    return commits


def commit_before(project: Project, moment: float) -> str | None:
    """What HEAD's line ended in at that time."""
    try:
        return (
            _git(project, "rev-list", "-1", "--first-parent", f"--before=@{int(moment)}", "HEAD", "--").strip() or None
        )
    except SeasonedError:
        return None


def _git(project: Project, *arguments: str) -> str:
    if not project.git_dir:
        raise SeasonedError(f"{project.root} is not a git repository. `seasoned cases add` makes a case without one.")
    done = subprocess.run(
        ["git", "--git-dir", project.git_dir, *arguments],
        cwd=project.root,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise SeasonedError(
            f"Cannot read this repository's history ({done.stderr.strip()[:200]}). Has it a commit yet?"
        )
    return done.stdout
