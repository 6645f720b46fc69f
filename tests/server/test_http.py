import asyncio
import os
import subprocess
from contextlib import contextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.product import configure, require, run, run_json, seed
from tests.support.repos import write_files
from tests.support.serving import call, listed, refusal

TOKEN = "a-token-that-is-long-enough"
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
CONFORMANCE = (
    "tools-list resources-list prompts-list server-sse-multiple-streams dns-rebinding-protection caching "
    "http-header-validation sep-2164-resource-not-found sep-2640-skills-enumeration sep-2640-skills-manifest "
    "sep-2640-skills-directory"
)
OLDER_CONFORMANCE = "server-initialize ping tools-list"  # for the protocol era that has a handshake


@contextmanager
def serving(repo, **variables):
    command = ["seasoned", "serve", "--http", "--port", "0"]
    with subprocess.Popen(command, cwd=repo, env=os.environ | variables, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stderr.readline().split()[-1]
        finally:
            server.kill()


def post(url, headers, **body):
    accept = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
    return httpx2.post(url, headers=accept | headers, trust_env=False, **(body or {"json": LIST_TOOLS}))


def test_another_address_than_loopback_needs_a_token(repo):
    assert "SEASONED_TOKEN" in run(repo, "serve", "--http", "--host", "0.0.0.0", status=1).stderr


@pytest.mark.anyio
async def test_fifty_clients_with_the_token_lose_no_report_and_others_get_nothing(scope, repo):
    seed(scope, "private-skill", description="Ours")

    async def agent(url, number):
        http = httpx2.AsyncClient(headers={"authorization": f"Bearer {TOKEN}"}, timeout=120, verify=False)
        async with http, Client(streamable_http_client(url, http_client=http)) as client:
            assert await listed(client) == ["private-skill"]
            return (await call(client, "report_outcome", task=f"task {number}", outcome="success"))["episode"]

    with serving(repo, SEASONED_TOKEN=TOKEN) as url:
        for headers in ({}, {"authorization": "Bearer wrong"}, {"authorization": f"Bearer {TOKEN}x"}):
            refused = post(url, headers)
            assert (refused.status_code, "list_skills" in refused.text) == (401, False)
        acknowledged = await asyncio.gather(*(agent(url, number) for number in range(50)))
    episodes = run_json(repo, "episodes")
    assert len(set(acknowledged)) == 50
    assert {(each["id"], each["basis"]) for each in episodes} == {(each, "claimed") for each in acknowledged}


@pytest.mark.anyio
async def test_a_remote_caller_gets_no_command_run_and_no_path_read(scope, repo, tmp_path):
    command = f"touch {tmp_path / 'ran'}"
    run(repo, "trust", command)
    steps = [{"tool": "Bash", "input": line, "exit_code": code} for line, code in (("make", 2), ("A=1 make", 0))]
    with serving(repo) as url:
        async with Client(url) as client:
            answer = await call(client, "verify_subtask", goal="g", checks=[{"run": command}, {"file": "calc.py"}])
            assert (answer["verdict"], answer["checks"]) == ("unknown", [])
            assert "one project" in await refusal(client, "list_skills", project=str(tmp_path))
            assert (await call(client, "plan_task", task="t", subtasks=[{"description": "d", "goal": "g"}]))["subtasks"]
            await call(client, "report_outcome", task="t", outcome="success", steps=steps)
    assert [kind for (kind,) in scope.store.execute("SELECT kind FROM jobs")] == ["reflect"]
    assert (scope.store.episodes.count("1"), (tmp_path / "ran").exists()) == (1, False)


def test_foreign_pages_large_bodies_and_floods_are_refused(repo):
    configure(http={"requests_per_minute": 4})
    with serving(repo) as url:
        assert post(url, {}).status_code == 200
        assert post(url, {"origin": "https://elsewhere.example"}).status_code == 403
        assert post(url, {"host": "elsewhere.example"}).status_code == 421
        assert post(url, {}, content=b" " * (4 * 1024 * 1024 + 1)).status_code == 413
        flooded = post(url, {})
    assert (flooded.status_code, "4 requests a minute" in flooded.text) == (429, True)


def test_the_conformance_scenarios_that_apply_pass(repo, tmp_path):
    modules = os.path.join(os.environ.get("SEASONED_TEST_HOSTS", ""), "node_modules")
    node = os.environ.get("SEASONED_TEST_NODE", "node")
    require(os.path.isdir(f"{modules}/conformance-next"), "set SEASONED_TEST_HOSTS: see docs/architecture.md")
    write_files(repo / ".agents/skills/deploy", {"SKILL.md": "---\ndescription: Ship\n---\nText.", "notes/a.md": "A"})
    with serving(repo) as url:
        for suite, scenarios in (("conformance-next", CONFORMANCE), ("conformance", OLDER_CONFORMANCE)):
            for scenario in scenarios.split():
                command = [node, f"{modules}/{suite}/dist/index.js", "server", "--url", url, "--scenario", scenario]
                cached = os.environ | {"NODE_COMPILE_CACHE": str(tmp_path / "compiled")}
                done = subprocess.run(command, cwd=tmp_path, env=cached, capture_output=True, text=True)
                assert (done.returncode, " 0 failed" in done.stdout) == (0, True), done.stdout + done.stderr
