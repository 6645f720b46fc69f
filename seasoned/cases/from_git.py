"""Cases from history: a commit that changes code and tests, where the tests fail before it and pass after it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.cases.admission import admit, loss_of, objection
from seasoned.cases.history import Commit, recent_commits
from seasoned.cases.losses import Loss
from seasoned.cases.tasks import MAX_TASK_CHARS
from seasoned.checks.excerpts import clip
from seasoned.checks.running import Bench
from seasoned.checks.scrutiny import scrutinise
from seasoned.checks.testfiles import is_test_file, own_files
from seasoned.store.records.cases import Case
from seasoned.store.records.checks import Check
from seasoned.store.scope import Scope

MAX_FILES = 40  # a larger commit is rarely one task that its message describes


class Attempt(NamedTuple):
    commit: str
    case: Case | None
    loss: Loss | None = None
    evidence: str = ""


def mine_history(
    scope: Scope, check: Check, commits: int, again: bool = False, progress: Callable[[int, int], None] | None = None
) -> Iterator[Attempt]:
    """Try each recent commit that has not been tried with this check. Each outcome is stored before it is given."""
    store, project = scope.store, scope.project.id
    bench = Bench(scope.project, scope.settings)
    if again:
        store.execute("DELETE FROM tried_commits WHERE project = ? AND loss != ''", project)
    done = store.execute(
        """SELECT "commit" FROM tried_commits WHERE project = ?1 AND (command = ?2 OR loss = '')
        UNION SELECT "commit" FROM cases WHERE project = ?1""",
        *(project, str(check)),
    )
    tried = {commit for (commit,) in done}
    waiting = [commit for commit in recent_commits(scope.project, commits) if commit.id not in tried]
    for number, commit in enumerate(waiting):
        if progress:
            progress(number, len(waiting))
        attempt = _attempt(scope, bench, commit, check)
        if attempt.case:
            if store.cases.count('project = ? AND "commit" = ?', project, commit.id):
                continue  # another run was quicker
            admit(scope, bench, attempt.case)
        store.execute(
            "REPLACE INTO tried_commits VALUES (?, ?, ?, ?)", project, commit.id, str(check), attempt.loss or ""
        )
        yield attempt


def _attempt(scope: Scope, bench: Bench, commit: Commit, check: Check) -> Attempt:
    if loss := _ruled_out(commit, check):
        return Attempt(commit.id, None, loss)
    end = bench.snapshots.of_commit(commit.id)
    [result] = results = bench.run(end, [check])
    if result.doubt == "no-sandbox":
        raise SeasonedError(result.evidence)
    if loss := loss_of(results):
        return Attempt(commit.id, None, loss, result.evidence)
    scrutiny = scrutinise(bench, bench.snapshots.of_commit(commit.parent), end, results)
    if loss := objection(bench, scrutiny, end):
        return Attempt(commit.id, None, loss)
    case = Case(
        project=scope.project.id,
        root=scope.project.root,
        origin="git",
        task=clip(commit.message, MAX_TASK_CHARS),
        start=scrutiny.start,
        end=end,
        overlay=scrutiny.overlay,
        checks=[check],
        commit=commit.id,
    )
    return Attempt(commit.id, case)


def _ruled_out(commit: Commit, check: Check) -> Loss | None:
    own = own_files(check)
    tests = [path for path in commit.paths if is_test_file(path) or path in own]
    if not tests:
        return Loss.NO_TESTS_CHANGED
    if len(tests) == len(commit.paths):
        return Loss.NO_CODE_CHANGED
    if len(commit.paths) > MAX_FILES:
        return Loss.TOO_LARGE
    return None if commit.message else Loss.NO_TASK
