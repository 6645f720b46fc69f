import json

import pytest

from benchmarks.soak import fill_disk
from seasoned.base.spool import spooled_files
from tests.end_to_end.disks import read_only, small_disk
from tests.support.product import seed
from tests.support.serving import call, listed, refusal

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("namespaces")]

REPORT = {"task": "Fix add", "outcome": "success"}


def hook(machine, event, **fields):
    payload = {"hook_event_name": event, "session_id": "s", "cwd": str(machine.cwd), **fields}
    done = machine.run("seasoned-hook", "claude-code", stdin=json.dumps(payload))
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def failure_of(machine, *arguments):
    done = machine.run("seasoned", *arguments)
    assert done.returncode == 1
    return " ".join((done.stdout + done.stderr).split())


async def test_a_full_disk_is_named_loses_nothing_taken_and_needs_no_restart(repo, home):
    (repo / ".agents/skills/rounding").mkdir(parents=True)
    (repo / ".agents/skills/rounding/SKILL.md").write_text("Round money with decimals.")
    with small_disk(home, repo) as (machine, disk):
        async with machine.connect() as client:
            kept = [await call(client, "report_outcome", **REPORT)]
            for _ in range(2):  # memory is withheld between the first failure and the second
                checked = await call(client, "verify_subtask", goal="add works", checks=[{"file": "missing.py"}])
            assert await listed(client) == ["rounding"]
            hook(machine, "UserPromptSubmit", prompt="Asked in time")
            fill_disk(disk / "filler")
            assert "rounding" in hook(machine, "SessionStart")
            hook(machine, "UserPromptSubmit", prompt="Asked too late")
            assert "decimals" in await call(client, "load_skill", name="rounding")
            assert "full" in await refusal(client, "report_outcome", **REPORT)
            assert "full" in failure_of(machine, "learn")
            assert "is full" in failure_of(machine, "doctor")
            (disk / "filler").unlink()
            kept.append(await call(client, "report_outcome", **REPORT))
        assert (kept[1]["episode"], kept[1]["verdict"]) == (checked["episode"], "failed")
        assert machine.run("seasoned", "learn").returncode == 0
        episodes = json.loads(machine.run("seasoned", "episodes", "--json").stdout)
    assert sorted(each["task"] for each in episodes) == ["Asked in time", "Fix add", "Fix add"]
    assert {answer["episode"] for answer in kept} < {each["id"] for each in episodes}


async def test_a_read_only_database_is_still_served_and_hooks_lose_nothing(scope, repo, home):
    seed(scope, "rounding", description="When rounding money", body="Use decimals.")
    scope.store.close()
    machine = read_only(scope.store.path, repo)
    assert "rounding" in hook(machine, "SessionStart")
    async with machine.connect() as client:
        assert await listed(client, query="money") == ["rounding"]
        assert "readonly" in await refusal(client, "report_outcome", **REPORT)
    assert "readonly" in failure_of(machine, "learn")
    assert len(spooled_files(home)) == 1


async def test_a_read_only_home_stalls_no_host_and_is_named(scope, repo, home):
    scope.store.close()
    machine = read_only(home, repo)
    assert hook(machine, "UserPromptSubmit", prompt="Fix add") == ""
    async with machine.connect() as client:
        assert "permissions" in await refusal(client, "list_skills")
    assert "permissions" in failure_of(machine, "learn")
    assert "is read-only" in failure_of(machine, "doctor")
