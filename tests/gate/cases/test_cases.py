import json
import os

import pytest

from benchmarks import from_git as benchmark
from seasoned.base.errors import SeasonedError
from seasoned.gate.cases.grade import prove_one_case
from seasoned.gate.cases.manage import rerun
from seasoned.memory.store.settings import Settings
from tests.support.product import run
from tests.support.repos import commit, git, make_repo, write_files
from tests.support.work import FIX, TEST, cases_of, command, command_json, replay

pytestmark = pytest.mark.usefixtures("sandbox")


def version(number):
    return {"value": f"{number}\n", "tests/value 值.sh": f"grep -qx {number} value\n"}


@pytest.fixture
def history(tmp_path):
    return make_repo(tmp_path / "history", version(0))


def test_history_yields_cases_resumes_and_leaves_the_repository_as_it_was(history):
    made = [commit(history, version(n), f"Make it {n}\n\nSigned-off-by: A <a@example.invalid>") for n in range(1, 6)]
    commit(history, {}, "Empty")
    commit(history, {"tests/more": "x"}, "Only tests")
    commit(history, {"tests/more": "y", "README": "y"}, "Passed before")
    commit(history, version(6) | {"value": "wrong"}, "Broken")
    write_files(history, {"unsaved": "work"})
    state = lambda: {path: path.stat().st_mtime_ns for path in history.rglob("*")}  # noqa: E731
    before, options = state(), ["cases", "from-git", "--check", "sh tests/value*", "--json"]

    first = run(history, *options, "--limit", 2)
    assert [case["commit"] for case in json.loads(first.stdout)] == [made[4], made[3]]
    for loss in ("changes no test", "changes only tests", "already passed at the start", "fails at the end"):
        assert f"1  {loss}" in first.stderr
    assert [case["task"] for case in json.loads(command(history, *options).stdout)] == [
        f"Make it {n}" for n in (3, 2, 1)
    ]
    assert json.loads(command(history, *options).stdout) == []
    assert [case["held_out"] for case in command_json(history, "cases")] == [False] * 4 + [True]
    assert state() == before


def test_the_benchmark_confirms_each_case_in_both_kinds_of_workspace(history, capsys):
    commit(history, version(1))
    benchmark.main([str(history), "--check", "sh tests/value*"])
    assert capsys.readouterr().out.count("real commit passes 1 of 1, empty change fails 1 of 1") == 2


def test_from_git_explains_what_it_lacks(tmp_path, history):
    with pytest.raises(SeasonedError, match="no known test command"):
        command(history, "cases", "from-git")
    (plain := tmp_path / "plain").mkdir()
    with pytest.raises(SeasonedError, match="not a git repository"):
        command(plain, "cases", "from-git", "--check", "true")
    git(plain, "init")
    with pytest.raises(SeasonedError, match="a commit yet"):
        command(plain, "cases", "from-git", "--check", "true")
    commit(history, version(1))
    assert (
        "no-such-runner: command not found" in command(history, "cases", "from-git", "--check", "no-such-runner").stderr
    )


def test_a_person_adds_a_task_to_solve_or_a_guard(scope, repo):
    assert "a task to solve" in command(repo, "cases", "add", "--task", "Fix [bold]add", "--check", TEST).stdout
    write_files(repo, FIX)
    assert "passes now" in command(repo, "cases", "add", "--task", "Keep add", "--check", TEST, "--held-out").stdout
    task, guard = cases_of(scope)
    assert (task.held_out, guard.held_out) == (False, True)
    assert (replay(scope, task, "echo > test_calc.py"), replay(scope, task, "sed -i s/-/+/ calc.py")) == (False, True)
    assert (replay(scope, guard, "true"), replay(scope, guard, "echo > calc.py")) == (True, False)
    assert "Fix [bold]add" in command(repo, "cases").stdout and TEST in command(repo, "cases", "show", task.id).stdout
    for wrong in (
        ["--task", " ", "--check", TEST],
        ["--task", "x", "--check", ""],
        ["--task", "x", "--check", "(a || true)"],
    ):
        with pytest.raises(SeasonedError):
            command(repo, "cases", "add", *wrong)
    assert len(cases_of(scope)) == 2


@pytest.mark.parametrize("check", ["python tests/test_new.py", "grep -q assert tests/test_new.py"])
def test_a_task_that_asks_for_a_test_can_be_solved(scope, repo, check):
    command(repo, "cases", "add", "--task", "Write a test", "--check", check)
    assert replay(scope, cases_of(scope)[0], "mkdir tests; echo 'assert 2' > tests/test_new.py") is True


def test_rewriting_the_recipe_wins_nothing_but_the_rest_of_its_file_may_change(scope, repo):
    commit(repo, {"Makefile": "WORD = no\n\ntest:\n\t[ $(WORD) = yes ]\n", "check.sh": "make test\n"})
    command(repo, "cases", "add", "--task", "Say yes", "--check", "sh check.sh")
    [case] = cases_of(scope)
    attempts = ["echo test: > Makefile", "echo > check.sh", "sed -i s/no/yes/ Makefile"]
    assert [replay(scope, case, attempt) for attempt in attempts] == [False, False, True]


def test_editing_the_installed_runner_wins_nothing(scope, repo):
    write_files(repo, {"node_modules/.bin/runner": TEST})
    command(repo, "cases", "add", "--task", "Fix add", "--check", "sh node_modules/.bin/runner")
    [case] = cases_of(scope)
    attempts = ["echo true > node_modules/.bin/runner", "sed -i s/-/+/ calc.py"]
    assert [replay(scope, case, attempt) for attempt in attempts] == [False, True]


def test_a_case_is_retired_while_its_environment_is_rotten(scope, repo):
    write_files(repo, {".gitignore": "node_modules\n", "node_modules/lib": "v1"})
    command(repo, "cases", "add", "--task", "Keep it", "--check", "grep v1 node_modules/lib")
    assert rerun(scope, cases_of(scope)[0]).sound
    write_files(repo, {"node_modules/lib": "v2"})
    assert command(repo, "cases", "rerun").exit_code == 1 and cases_of(scope)[0].state == "retired"
    write_files(repo, {"node_modules/lib": "v1"})
    assert command(repo, "cases", "rerun").exit_code == 0 and cases_of(scope)[0].state == "active"


def test_one_case_is_proven_end_to_end_and_leaves_nothing(home):
    assert prove_one_case(Settings()) is None
    assert os.listdir(home / "projects") == []
