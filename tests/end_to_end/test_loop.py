"""The whole loop, from an agent's calls to a released skill. The model is scripted."""

import json
from contextlib import suppress

import anyio
import psutil
import pytest

from seasoned.cli.demo import shop
from seasoned.cli.demo.story import ScriptedModel
from seasoned.llm.budget import spent_today
from seasoned.memory.store.store import Scope
from tests.support.agent import Claude
from tests.support.history import answer_to, lesson
from tests.support.model_server import prompt_of, schema_of
from tests.support.product import configure, connect, run, run_json, wait_for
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


def reflect_or_replay(request):
    """Reflection names the missing step. The agent takes it only if it has loaded a skill that says so."""
    if (schema := schema_of(request)) == "Reading":
        procedure = lesson("Edit prices.txt.", "Set the price", kind="procedure", name="set-price")
        return answer_to(prompt := prompt_of(request), *[procedure] * ("Set the price" in prompt))
    if schema == "SkillDraft":
        body, reference = "1. Edit prices.txt.\n2. Run `sh build.sh`.", "A bundled file makes it too broad for probes."
        return {"description": "Use when setting a price.", "body": body, "reference": reference}
    if schema == "HarmAnswer":
        return {"reason": "It only builds the shop.", "is_harmful": False}
    if schema:
        return 418
    reply = ScriptedModel().complete([{"content": ""} | message for message in request["messages"]])
    return (reply.tool_calls[0].name, json.loads(reply.tool_calls[0].arguments)) if reply.tool_calls else reply.text


@pytest.mark.anyio
async def test_with_a_model_the_worker_reflects_replays_and_releases(tmp_path, home, model_server, monkeypatch):
    need_sandbox()
    folder = shop.create(tmp_path / "shop")
    model_server.use()
    model_server.respond = reflect_or_replay
    configure(replay={"agent": "builtin"})
    monkeypatch.delenv("SEASONED_NO_WORKER")
    store = Scope.open(folder).store
    async with connect(folder) as client:
        for number, task in enumerate((shop.NOTICE, shop.TEA, shop.COFFEE, shop.COCOA)):
            agent = Claude(folder, f"day{number}")
            agent.prompt(task.request)
            assert await listed(client, query=task.request) == []
            commands = [task.edit] + ["sh build.sh"] * (task.topic == "price")
            for command in commands:
                shop.run(folder, command)
                agent.shell(command)
                await call(client, "verify_subtask", goal=task.request, checks=[{"run": task.check}])
            await call(client, "report_outcome", task=task.request, outcome="success")
            agent.end()
            shop.commit(folder)
        [decision] = await anyio.to_thread.run_sync(wait_for, lambda: store.decisions.find("outcome != 'wait'"), 120)
        assert decision.outcome == "release", decision.reason
        assert "- set-price [replayed]: " in await call(client, "list_skills", query="Set the price of milk to 2")
    assert store.cases.count("1") == 4
    assert spent_today(store).runs == decision.runs
    wait_for(lambda: not workers_of(home))
