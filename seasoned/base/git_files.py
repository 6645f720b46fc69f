"""Asks git which files a project has and when they were committed. What it cannot say in time is left out."""

import hashlib
import os
import re
import threading
import time

from seasoned.base.git import Git, GitError, end, split_paths
from seasoned.base.paths import Project
from seasoned.base.tree import ALWAYS_IGNORED

_LOG = ("log", "-z", "-c", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-follow", "--no-show-signature")
_LOGGED = re.compile(rb"committed (\d+)\0|:[\d :a-f]+ ([0-9a-f]{40,}) [A-Z]+\0([^\0]+)\0")


def listed_files(project: Project, seconds: float) -> tuple[list[str], list[str]]:
    """The tracked files, and the others that are not ignored."""
    if not project.git_dir:
        return [], []
    git, tracked = Git(project.git_dir, project.root, own=False, deadline=time.monotonic() + seconds), []
    try:
        tracked = split_paths(git("ls-files", "-z"))
        ignored = (f"--exclude={pattern}" for pattern in ALWAYS_IGNORED)
        return tracked, split_paths(git("ls-files", "-z", "--others", "--exclude-standard", *ignored))
    except (GitError, TimeoutError):
        return tracked, []


def commit_times(project: Project, contents: dict[str, bytes], seconds: float) -> dict[str, float]:
    """When each tracked file was last committed, for those that still have that content.

    The contents are compared here, since `git status` would run the repository's filters.
    """
    if not (project.git_dir and contents):
        return {}
    process = Git(project.git_dir, project.root, own=False).start(*_LOG, "--format=committed %ct", "--", *contents)
    (timer := threading.Timer(seconds, process.terminate)).start()
    last: dict[str, tuple[float, str]] = {}
    unread, moment = b"", 0.0
    try:  # stop at the oldest commit that matters, and not at the end of a long history
        while len(last) < len(contents) and process.stdout and (more := os.read(process.stdout.fileno(), 2**16)):
            unread += more
            while found := _LOGGED.search(unread):
                unread = unread[found.end() :]
                if found[1]:
                    moment = float(found[1])
                elif (name := os.fsdecode(found[3])) in contents:
                    last.setdefault(name, (moment, found[2].decode()))
    finally:
        timer.cancel()
        end(process)
    return {name: moment for name, (moment, blob) in last.items() if _is_blob(contents[name], blob)}


def _is_blob(content: bytes, blob: str) -> bool:
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    forms = (content, content.replace(b"\r\n", b"\n"))  # git may have converted it at the checkout
    return any(hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form)).hexdigest() == blob for form in forms)
