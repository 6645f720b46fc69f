"""Failures that are not the work's are unknown, and those that are stay failed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from seasoned.base.error_lines import fail_alike
from seasoned.base.errors import SeasonedError
from seasoned.checks.causes import sandbox_fault
from seasoned.checks.changed_tests import _weakening
from seasoned.checks.sandbox.files import disk_bytes
from seasoned.checks.sandbox.process import Ran
from seasoned.checks.sandbox.scratch import remove_abandoned, scratch_root
from seasoned.cli.checkup import leftover_findings
from seasoned.gate.cases.manage import add_case
from seasoned.memory.store.records import Check
from tests.support.product import configure
from tests.support.repos import commit, git, write_files
from tests.support.work import verify

MOCKED = """from unittest import mock
mock.Mock(side_effect=ConnectionRefusedError(111, "Connection refused"))()
"""
DIG = "import os\nfor _ in range(1100): os.mkdir('deeper'); os.chdir('deeper')\nos.chmod('..', 0)\n"


def test_a_check_that_needs_a_file_which_snapshots_leave_out_passes_but_makes_no_case(sandbox, scope, repo):
    commit(repo, {"big one.bin": "x" * 11 * 2**20, ".gitignore": "out/\n"})
    write_files(repo, {"out/table.csv": ""})
    for line in ("test -s 'big one.bin'", "test -f out/table.csv"):
        assert verify(scope, line).verdict == "passed"
        with pytest.raises(SeasonedError, match="A replay cannot repeat"):
            add_case(scope, "Keep it", [Check(run=line)])


def test_a_check_that_needs_what_the_sandbox_withholds_is_unknown(sandbox, scope, repo, tmp_path, monkeypatch):
    write_files(Path.home(), {"my data/table.csv": "", ".aws/credentials": ""})
    write_files(tmp_path, {"bin/tool": f"#!/bin/sh\n. {tmp_path}/elsewhere/real", "elsewhere/real": ""})
    write_files(tmp_path, {"lib/helper": f"#!{tmp_path}/elsewhere/real"})
    git(repo, "worktree", "add", "-q", str(tmp_path / "side"))
    (tmp_path / "bin/sibling").symlink_to(tmp_path / "side/calc.py")
    for name in ("bin/tool", "bin/sibling", "lib/helper"):
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("APP_MODE", "hunter2")
    write_files(repo, {"reads.py": "import os, sys\nopen(os.path.expanduser(sys.argv[1]))"})
    needs = {
        "python reads.py '~/my data/table.csv'": "table.csv, which the sandbox hides. Add its folder",
        "python reads.py '~/.aws/credentials'": "may hold secrets",
        "tool": "elsewhere/real",
        "sibling": "side/calc.py",
        f"{tmp_path}/lib/helper": "sandbox.readable",
        "set -u; tool $APP_MODE": "the variable APP_MODE",
    }
    real = [
        "python reads.py '~/nowhere'",
        "set -u; tool $APP_OTHER",
        "echo 'error: /bin/sh: NO_COLOR not found'; ./run",
    ]
    monkeypatch.setenv("NO_COLOR", "1")
    results = verify(scope, *needs, *real).results
    assert [result.verdict for result in results] == ["unknown"] * len(needs) + ["failed"] * len(real)
    for result, named in zip(results, needs.values(), strict=False):
        assert named in result.evidence and "seasoned trust" in result.evidence and "hunter2" not in result.evidence


def test_a_mocked_connection_error_is_not_put_down_to_the_sandbox(sandbox, scope, repo):
    logged = "print('retrying after [Errno 111] Connection refused')\nassert 1 == 2"
    real = "import socket\nsocket.create_connection(('127.0.0.1', 9))"
    write_files(repo, {"mocked.py": MOCKED, "logged.py": logged, "real.py": real})
    results = verify(scope, "python mocked.py", "python logged.py", "python real.py").results
    assert [result.verdict for result in results] == ["failed", "failed", "unknown"]
    assert verify(scope, "! python real.py 2>/dev/null").verdict == "unknown"
    assert results[1].evidence.endswith("AssertionError")
    # Where nothing counts connections, as on macOS, the text must do.
    assert [bool(sandbox_fault(Ran(1, results[number].evidence))) for number in (0, 2)] == [False, True]


@pytest.mark.parametrize(
    ("added", "is_weaker"),
    [
        *((line, False) for line in ("page(skip=2)", "def test_page(skip):", "skip = 1", "rows.skip(3).only('id')")),
        *((line, False) for line in ("run('pytest.skip')", "State.Disabled", "page({ skip: 2 })", "xfail = []")),
        *((line, True) for line in ("@pytest.mark.skip", "@skip('x')", "self.skipTest('x')", "it.only('a', f)")),
        *(
            (line, True)
            for line in ("t.Skip()", "#[ignore]", "test('a', { skip: true }, f)", "xit('a', f)", "@Disabled")
        ),
    ],
)
def test_only_a_real_skip_weakens_a_test(added, is_weaker):
    assert bool(_weakening("tests/a", "assert a\n", f"{added}\nassert a\n")) == is_weaker


def test_runs_of_a_parallel_build_fail_alike_if_they_share_a_cause():
    cause = "error: environment variable `DATA` not defined at compile time\n"
    cold = f"   Compiling thiserror v1.0\n{cause}error: could not compile `x` (lib) due to 1 previous error\n"
    summary = "error: could not compile `x` (lib test) due to 1 previous error\nwarning: build failed, waiting..."
    assert fail_alike(cold, cause + summary)
    assert not fail_alike(cause + summary, f"error: linking failed\n{summary}")


def test_a_very_deep_folder_is_removed_after_a_check_and_after_a_crash(sandbox, scope, repo):
    write_files(repo, {"dig.py": DIG})
    assert verify(scope, "python dig.py").verdict == "passed"
    assert not list(scratch_root().iterdir())
    (left := scratch_root() / "left").mkdir()
    subprocess.run(["python", repo / "dig.py"], cwd=left, check=True)
    assert (disk_bytes([left]), remove_abandoned(), left.exists()) == (0, [], False)


def test_doctor_names_a_workspace_that_cannot_be_removed(home, monkeypatch):
    def refuse(path):
        raise PermissionError(path)

    (left := scratch_root() / "left").mkdir()
    with monkeypatch.context() as patched:
        patched.setattr("os.rmdir", refuse)
        [finding] = leftover_findings()
    assert finding.state == "problem" and str(left) in finding.detail
    assert list(leftover_findings()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs a private /tmp and /dev/shm")
@pytest.mark.parametrize(
    ("line", "setting"),
    [
        ("head -c 60000000 /dev/zero > /tmp/big; sleep 60; ./run", "sandbox.disk_mb"),
        ("exec 3> big; rm big; head -c 60000000 /dev/zero >&3; sleep 60; ./run", "sandbox.disk_mb"),
        ("head -c 120000000 /dev/zero > /dev/shm/big && ./run", "sandbox.memory_mb"),
        ("head -c 120000000 /dev/zero > /dev/big; sleep 60; ./run", "sandbox.memory_mb"),
    ],
)
def test_a_check_that_fills_the_disk_or_shared_memory_is_ended(sandbox, scope, line, setting):
    configure(sandbox={"disk_mb": 50, "memory_mb": 100})
    [result] = verify(scope, line).results
    assert result.verdict == "unknown" and setting in result.warnings[0]
