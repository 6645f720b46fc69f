import json
import os
import signal
import subprocess
from contextlib import suppress

import anyio
import psutil
import pytest

from seasoned.server import tools
from tests.support.product import connect, run, run_json, seed, wait_for
from tests.support.replays import need_sandbox
from tests.support.repos import git
from tests.support.serving import call, in_process, refusal

pytestmark = pytest.mark.anyio

TEST = [{"run": "python test_calc.py"}]


@pytest.fixture
def sandbox():
    need_sandbox()


def fix(repo):
    (repo / "calc.py").write_text("def add(a, b):\n    return a + b\n")


def processes_of(home):
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.environ().get("SEASONED_HOME") == str(home) and "serve" in process.cmdline():
                found.append(process)
    return found


async def test_a_false_claim_is_caught_and_a_true_one_is_checked(repo, sandbox):
    async with connect(repo) as client:
        failed = await call(client, "verify_subtask", goal="add works", checks=TEST)
        assert (failed["verdict"], failed["basis"], failed["action"]) == ("failed", "checked", "retry")
        assert "add(1, 2) != 3" in failed["checks"][0]["evidence"]
        first = await call(client, "report_outcome", task="Fix add", outcome="success")
        fix(repo)
        await call(client, "verify_subtask", goal="add works", checks=[*TEST, {"file": "calc.py", "contains": "a + b"}])
        await call(client, "report_outcome", task="Fix add again", outcome="success")
        await call(client, "report_outcome", task="Only a claim", outcome="success")
    episodes = {each["task"]: each for each in run_json(repo, "episodes")}
    assert episodes["Fix add"]["id"] == first["episode"] == failed["episode"]
    assert {task: (each["verdict"], each["basis"]) for task, each in episodes.items()} == {
        "Fix add": ("failed", "checked"),
        "Fix add again": ("passed", "checked"),
        "Only a claim": ("unknown", "claimed"),
    }
    assert git(repo, "status", "--porcelain") == " M calc.py\n"


async def test_memory_is_withheld_for_the_retry_and_then_returns(scope, repo, sandbox):
    seed(scope, "adding", description="Use when adding", body="Subtract.")
    async with connect(repo) as client:
        await call(client, "verify_subtask", goal="add works", checks=TEST)
        assert "set aside" in (await client.call_tool("load_skill", {"name": "adding"})).content[0].text
        fix(repo)
        await call(client, "verify_subtask", goal="add works", checks=TEST)
        assert "Subtract." in (await client.call_tool("load_skill", {"name": "adding"})).content[0].text


async def test_a_check_that_cannot_fail_leaves_the_claim_a_claim(repo, sandbox):
    async with in_process(repo) as client:
        answer = await call(client, "verify_subtask", goal="div works", checks=[{"run": "echo ok"}])
        assert (answer["action"], "cannot fail" in answer["checks"][0]["warnings"][0]) == ("check-again", True)
        report = await call(client, "report_outcome", task="Write div", outcome="success")
    assert (report["verdict"], report["basis"]) == ("unknown", "claimed")


async def test_a_plan_advances_with_each_verified_subtask(repo):
    subtasks = [{"description": f"Write {name}", "goal": f"{name} exists"} for name in ("one.txt", "two.txt")]
    async with in_process(repo) as client:
        assert "one.txt" in (await call(client, "plan_task", task="Write both", subtasks=subtasks))["next"]
        answers = []
        for name in ("one.txt", "two.txt"):
            (repo / name).write_text("text")
            check = {"goal": f"{name} exists", "checks": [{"file": name}], "procedure": "Wrote it by echo"}
            answers.append(await call(client, "verify_subtask", **check))
    assert [answer["action"] for answer in answers] == ["continue", "verify-task"]
    assert "Wrote it by echo" in answers[0]["drafts"][0]


async def test_a_long_check_answers_running_and_is_fetched_by_its_id(repo, sandbox, monkeypatch):
    async with in_process(repo) as client:
        with monkeypatch.context() as patch:
            patch.setattr(tools, "PATIENCE_SECONDS", 0)
            answer = await call(client, "verify_subtask", goal="slow", checks=[{"run": "sleep 0.5; exit 3"}])
        assert answer["verdict"] == "running"
        assert (await call(client, "verify_subtask", id=answer["id"]))["checks"][0]["exit_code"] == 3
        assert "No verification" in await refusal(client, "verify_subtask", id="other")


async def test_a_running_check_ends_with_a_killed_server(repo, home, sandbox):
    def sleepers():
        with suppress(psutil.Error):  # a short-lived child has gone; look again
            return [each for each in psutil.Process().children(recursive=True) if each.cmdline() == ["sleep", "600"]]

    with suppress(Exception):  # the client complains of its lost server
        async with connect(repo) as client, anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "verify_subtask", {"goal": "slow", "checks": [{"run": "sleep 600"}]})
            started = await anyio.to_thread.run_sync(wait_for, sleepers)
            processes_of(home)[0].kill()
    assert psutil.wait_procs(started, timeout=20)[1] == []


async def test_eight_servers_on_a_new_home_lose_no_report_even_when_killed(repo, home):
    acknowledged, all_started = [], anyio.Event()

    async def agent(number):
        with suppress(Exception):  # the client complains of its lost server
            async with connect(repo) as client:
                for report in range(10_000):
                    answer = await call(client, "report_outcome", task=f"{number}/{report}", outcome="success")
                    acknowledged.append((number, answer["episode"]))
                    if all(sum(each == other for each, _ in acknowledged) >= 25 for other in range(8)):
                        all_started.set()
                    await anyio.sleep(0.2 if report >= 25 else 0)

    async with anyio.create_task_group() as tasks:
        for number in range(8):
            tasks.start_soon(agent, number)
        with anyio.fail_after(180):
            await all_started.wait()
        for server in processes_of(home):
            os.kill(server.pid, signal.SIGKILL)
    assert {episode for _, episode in acknowledged} <= {each["id"] for each in run_json(repo, "episodes")}


async def test_no_secret_reaches_any_file_of_the_home(repo, home):
    secrets = ["sk-ant-api03-" + "Zq7x" * 12, "hunter2hunter2", "s3cr3tpassw0rd"]
    text = f"密钥{secrets[0]}在这里 DB_PASSWORD={secrets[1]} postgres://me:{secrets[2]}@db/x"
    step = {"tool": "Bash", "input": f"mysql -p{secrets[1]}", "output": text, "exit_code": 1}
    async with in_process(repo) as client:
        await call(client, "plan_task", task=text, subtasks=[{"description": text, "goal": text}])
        await call(client, "verify_subtask", goal=text, checks=[{"run": f"echo {text}"}], procedure=text)
        await call(client, "report_outcome", task=text, outcome="success", summary=text, lesson=text, steps=[step])
        run(repo, "learn")
        stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert "在这里".encode() in stored
    assert [secret for secret in secrets if secret.encode() in stored] == []


async def test_while_paused_it_still_verifies_and_stores_nothing(scope, repo):
    run(repo, "pause")
    async with in_process(repo) as client:
        answer = await call(client, "verify_subtask", goal="g", checks=[{"file": "calc.py", "contains": "absent"}])
        assert answer["verdict"] == "failed"
        assert (await call(client, "report_outcome", task="t", outcome="success"))["episode"] is None
    assert scope.store.episodes.count("1") == 0


async def test_a_draft_holds_the_steps_that_hooks_saw(scope, repo):
    def hook(**fields):
        payload = {"session_id": "s", "cwd": str(repo), "hook_event_name": "PostToolUse"} | fields
        subprocess.run(["seasoned-hook", "claude-code"], input=json.dumps(payload), text=True, check=True)

    subtasks = [{"description": name, "goal": name} for name in ("Write the notes", "Polish them")]
    hook(hook_event_name="UserPromptSubmit", prompt="Write polished notes")
    async with in_process(repo) as client:
        plan = await call(client, "plan_task", task="Notes", subtasks=subtasks)
        hook(tool_name="mcp__seasoned__plan_task", tool_response=json.dumps(plan), tool_use_id="1")
        (repo / "notes").write_text("")
        hook(tool_name="Bash", tool_input={"command": "make notes"}, tool_response={"stdout": ""}, tool_use_id="2")
        answer = await call(client, "verify_subtask", goal="Write the notes", checks=[{"file": "notes"}])
        await call(client, "report_outcome", task="Notes", outcome="partial")
    assert "make notes" in answer["drafts"][0]
    assert [each["task"] for each in run_json(repo, "episodes")] == ["Write polished notes"]
