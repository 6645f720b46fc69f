import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import psutil
import pytest

from seasoned.checks.causes import sandbox_fault
from seasoned.checks.sandbox.process import OUTPUT_BYTES, run_capped
from seasoned.checks.sandbox.scratch import remove_abandoned
from tests.support.product import require, wait_for
from tests.support.repos import git, write_files

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="expects what only Linux does")
sandboxed = pytest.mark.parametrize("mode", ["overlay", "copy", "relocated"])


def python(code):
    return f"python -c {shlex.quote(code)}"


@pytest.fixture
def daemon():
    """A shell line that leaves a daemon behind, and a way to count those alive."""
    seconds = f"90.{uuid.uuid4().int % 10**9}"

    def alive():
        return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]

    return f"(setsid sleep {seconds} >/dev/null 2>&1 &)", alive


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield f"import socket; socket.create_connection({listening.getsockname()})"


@sandboxed
def test_planted_keys_cannot_be_read_but_toolchains_can(repo, opened, mode, home, tmp_path, monkeypatch):
    places = [".ssh/id_rsa", ".cargo/credentials.toml", ".nvm/.npmrc", "bin/.env", "notes", ".seasoned/config"]
    write_files(Path.home(), dict.fromkeys(places, "token=hunter2") | {"bin/tool": "#!/bin/sh\ncat ~/.nvm/nvm.sh"})
    write_files(Path.home(), {".nvm/nvm.sh": "toolchain", ".cargo/bin/cargo": ""})
    write_files(tmp_path, {"other/file": "hunter2", f"{repo.name}/.env": "hunter2"})
    (Path.home() / "bin/tool").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.home()}/bin:{Path.home()}:{os.environ['PATH']}")
    monkeypatch.setenv("HARMLESS_NAME", "hunter2")
    with opened(repo, mode) as workspace:
        files = shlex.join([*(str(Path.home() / place) for place in places), str(tmp_path / "other/file"), ".env"])
        ran = workspace.run(f"cat {files} /proc/[0-9]*/environ; env; tool")
    assert "hunter2" not in ran.output
    assert ran.output.endswith("toolchain")


@sandboxed
def test_no_server_is_reached_and_the_failure_is_put_down_to_the_sandbox(repo, opened, mode, server, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with socket.create_server(path, family=socket.AF_UNIX), opened(repo, mode) as workspace:
        for code in (server, f"import socket; socket.socket(socket.AF_UNIX).connect({path!r})"):
            assert run_capped([sys.executable, "-c", code], repo, timeout=60).exit_code == 0
            assert workspace.run(python(code)).exit_code == 1
        assert "server" in sandbox_fault(workspace.run(python(server)))
        assert sandbox_fault(workspace.run("python test_calc.py")) is None


def test_npm_gives_up_on_the_network_without_waiting_out_its_retries(repo, opened):
    require(shutil.which("npm"), "npm is not installed")
    with opened(repo) as workspace:
        ran = workspace.run("npm install left-pad --registry http://127.0.0.1:4873", timeout=60)
    assert "server" in sandbox_fault(ran)


@linux_only
def test_a_readable_folder_cannot_be_written_and_a_sibling_worktree_is_unseen(repo, opened, tmp_path):
    git(repo, "worktree", "add", "-q", str(tmp_path / "side"))
    write_files(tmp_path, {"tools/file": "shown"})
    with opened(tmp_path / "side", readable=[str(tmp_path / "tools")]) as workspace:
        assert workspace.run(f"cat ../tools/file; ls '{repo}' 2>/dev/null").output == "shown"
        assert "writes outside" in sandbox_fault(workspace.run("touch ../tools/new"))


@linux_only
@pytest.mark.parametrize("mode", ["overlay", "waived"])
def test_nothing_outlives_a_timeout_a_stop_or_a_normal_end(repo, opened, mode, daemon):
    line, alive = daemon
    stop = threading.Event()
    with opened(repo, mode) as workspace:
        stopper = threading.Thread(target=lambda: wait_for(alive) and stop.set())
        stopper.start()
        assert workspace.run(f"{line}; trap '' TERM; sleep 90", stop=stop).stopped
        wait_for(lambda: not alive(), 10)
        ran = workspace.run(f"{line}; sleep 90", timeout=0.5)
        assert ran.timed_out and ran.exit_code != 0
        assert workspace.run(f"{line}; exit 3").exit_code == 3
        wait_for(lambda: not alive(), 10)


@linux_only
def test_killing_seasoned_ends_its_commands_and_a_sweep_removes_only_its_workspace(repo, opened, daemon, home):
    line, alive = daemon
    code = f"""
import threading
from seasoned.base.snapshot import find_project, take_snapshot
from seasoned.checks.sandbox.process import run_capped
from seasoned.checks.sandbox.workspace import Settings, open_workspace
project, line = find_project("."), {line!r} + "; sleep 90"
threading.Thread(target=lambda: run_capped(["sh", "-c", line], ".", timeout=90)).start()
with open_workspace(project, take_snapshot(project), Settings()) as workspace:
    workspace.run("mkdir -p shut/in; chmod 0 shut;" + line)
"""
    with opened(repo) as ours, subprocess.Popen([sys.executable, "-c", code], cwd=repo) as parent:
        wait_for(lambda: len(alive()) == 2)
        parent.kill()
        wait_for(lambda: not alive(), 10)
        assert len(list((home / "workspaces").iterdir())) == 2
        remove_abandoned()
        assert len(list((home / "workspaces").iterdir())) == 1
        assert ours.run("test -f calc.py").exit_code == 0


def test_output_keeps_its_head_and_tail(repo, opened):
    with opened(repo) as workspace:
        output = workspace.run("cat; head -c 30000000 /dev/zero; printf '\\377last'", stdin="first").output
    assert re.fullmatch("first\0+\n.*bytes left out.*\n\0+\ufffdlast", output)
    assert len(output) < OUTPUT_BYTES + 100


def test_memory_in_use_is_capped_but_address_space_is_not(repo, opened):
    with opened(repo, memory_mb=100) as workspace:
        assert workspace.run(python("import mmap, time; m = mmap.mmap(-1, 2**30); time.sleep(0.3)")).exit_code == 0
        ran = workspace.run(python("import time; held = b'x' * 150_000_000; time.sleep(60)"))
    assert "sandbox.memory_mb" in sandbox_fault(ran)


def test_a_missing_program_is_an_ordinary_failure(repo):
    ran = run_capped(["no-such-program"], repo, timeout=60)
    assert (ran.exit_code, ran.output) == (127, "no-such-program: command not found\n")


def test_seasoned_itself_runs_inside(repo, opened):
    with opened(repo) as workspace:
        assert workspace.run(python("import seasoned.base.snapshot, psutil")).exit_code == 0


@linux_only
def test_an_agent_reaches_its_model_reads_its_sign_in_and_nests_a_sandbox(repo, opened, server, home, tmp_path):
    write_files(Path.home(), {".host/sign-in": "signed in\n", ".seasoned/private": "", "state/.keep": ""})
    nested = 'bwrap --unshare-pid --unshare-net --ro-bind / / --dev /dev --proc /proc --bind . "$PWD" touch made'
    line = f"set -e; {python(server)}; cat ~/.host/sign-in; {nested}; ls ~/.seasoned; touch ~/state/$NAME ~/new"
    with opened(repo) as workspace:
        ran = workspace.run_agent(["sh", "-c", line], env={"NAME": "log"}, writable=[Path.home() / "state"])
        assert ran.stdout == "signed in\n", ran.output
        assert re.fullmatch("touch: .*new.*Read-only file system\n", ran.output)
        assert workspace.read("made") == b""
    assert (Path.home() / "state/log").exists()
    assert not (repo / "made").exists()


def test_node_runs_under_a_small_memory_cap(repo, opened):
    require(shutil.which("node"), "needs node")
    with opened(repo, memory_mb=200) as workspace:
        code = "new WebAssembly.Memory({initial: 1, maximum: 65536}); setTimeout(() => console.log('ran'), 300)"
        assert workspace.run(f'node -e "{code}"').output == "ran\n"


@linux_only
def test_the_real_codex_starts_its_own_sandbox_inside(repo, opened, server):
    codex = Path(os.environ.get("SEASONED_TEST_HOSTS", ""), "node_modules", ".bin", "codex")
    require(codex.exists(), "needs Codex in SEASONED_TEST_HOSTS")
    own = Path.home() / ".codex"
    own.mkdir()
    with opened(repo) as workspace:
        line = f"cat calc.py; {python(server)} || echo offline"
        ran = workspace.run_agent([str(codex), "sandbox", "--", "sh", "-c", line], writable=[own])
    assert ran.stdout.endswith("a - b\noffline\n"), ran.output
    assert "create_connection" in ran.output


@linux_only
def test_a_wide_readable_folder_brings_back_neither_the_store_nor_the_live_source(repo, opened, home, tmp_path):
    with opened(repo, "relocated", readable=[str(Path.home()), str(tmp_path)]) as workspace:
        ran = workspace.run(
            'read home; read live; find "$home" "$live" -mindepth 1', stdin=f"{home}/projects\n{repo}\n"
        )
    assert re.fullmatch("find: .*projects.*No such file or directory\n", ran.output)
