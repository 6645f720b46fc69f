"""The demo takes a while, so it runs whole only once: with a sandbox and the dashboard."""

import os
import tempfile

import anyio
import httpx
import pytest

from seasoned.cli.demo.shop import TEA, scratch_shop
from seasoned.cli.demo.story import Story, tell
from seasoned.gate.replay.arms import Arm
from tests.support.launching import fake_browser, running
from tests.support.product import wait_for
from tests.support.replays import need_sandbox


def results_in(output):
    return [line.split()[0] for line in output.splitlines() if line.startswith("   ") and line[3] != " "]


def assert_the_whole_story(output):
    lines = results_in(output)
    assert lines[:5] == ["release", "release", "task", "failed", "passed"]
    assert [line for line in lines[5:] if line in ("reject", "release")] == ["reject", "release"]
    told = " ".join(output.split())
    assert "The model is scripted" in told and "“lint is failing”" in told and "Seasoned stopped this call" in told
    assert "notice closed Monday' to catalog.txt" in told.partition("reject")[2]
    assert "1 time in 4 conversations, against 10 in 10 before" in told and "Stopped 1 mistake" in told
    assert "1 in 4 conversations ███" in told and "not counted" not in told


def until_the_address(process):
    output = ""
    for line in process.stdout:
        if line.startswith("http://"):
            return output, httpx.URL(line.strip())
        output += line
    raise AssertionError(output + process.stderr.read())


def test_the_demo_tells_its_story_opens_it_by_an_address_for_one_use_and_leaves_nothing(tmp_path, home):
    need_sandbox()
    (scratch := tmp_path / "scratch").mkdir()
    with running(scratch, "demo", "--ui", BROWSER=fake_browser(tmp_path), TMPDIR=str(scratch)) as process:
        output, address = until_the_address(process)
        assert_the_whole_story(output)
        assert "no sandbox" not in output
        wait_for((tmp_path / "opened").exists)
        opened, browsers_home = (tmp_path / "opened").read_text().splitlines()
        assert browsers_home == os.environ["HOME"] and address.params["token"] not in opened
        assert httpx.get(opened, follow_redirects=True, timeout=60).url == address
        assert httpx.get(opened).status_code == 403
        decisions = httpx.get(address.copy_with(path="/decisions"), timeout=60).text
        assert "released" in decisions and "rejected" in decisions
        assert 'class="plot"' in httpx.get(address, timeout=60).text
        process.terminate()
        assert "Traceback" not in process.communicate()[1]
    assert (home.exists(), list(scratch.iterdir())) == (False, [])


def test_without_a_sandbox_the_demo_says_so_still_runs_and_leaves_nothing(cli, tmp_path, home, monkeypatch):
    replayed = []

    async def one_task_and_its_replay(story):
        await story.work(TEA, fix="sh build.sh")
        await story.learn()
        [case] = story.scope.store.cases.having()
        with story.backends.executor() as executor:
            replayed.append(executor.submit(case, Arm.empty()).result())

    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho no namespaces here >&2; exit 1\n")
    broken.chmod(0o755)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(Story, "tell", one_task_and_its_replay)
    output = cli("demo").out
    assert "There is no sandbox here" in output and "Seasoned stopped this call" in " ".join(output.split())
    assert results_in(output) == ["release", "release", "task", "failed", "passed"]
    assert [(run.passed, "The catalog lacks tea 4." in run.evidence) for run in replayed] == [(False, True)]
    assert (home.exists(), list(scratch.iterdir())) == (False, [])


def test_a_reader_that_leaves_early_ends_the_demo_quietly_with_nothing_left(tmp_path, home, monkeypatch):
    def say(text, style):
        if "task" in text:
            raise BrokenPipeError

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(BrokenPipeError), scratch_shop(None, None) as folder:
        anyio.run(tell, folder, say, True)
    assert (home.exists(), list(tmp_path.iterdir())) == (False, [])
