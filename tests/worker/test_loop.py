"""The whole loop, from an agent's calls to a released skill. The model is scripted."""

import os
import subprocess
from contextlib import suppress

import anyio
import psutil
import pytest

from tests.support.product import connect, run, run_json, wait_for
from tests.support.replays import need_sandbox
from tests.support.serving import call, listed


def workers_of(home):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if "seasoned.worker" in process.cmdline() and process.environ().get("SEASONED_HOME") == str(home):
                found.append(process)
    return found


@pytest.mark.anyio
async def test_with_no_model_a_lesson_waits_for_review_and_the_worker_leaves(scope, repo, home, monkeypatch):
    monkeypatch.delenv("SEASONED_NO_WORKER")
    async with connect(repo) as client:
        await call(client, "report_outcome", task="Fix add", outcome="success", lesson="Run the tests with `-q` here.")
        await anyio.to_thread.run_sync(wait_for, lambda: scope.store.candidates.count("state = 'review'"))
        assert await listed(client) == []
        [waiting] = run_json(repo, "review")
        run(repo, "review", "approve", waiting["id"])
        assert len(await listed(client, query="run the tests")) == 1
        [release] = run_json(repo, "log")
        assert release["evidence"] == "approved"
        run(repo, "rollback", release["id"])
        assert await listed(client) == []
    wait_for(lambda: not workers_of(home))
    assert not (home / "worker-crash.log").exists()


def assert_the_whole_story(output):
    lines = [line.split()[0] for line in output.splitlines() if line.startswith("   ") and line[3] != " "]
    assert lines[:3] == ["task", "failed", "passed"]
    assert [line for line in lines if line in ("reject", "release", "rollback")] == ["reject", "release", "rollback"]
    assert "agent is scripted" in output
    assert "notice closed Monday' to catalog.txt" in " ".join(output.partition("reject")[2].split())
    assert output.index("[replayed]") < output.index("no skills")


def test_the_demo_tells_the_whole_story_and_leaves_nothing(tmp_path, home):
    need_sandbox()
    assert_the_whole_story(run(tmp_path, "demo").stdout)
    assert (home.exists(), list(tmp_path.iterdir())) == (False, [])


def test_without_a_sandbox_the_demo_says_so_and_still_runs(tmp_path):
    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho no namespaces here >&2; exit 1\n")
    broken.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["seasoned", "demo"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "There is no sandbox here" in done.stdout, done.stderr
    assert_the_whole_story(done.stdout)
