"""How many cases a repository's history yields, and whether each one tells the real commit from no change.

python -m benchmarks.from_git CHECKOUT --check "COMMAND" [--commits 40]
"""

import os
import time
from collections import Counter
from unittest.mock import patch

from benchmarks.measure import parser_for, scratch_home
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.checks.sandbox.workspace import open_workspace
from seasoned.gate.cases.from_git import mine_history
from seasoned.gate.cases.grade import grade
from seasoned.gate.cases.manage import given_check
from seasoned.memory.store.records import Case
from seasoned.memory.store.store import Scope


def replayed(scope: Scope, case: Case, with_the_commit: bool) -> bool | None:
    """Grade a replay that makes the commit's own change, or none."""
    with open_workspace(scope.project, case.start, scope.settings) as workspace:
        if with_the_commit and case.end:
            patch_text = Snapshots(scope.project).git("diff-tree", "-p", "--binary", case.start, case.end).decode()
            applied = workspace.run("git apply", stdin=patch_text)
            if applied.exit_code:
                raise SystemExit(f"Cannot apply {case.commit}: {applied.output}")
        return grade(case, workspace).passed


def measure(scope: Scope, command: str, commits: int) -> None:
    began = time.perf_counter()
    attempts = list(mine_history(scope, given_check(scope, command), commits))
    cases = [attempt.case for attempt in attempts if attempt.case]
    print(f"{len(cases)} cases from {len(attempts)} commits in {time.perf_counter() - began:.0f} s")
    for loss, count in Counter(attempt.loss for attempt in attempts if attempt.loss).most_common():
        print(f"  lost {count:>3}  {loss}")
    for name, relocate in (("at the project's path", False), ("relocated", True)):
        scope.settings.sandbox.relocate = relocate
        real = sum(replayed(scope, case, with_the_commit=True) is True for case in cases)
        empty = sum(replayed(scope, case, with_the_commit=False) is False for case in cases)
        total = len(cases)
        print(f"  {name}: real commit passes {real} of {total}, empty change fails {empty} of {total}", flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("checkout", help="a repository whose dependencies are installed")
    parser.add_argument("--check", required=True)
    parser.add_argument("--commits", type=int, default=40)
    options = parser.parse_args(arguments)
    real_home = os.path.expanduser("~")  # the project's toolchain may live there
    with scratch_home(), patch.dict(os.environ, HOME=real_home):
        measure(Scope.open(options.checkout), options.check, options.commits)


if __name__ == "__main__":
    main()
