"""Finds where an imported episode began and ended, since nobody took snapshots of it.

A transcript's edits name lines that were there before and lines that they wrote. The work ended at the first commit
that brings the written lines, on any branch, and began at its parent if that holds the earlier ones.

Work gives no case if it was not yet committed, was done only through shell commands, or shares its files with other
work in one commit. The checks run with today's dependencies, so a failure says nothing about the episode.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.git import Git, GitError, split_paths
from seasoned.base.paths import EVERYWHERE, Project
from seasoned.base.redact import CUT, MARK
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.cases.authorship import named_by
from seasoned.gate.cases.from_git import MAX_FILES
from seasoned.llm.budget import today
from seasoned.memory.store.records import Step
from seasoned.memory.store.store import Scope

COMMITTED_WITHIN = 3 * 86400  # seconds after the last edit
DAILY_MINUTES, TIME_FACT = 10, "recovery_time"
MOST_TRIED = 12  # commits
# Less than all, because formatters and commands rewrite some lines unseen.
SHARE_AT_THE_START = 0.9  # of the lines that the edits found in place
SHARE_AT_THE_END = 0.8  # of the lines that they wrote
SHARE_OF_THE_COMMIT = 0.8  # of its new lines in the edited files, which the episode must have written
PATCHED_FILE = re.compile(r"\*\*\* (?:Add|Update|Delete) File: (.+)")

FileLine = tuple[str, str]  # a path, and a line without its white space


@dataclass
class Edits:
    found: set[FileLine] = field(default_factory=set)
    written: set[FileLine] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    partly_known: set[str] = field(default_factory=set)  # files of which an edit was too long to be stored whole
    first: float = 0
    last: float = 0


class Landing(NamedTuple):
    """The commits before and after an episode's work."""

    start: str
    end: str
    is_alone: bool  # between the two, the files that it edited got little else


def recover_snapshots(project: Project, steps: list[Step]) -> tuple[str, str] | None:
    """Snapshots of the start and the end, which differ only in files that the episode's steps name."""
    landing = find_landing(project, steps)
    if not landing or not landing.is_alone:
        return None
    snapshots = Snapshots(project)
    try:
        start, end = snapshots.of_commit(landing.start), snapshots.of_commit(landing.end)
    except GitError:  # a partial clone may lack old files
        return None
    changed = snapshots.changed(start, end)
    own = named_by(steps, changed)
    return (snapshots.overlay(start, end, set(changed) - set(own)), end) if len(own) <= MAX_FILES else None


def find_landing(project: Project, steps: list[Step]) -> Landing | None:
    edits = _edits(steps)
    if not project.git_dir or not edits.written:
        return None
    try:
        return next(_landings(Git(project.git_dir, own=False), edits), None)
    except GitError:
        return None


def _landings(git: Git, edits: Edits) -> Iterator[Landing]:
    @cache
    def lines_of(blob: str) -> set[str]:
        return set(map(_bare, git("cat-file", "blob", blob).decode(errors="replace").split("\n"))) - {""}

    @cache
    def lines_at(commit: str) -> set[FileLine]:
        listed = (entry.split("\t", 1) for entry in split_paths(git("ls-tree", "-z", commit, "--", *edits.paths)))
        return {(path, line) for facts, path in listed if " blob " in facts for line in lines_of(facts.split()[2])}

    commits = _commits_after(git, edits)
    for number, (first, start) in enumerate(commits):
        before = lines_at(start)
        new = edits.written - before
        if not new & lines_at(first) or _share(edits.found, before) < SHARE_AT_THE_START:
            continue
        for end, _ in commits[number:]:  # the work may have been committed in parts
            if _share(new, lines_at(end)) >= SHARE_AT_THE_END and not git("rev-list", "-1", first, f"^{end}", "--"):
                brought = {line for line in lines_at(end) - before if line[0] not in edits.partly_known}
                yield Landing(start, end, _share(brought, edits.written) >= SHARE_OF_THE_COMMIT)


def _commits_after(git: Git, edits: Edits) -> list[tuple[str, str]]:
    """The commits that change the edited files, each with its parent. An original comes before its rebased copies."""
    since = int(edits.first)
    options = ("--all", "--reflog", "--no-merges", "--full-history", "--no-show-signature", f"--since=@{since}")
    log = git.line("log", *options, "--date-order", "--reverse", "--format=%at %ct %H %P", "--", *edits.paths)
    rows = [words for line in log.splitlines() if len(words := line.split()) == 4]
    rows.sort(key=lambda row: (int(row[0]), int(row[1])))
    timely = [(commit, parent) for at, _, commit, parent in rows if since <= int(at) <= edits.last + COMMITTED_WITHIN]
    return timely[:MOST_TRIED]


def _edits(steps: list[Step]) -> Edits:
    edits = Edits()
    ever_written: set[FileLine] = set()
    for step in steps:
        inside = [path for path in step.input.split("\n") if path and not os.path.isabs(path) and path[:3] != "../"]
        if step.kind != "edit" or step.failed or not inside:
            continue
        edits.first, edits.last = edits.first or step.time, step.time
        edits.paths.update(inside)
        signed = [(sign, line) for sign, line in _signed_lines(step) if line[0] in inside]
        kept, removed, added = ({line for each, line in signed if each == sign} for sign in " -+")
        edits.found |= {line for line in (kept | removed) - ever_written if line[0] not in edits.partly_known}
        edits.written = (edits.written - (removed - added)) | (added - removed)
        ever_written |= added - removed
        edits.partly_known.update(inside if CUT in step.output else set(inside) - {line[0] for _, line in signed})
    return edits


def _signed_lines(step: Step) -> Iterator[tuple[str, FileLine]]:
    """The whole lines of an edit, each with its sign as in a diff."""
    paths = step.input.split("\n")
    head, cut, tail = step.output.partition(CUT)
    for part in (head.split("\n")[:-1], tail.split("\n")[1:]) if cut else (head.split("\n"),):
        path = paths[0] if len(paths) == 1 else ""
        for number, line in enumerate(part):
            if named := PATCHED_FILE.match(line):
                path = max((each for each in paths if f"/{named[1]}".endswith(f"/{each}")), key=len, default=path)
            elif path and line[:1] in (" ", "-", "+") and _bare(line[1:]) and MARK not in line:
                # A replaced text may begin and end in mid-line, which a patch never does.
                is_inner = 0 < number < len(part) - 1 and part[number - 1][:1] == line[0] == part[number + 1][:1]
                if is_inner or line[0] != "-" or "*** " in head[:200]:
                    yield line[0], (path, _bare(line[1:]))


def _bare(line: str) -> str:
    return "".join(line.split())


def _share(wanted: set[FileLine], present: set[FileLine]) -> float:
    return len(wanted & present) / len(wanted) if wanted else 1


@contextmanager
def within_todays_time(scope: Scope) -> Iterator[None]:
    """Months of imported work could otherwise keep a laptop running test suites for hours."""
    day, seconds = scope.store.fact(EVERYWHERE, TIME_FACT, ["", 0])
    seconds, began = seconds if day == today() else 0, time.monotonic()
    if seconds >= DAILY_MINUTES * 60:
        raise SeasonedError(
            f"Making cases from imported work has had today's {DAILY_MINUTES} minutes, and goes on tomorrow."
        )
    try:
        yield
    finally:
        scope.store.set_fact(EVERYWHERE, TIME_FACT, [today(), seconds + time.monotonic() - began])
