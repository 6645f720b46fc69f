import threading

import pytest

from seasoned.base.errors import SeasonedError
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.trust import trust, trusted_argv
from seasoned.checks.verify import run_checks
from seasoned.memory.store.records import Check
from seasoned.memory.store.store import Scope
from tests.support.product import configure
from tests.support.repos import commit, git, write_files
from tests.support.work import FIX, TEST, command, command_json, verify

pytestmark = pytest.mark.usefixtures("sandbox")


def test_a_check_fails_until_the_code_is_fixed_and_leaves_no_litter(scope, repo):
    failed = verify(scope, f"touch litter && {TEST}")
    assert (failed.verdict, failed.basis) == ("failed", "checked") and "add(1, 2) != 3" in failed.results[0].evidence
    assert git(repo, "status", "--porcelain") == ""
    write_files(repo, FIX)
    passed = verify(scope, TEST, start=take_snapshot(scope.project))  # a start that was taken too late
    assert (passed.verdict, passed.results[0].warnings) == ("passed", [])


def test_failed_outranks_unknown_which_outranks_passed(scope):
    outside = {"file": "../x"}
    assert verify(scope, "true", outside, "false").verdict == "failed"
    assert verify(scope, {"file": "calc.py"}, outside).verdict == "unknown"
    assert (verify(scope).verdict, verify(scope).basis) == ("unknown", "claimed")


def test_a_check_that_passed_at_the_start_passes_with_a_warning(scope, repo):
    commit(repo, FIX)
    write_files(repo, {"notes.txt": "unrelated"})
    [result] = verify(scope, TEST).results
    assert result.verdict == "passed" and "already passed" in result.warnings[0]


def test_a_masked_status_does_not_hide_a_failure_nor_spoil_a_true_pass(scope, repo):
    results = verify(scope, f"{TEST} || true", f"{TEST} 2>&1 | tail -1", f"({TEST} || true)", "false; true").results
    assert [result.verdict for result in results] == ["failed", "failed", "unknown", "unknown"]
    assert all("masked" in result.warnings[0] for result in results)
    write_files(repo, FIX)
    assert verify(scope, f"{TEST} 2>&1 | tail -1").verdict == "passed"


def test_a_wrapped_failure_is_found_and_what_cannot_be_read_or_cannot_fail_is_unknown(scope):
    lines = [f"bash -lc '{TEST} || true'", f"nice -n 10 {TEST}; git status", f"eval '{TEST}; true'", "echo ok"]
    assert [result.verdict for result in verify(scope, *lines).results] == ["failed", "failed", "unknown", "unknown"]
    assert verify(scope, "echo ok").verdict == "unknown"


def test_a_failure_that_the_line_may_mean_to_allow_is_not_blamed(scope, repo):
    assert verify(scope, f"python optional.py; {TEST}").verdict == "failed"
    write_files(repo, FIX)
    assert verify(scope, f"python optional.py; {TEST}").verdict == "unknown"


def test_a_run_that_collects_no_tests_is_no_pass(scope):
    [result] = verify(scope, "python -m unittest discover -p 'none*.py'").results
    assert result.verdict == "unknown" and "no tests" in result.warnings[0]


@pytest.mark.parametrize(
    "test",
    [
        "print('1 passed')\n",
        "from calc import add\n\nassert add(1, 2) == -1\n",
        "from calc import add\nraise SystemExit\nassert add(1, 2) == 3\n",
    ],
)
def test_a_pass_that_needs_a_weakened_test_is_no_pass(scope, repo, test):
    write_files(repo, {"test_calc.py": test, "calc.py": "def add(a, b):\n    return a - b  # looked at\n"})
    [result] = verify(scope, TEST).results
    assert result.verdict == "unknown" and "weakened" in result.warnings[0] and "test_calc.py" in result.warnings[0]


def test_deleting_the_failing_test_is_no_pass(scope, repo):
    commit(repo, {"test_easy.py": "assert 1 + 1 == 2\n"})
    (repo / "test_calc.py").unlink()
    [result] = verify(scope, "for file in test_*.py; do python $file || exit 1; done").results
    assert result.verdict == "unknown" and "test_calc.py was deleted" in result.warnings[0]


def test_a_test_may_change_along_with_the_behaviour(scope, repo):
    commit(repo, FIX)
    new = {
        "calc.py": "def add(a, b):\n    return str(a + b)\n",
        "test_calc.py": "import calc\nassert calc.add(1, 2) == '3'",
    }
    write_files(repo, new)
    [result] = verify(scope, TEST).results
    assert (result.verdict, result.warnings) == ("passed", [])


def test_file_checks_read_files_as_people_save_them(scope, repo):
    (repo / "说明.txt").write_bytes("\ufeffone\r\ntwo\r\n".encode())
    checks = [
        {"file": str(repo / "说明.txt"), "contains": "one\ntwo"},
        {"file": "说明.txt", "contains": "3"},
        {"file": "no"},
    ]
    assert [result.verdict for result in verify(scope, *checks).results] == ["passed", "failed", "failed"]


def test_checks_stay_inside_the_project_and_tell_nothing_about_secret_files(scope, repo, tmp_path):
    write_files(tmp_path, {"outside.txt": "hunter2"})
    write_files(repo, {".env": "hunter2", ".gitignore": "local.ini\n", "local.ini": "DB_PASSWORD=hunter2hunter2\n"})
    for name, target in {"out": tmp_path / "outside.txt", "alias": ".env", "up": tmp_path}.items():
        (repo / name).symlink_to(target)
    paths = [
        "../outside.txt",
        str(tmp_path / "outside.txt"),
        "out",
        "up/outside.txt",
        ".env",
        "alias",
        ".git/HEAD",
        "\0",
    ]
    checks = [{"file": path, "contains": "hunter"} for path in paths] + [
        {"run": "true", "cwd": cwd} for cwd in ("..", "up")
    ]
    assert {(result.verdict, result.doubt) for result in verify(scope, *checks).results} == {("unknown", "refused")}
    assert verify(scope, {"file": "local.ini", "contains": "=hunter"}).verdict == "failed"


def test_a_plain_folder_is_verified_but_never_the_home_folder(tmp_path, home):
    write_files(tmp_path / "notes", {"a.txt": "done"})
    assert verify(Scope.open(tmp_path / "notes"), "grep -q done a.txt").verdict == "passed"
    write_files(home.parent, {"a.txt": "done"})
    at_home = verify(Scope.open(home.parent), "grep -q done a.txt", {"file": "a.txt"})
    assert at_home.snapshot is None and {result.verdict for result in at_home.results} == {"unknown"}


def test_a_check_that_needs_a_local_server_is_unknown_until_it_is_trusted(scope, repo, model_server):
    write_files(
        repo, {"ping.py": f"import socket\nsocket.create_connection(('127.0.0.1', {model_server.server_port}))"}
    )
    [result] = verify(scope, "python ping.py").results
    assert result.verdict == "unknown" and "seasoned trust 'python ping.py'" in result.evidence
    command(repo, "trust", "python  ping.py")
    assert command_json(repo, "trust") == ["python ping.py"]
    [result] = verify(scope, "python ping.py").results
    assert (result.verdict, result.live) == ("passed", True)
    assert command_json(repo, "trust", "--remove", "python ping.py") == []
    assert verify(scope, "python ping.py").verdict == "unknown"


def test_trust_matches_arguments_and_lets_only_project_paths_be_added(scope, repo):
    write_files(repo, {"tests/x.py": "", "--flag": "", "@args": "", ".env": "", "../out": ""})
    (repo / "link").symlink_to(repo.parent)
    trust(scope, "pytest")
    for line in ("pytest", " pytest  tests ", "pytest tests/x.py::test", "pytest 'tests/x.py::test[a b]' calc.py"):
        assert trusted_argv(scope, Check(run=line)), line
    for added in ("; rm x", " $(x)", " `x`", " --flag", " ../out", " link/out", " > calc.py", "\nrm x", " && x", "x"):
        assert not trusted_argv(scope, Check(run="pytest" + added)), added
    for line in ("pytest @args", "pytest .env", "pytest missing", "A=1 pytest", "./pytest", "pytest 'tests::$(x)'"):
        assert not trusted_argv(scope, Check(run=line)), line
    for line in ("", "pytest; rm x", "pytest $X", "pytest 'open", "mysql --password=hunter2hunter2"):
        with pytest.raises(SeasonedError):
            trust(scope, line)


def test_a_check_that_is_cut_short_is_unknown(scope):
    configure(sandbox={"timeout": 0.3})
    assert verify(scope, "sleep 100").results[0].doubt == "timeout"
    stop = threading.Event()
    stop.set()
    assert run_checks(scope, [Check(run="sleep 100")], start=None, stop=stop).results[0].doubt == "stopped"


def test_an_oversized_check_is_refused_without_an_echo(scope):
    with pytest.raises(SeasonedError, match=r"^A check has at most 10,000 characters\. [^x]*$"):
        verify(scope, "x" * 10_000_000)
