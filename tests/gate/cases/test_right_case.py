"""A case proves its own task: not another agent's work, not a stub of a test, and not the same fix twice."""

import json
import os
import shutil

import pytest

from seasoned.gate.cases import admit
from seasoned.gate.cases.from_episode import verify_episode
from seasoned.gate.cases.known_checks import known_checks
from seasoned.gate.cases.manage import rerun
from seasoned.memory.store.records import Episode, Step
from tests.support.agent import Claude, episodes
from tests.support.product import require
from tests.support.repos import commit, git, write_files
from tests.support.work import FIX, TEST, cases_of, command_json, replay, shell, work

pytestmark = pytest.mark.usefixtures("sandbox")


def edit(path):
    return Step(kind="edit", tool="Edit", input=path)


@pytest.mark.parametrize("how", ["edit", "shell", "after the other has stopped"])
def test_of_two_agents_in_one_checkout_only_the_one_that_fixed_the_code_gives_a_case(scope, repo, how):
    writer, fixer = Claude(repo, "writer"), Claude(repo, "fixer")
    writer.prompt("Describe the calculator in the README")
    fixer.prompt("Fix add")
    write_files(repo, {"README.md": "A calculator.\n"})
    writer.edit(repo / "README.md")
    writer.shell("./make-docs")
    writer.shell(TEST)
    if how.startswith("after"):
        writer.stop(), writer.end()
    write_files(repo, FIX)
    fixer.shell("sed -i s/-/+/ calc.py") if how == "shell" else fixer.edit(repo / "calc.py")
    fixer.shell(TEST)
    for agent in [fixer] if how.startswith("after") else [writer, fixer]:
        agent.stop(), agent.end()
    for episode in episodes(scope):
        verify_episode(scope, episode, None)
    assert [case.task for case in cases_of(scope)] == ["Fix add"]


@pytest.mark.parametrize(
    ("other_step", "loss"), [("git pull", "fixed-by-others"), ("sh docs.sh", "fixed-by-others"), ("sh code.sh", "")]
)
def test_a_fix_that_none_of_the_agents_steps_made_gives_no_case(scope, repo, other_step, loss):
    commit(repo, {"docs.sh": "date > docs.txt", "code.sh": "printf 'def add(a, b):\\n    return a + b\\n' > calc.py"})
    steps = edit("README.md"), shell(other_step), shell(f"{TEST} | tail -3"), shell("cat calc.py")
    assert work(scope, repo, FIX | {"README.md": "Hello\n"}, *steps, task="Greet the reader").loss == loss


WRONG, RIGHT = "pub fn double(x: i32) -> i32 { x }\n", "pub fn double(x: i32) -> i32 { x * 2 }\n"
INLINE = """
#[cfg(test)]
mod tests {
    #[test]
    fn doubles() {
        assert_eq!(super::double(2), 4);
    }
}
"""
RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup")  # read before HOME is replaced
STUB = "#[test] fn doubles() {}\n"


@pytest.fixture
def crate(repo, monkeypatch):
    require(shutil.which("cargo"), "cargo is not installed")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    manifest = '[package]\nname = "twice"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    commit(repo, {"Cargo.toml": manifest, "src/lib.rs": WRONG, ".gitignore": "target\nCargo.lock\n"})
    return repo


def writing(text, path="src/lib.rs"):
    return f"cat > {path} <<'END'\n{text}END"


def test_a_test_inside_a_rust_file_is_laid_over_the_start_and_put_back_for_grading(scope, crate):
    work(scope, crate, {"src/lib.rs": RIGHT + INLINE}, shell("cargo test double"))
    [case] = cases_of(scope)
    attempts = [RIGHT.replace("* 2", "+ x"), WRONG + STUB, WRONG + INLINE.replace("4", "2")]
    assert [replay(scope, case, writing(text)) for text in attempts] == [True, False, False]

    # An earlier version stored such a case without the test.
    case.start, case.overlay = scope.store.episodes.get(case.episode).start_snapshot, []
    assert rerun(scope, case).sound is False


def test_a_commit_with_an_inline_test_becomes_a_case(scope, crate):
    commit(crate, {"src/lib.rs": RIGHT + INLINE}, "Double it")
    commit(crate, {"src/lib.rs": "// Twice.\n" + RIGHT + INLINE}, "Comment")
    assert [case["task"] for case in command_json(crate, "cases", "from-git")] == ["Double it"]


def documented(operator, answer):
    example = f'    """\n    >>> add(2, 2)\n    {answer}\n    """\n' if answer else ""
    return {"calc.py": f"def add(a, b):\n{example}    return a {operator} b\n"}


@pytest.mark.parametrize("answer_before", [None, 5])
def test_a_doctest_that_came_with_the_work_gives_no_case(scope, repo, answer_before):
    commit(repo, documented("-", answer_before))
    check = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest --doctest-modules calc.py"
    assert work(scope, repo, documented("+", 4), shell(check)).loss == "tests-in-source"


def test_editing_a_doctest_wins_nothing(scope, repo):
    commit(repo, documented("-", 4))
    work(scope, repo, documented("+", 4), shell("python -m doctest calc.py"))
    [case] = cases_of(scope)
    edits = ["sed -i 's/a - b/a + b/' calc.py", "sed -i 's/^    4/    0/' calc.py"]
    assert [replay(scope, case, each) for each in edits] == [True, False]


FILTERED = [
    *("npm test -- base", "npm run test:unit", "pnpm --filter web test", "npx vitest run base", "npx jest -o"),
    *("cargo test double", "cargo test -p core", "cargo test --lib", "go test ./pkg", "go test -run Foo ./..."),
    *("pytest --lf", "pytest -kadd", "python -m unittest calc", "make test TEST=add", "TESTS=add make test"),
    *("mvn -Dtest=Add test", "./gradlew :app:test", "mix test --only slow", "ctest -R add", "node test/base.test.js"),
]
WHOLE = [
    *("npm test", "CI=1 npm run test -- --silent", "npx vitest run", "cargo test --workspace --features json"),
    *("go test -race -count=1 ./...", "uv run pytest -q -n 4 tests/", "make -j4 check", "sh scripts/test.sh"),
]


def test_a_command_that_runs_only_some_tests_is_not_the_projects_check(scope, repo):
    write_files(repo, {"package.json": json.dumps({"scripts": {"test": "node --test"}})})
    (repo / "test_calc.py").unlink()
    first = {}
    for line in FILTERED + WHOLE:
        scope.store.episodes.delete_having(project=scope.project.id)
        episode = scope.store.episodes.save(Episode(project=scope.project.id, root=str(repo), source="hook"))
        scope.store.add_steps(episode.id, [shell(line)])
        first[line] = known_checks(scope)[0]
    assert first == dict.fromkeys(FILTERED, "npm test") | {line: line for line in WHOLE}


NEW_TEST = {"test_calc.py": "import calc\nassert calc.add(2, 3) == 5\n"}
NOTES = "".join(f"Note {number}\n" for number in range(20))
COMMITTED = {
    "as it was": {},
    "amended": {"calc.py": "def add(a, b):\n    return sum((a, b))\n", "test_calc.py": NEW_TEST["test_calc.py"] * 2},
    "squashed with other work": {"other.txt": NOTES},
    "in part, with other work": {"notes.txt": "", "other.txt": NOTES},
}


@pytest.mark.parametrize("how", COMMITTED)
def test_one_fix_gives_one_case(scope, repo, how):
    work(scope, repo, FIX | NEW_TEST | ({"notes.txt": NOTES} if "part" in how else {}), shell(TEST))
    commit(repo, COMMITTED[how], "Add properly")
    assert command_json(repo, "cases", "from-git", "--check", TEST) == []
    assert [case.origin for case in cases_of(scope)] == ["episode"]


def test_an_episode_whose_commit_is_held_out_is_not_learned_from(scope, repo, monkeypatch):
    monkeypatch.setattr(admit, "HELD_OUT_EVERY", 1)
    commit(repo, FIX | NEW_TEST, "Add properly")
    command_json(repo, "cases", "from-git", "--check", TEST)
    git(repo, "reset", "-q", "--hard", "HEAD~")
    episode = work(scope, repo, FIX | NEW_TEST, shell(TEST))
    assert [(case.origin, case.episode, case.held_out) for case in cases_of(scope)] == [("git", episode.id, True)]


def test_a_commit_is_not_held_out_once_its_episode_was_learned_from(scope, repo, monkeypatch):
    monkeypatch.setattr(admit, "HELD_OUT_EVERY", 1)
    assert work(scope, repo, FIX | NEW_TEST, edit("calc.py")).loss == "no-check"
    commit(repo, {}, "Add properly")
    command_json(repo, "cases", "from-git", "--check", TEST)
    assert [(case.origin, case.held_out) for case in cases_of(scope)] == [("git", False)]


def test_the_same_fix_made_twice_stays_on_one_side_of_the_held_out_line(scope, repo, monkeypatch):
    monkeypatch.setattr(admit, "HELD_OUT_EVERY", 2)
    for _ in range(2):
        git(repo, "reset", "-q", "--hard")
        work(scope, repo, FIX, shell(TEST))
    assert [case.held_out for case in cases_of(scope)] == [False, False]
