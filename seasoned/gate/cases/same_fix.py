"""Finds the cases that hold the same fix as a new one, also after an amend, a squash or a partial commit."""

import re
from functools import lru_cache
from typing import NamedTuple

from seasoned.base.git import Git, GitError
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.memory.store.records import Case

SAME_FIX = 0.5  # of the changed lines of the smaller solution: an amended line still removes the same old line


class _Solution(NamedTuple):
    lines: frozenset[tuple[str, str]]  # each added or removed line, with its file
    files: frozenset[tuple[str, str]]  # each changed file, with a hash of what it became


def is_same_fix(snapshots: Snapshots, case: Case, other: Case) -> bool:
    ours, theirs = (_solution(snapshots.git.git_dir, each.start, each.end or each.start) for each in (case, other))
    shared = ours.lines & theirs.lines
    if shared and len(shared) >= SAME_FIX * min(len(ours.lines), len(theirs.lines)):
        return True
    # Where other work was mixed into both, a file that they leave alike, or the same new tests, still shows it.
    if {path for path, _ in ours.files & theirs.files} & {path for path, _ in shared}:
        return case.origin != other.origin
    tests = set(case.overlay) & set(other.overlay)
    return any(
        (text := snapshots.read(case.start, path)) and text == snapshots.read(other.start, path) for path in tests
    )


@lru_cache(maxsize=1024)
def _solution(git_dir: str, start: str, end: str) -> _Solution:
    """Empty where a snapshot is gone."""
    try:
        diff = Git(git_dir)("diff-tree", "-r", "-p", "-U0", "--full-index", start, end).decode(errors="replace")
    except GitError:
        diff = ""
    lines, files = set[tuple[str, str]](), set[tuple[str, str]]()
    for part in re.split(r"(?m)^diff --git ", diff)[1:]:
        header, _, hunks = part.partition("\n@@")
        path = header.partition("\n")[0]
        files.update((path, blob) for blob in re.findall(r"(?m)^index \w+\.\.(\w+)", header))
        lines.update((path, "".join(line.split())) for line in re.findall(r"(?m)^[-+].*\w.*", hunks))
    return _Solution(frozenset(lines), frozenset(files))
