"""Makes a case of a commit that changes code and tests, where the tests fail before it and pass after it.

Nothing here writes to the repository.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.git import Git, GitError
from seasoned.base.paths import Project
from seasoned.base.text import clip
from seasoned.checks.changed_tests import changed_tests, is_source_with_tests, is_test_file, own_files
from seasoned.checks.run import CheckRunner
from seasoned.checks.tampering import check_tampering
from seasoned.gate.cases.admit import admit_once, no_case_reason, objection
from seasoned.gate.cases.task_text import MAX_TASK_CHARS
from seasoned.memory.store.cases import forget_fruitless_commits, note_tried_commit, tried_commits
from seasoned.memory.store.codes import NoCaseReason
from seasoned.memory.store.records import Case, Check
from seasoned.memory.store.store import Scope

_TRAILER = re.compile(r"(?im)^(?:[\w-]+-by|change-id|pr-url):.*\n?")

MAX_FILES = 40  # a larger commit is rarely one task that its message describes


class Commit(NamedTuple):
    id: str
    parent: str
    message: str
    paths: list[str]


def recent_commits(project: Project, count: int) -> list[Commit]:
    """The latest commits, newest first, without merges and without commits whose parent is missing."""
    log = _git(project, "log", f"-{count}", "--no-merges", "--no-renames", "--no-show-signature", "--no-relative",
               "--encoding=UTF-8", "--name-only", "-z", "--format=%x00%x00%x00%H %P%n%B", "HEAD", "--")  # fmt: skip
    commits = []
    for entry in filter(None, re.split("\0{3,}", log)):
        head, *paths = entry.split("\0")
        ids, _, message = head.partition("\n")
        commit, _, parent = ids.strip().partition(" ")
        if parent:
            changed = [path.removeprefix("\n") for path in paths if path.strip()]
            commits.append(Commit(commit, parent, _TRAILER.sub("", message.replace("\r\n", "\n")).strip(), changed))
    return commits


def commit_before(project: Project, moment: float) -> str | None:
    """The last commit on HEAD's first-parent line before that time."""
    try:
        found = _git(project, "rev-list", "-1", "--first-parent", f"--before=@{int(moment)}", "HEAD", "--")
    except SeasonedError:
        return None
    return found.strip() or None


def _git(project: Project, *arguments: str) -> str:
    if not project.git_dir:
        raise SeasonedError(f"{project.root} is not a git repository. `seasoned cases add` makes a case without one.")
    try:
        return Git(project.git_dir, project.root, own=False)(*arguments).decode(errors="replace")
    except GitError as error:
        raise SeasonedError(
            f"Cannot read this repository's history ({str(error)[-200:]}). Has it a commit yet?"
        ) from None


class CommitResult(NamedTuple):
    commit: str
    case: Case | None
    loss: NoCaseReason | None = None
    evidence: str = ""


def mine_history(
    scope: Scope, check: Check, commits: int, again: bool = False, progress: Callable[[int, int], None] | None = None
) -> Iterator[CommitResult]:
    """Try each recent commit that has not been tried with this check. Each outcome is stored before it is given."""
    store, project = scope.store, scope.project.id
    runner = CheckRunner(scope.project, scope.settings)
    if again:
        forget_fruitless_commits(store, project)
    tried = tried_commits(store, project, str(check))
    waiting = [commit for commit in recent_commits(scope.project, commits) if commit.id not in tried]
    for number, commit in enumerate(waiting):
        if progress:
            progress(number, len(waiting))
        attempt = _attempt(scope, runner, commit, check)
        if attempt.case:
            if store.cases.count_having(project=project, commit=commit.id):
                continue  # another run was quicker
            if loss := admit_once(scope, runner, attempt.case):
                attempt = CommitResult(commit.id, None, loss)
        note_tried_commit(store, project, commit.id, str(check), attempt.loss)
        yield attempt


def _attempt(scope: Scope, runner: CheckRunner, commit: Commit, check: Check) -> CommitResult:
    if loss := _ruled_out(commit, check):
        return CommitResult(commit.id, None, loss)
    end = runner.snapshots.of_commit(commit.id)
    parent = runner.snapshots.of_commit(commit.parent)
    if not _test_files(commit, check) and not changed_tests(runner.snapshots, parent, end, [check]).paths:
        return CommitResult(commit.id, None, NoCaseReason.NO_TESTS_CHANGED)
    [result] = results = runner.run(end, [check])
    if result.doubt == "no-sandbox":
        raise SeasonedError(result.evidence)
    if loss := no_case_reason(results):
        return CommitResult(commit.id, None, loss, result.evidence)
    tampering = check_tampering(runner, parent, end, results)
    if loss := objection(runner, tampering, end):
        return CommitResult(commit.id, None, loss)
    case = Case(
        project=scope.project.id,
        root=scope.project.root,
        origin="git",
        task=clip(commit.message, MAX_TASK_CHARS),
        start=tampering.start,
        end=end,
        overlay=tampering.overlay,
        checks=[check],
        commit=commit.id,
    )
    return CommitResult(commit.id, case)


def _test_files(commit: Commit, check: Check) -> list[str]:
    own = own_files(check)
    return [path for path in commit.paths if is_test_file(path) or path in own]


def _ruled_out(commit: Commit, check: Check) -> NoCaseReason | None:
    """Why a commit cannot become a case, as far as its paths and its message show."""
    tests = _test_files(commit, check)
    if not tests and not any(map(is_source_with_tests, commit.paths)):
        return NoCaseReason.NO_TESTS_CHANGED
    if len(tests) == len(commit.paths):
        return NoCaseReason.NO_CODE_CHANGED
    if len(commit.paths) > MAX_FILES:
        return NoCaseReason.TOO_LARGE
    return None if commit.message else NoCaseReason.NO_TASK
