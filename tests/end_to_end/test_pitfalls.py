"""Promises that span several parts, each tried on the whole product."""

import json
import subprocess
import tomllib
from pathlib import Path

import anyio
import pytest
from packaging.requirements import Requirement

from seasoned.memory.store.store import Scope
from seasoned.server import session
from tests.support.agent import Claude, fire, steps
from tests.support.product import run, run_json, seed
from tests.support.repos import git, write_files
from tests.support.serving import call, in_process, listed


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.anyio
async def test_work_and_learning_from_an_odd_home_leave_the_repository_byte_for_byte(
    repo, tmp_path, monkeypatch, namespaces
):
    monkeypatch.setenv("SEASONED_HOME", str(tmp_path / "张 三" / "50% #1?"))
    seed(Scope.open(repo), "small-steps", "principle", "When unsure", "Take small steps.")
    fixed = {"calc.py": "def add(a, b):\n    return a + b\n"}
    expected = contents(repo) | {repo / "calc.py": fixed["calc.py"].encode()}
    agent = Claude(repo)
    assert "small steps" in agent.start()
    agent.prompt("Fix add")
    write_files(repo, fixed)
    agent.shell("python test_calc.py", "1 passed")
    async with in_process(repo) as client:
        littering = [{"run": "touch litter && python test_calc.py"}]
        assert (await call(client, "verify_subtask", goal="add works", checks=littering))["verdict"] == "passed"
    agent.end()
    run(repo, "learn")
    assert Scope.open(repo).store.cases.count("1") == 1
    assert contents(repo) == expected


def test_a_subfolder_of_a_worktree_shares_the_memory_and_records_no_path_of_its_own(scope, repo, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "sibling")
    (tmp_path / "sibling/src").mkdir()
    seed(scope, "small-steps", "principle", "When unsure", "Take small steps.")
    agent = Claude(tmp_path / "sibling/src")
    briefing = agent.start()
    assert "small steps" in briefing and str(repo) not in briefing
    agent.edit(tmp_path / "sibling/calc.py")
    assert [(step.input, step.cwd) for step in steps(scope)] == [("calc.py", "src")]


def test_status_shows_a_host_whose_payload_has_changed(repo):
    Claude(repo).shell("make")
    fire("claude-code", {"hook_event_name": "PostToolUse", "session_id": "s", "renamed_tool": "Bash"})
    health = run_json(repo, "status")["hosts"]["claude-code"]
    assert health["last_capture"] and health["errors"] == 1


def test_stdout_holds_only_protocol_and_the_server_ends_with_its_host(repo):
    noisy = "python test_calc.py"
    run(repo, "trust", noisy)  # so that it runs as the server's own child, with no sandbox between
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}
    check = {"name": "verify_subtask", "arguments": {"goal": "add works", "checks": [{"run": noisy}]}}
    (repo / "calc.py").write_text("print('noise')\ndef add(a, b):\n    return a + b\n")
    with subprocess.Popen(["seasoned", "serve"], cwd=repo, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(**message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        send(id=1, method="initialize", params=hello)
        send(method="notifications/initialized")
        assert "noise" in send(id=2, method="tools/call", params=check)["structuredContent"]["checks"][0]["evidence"]
        server.stdin.close()  # all that a server sees of its host's death
        assert (server.stdout.read(), server.wait(60)) == (b"", 0)


def test_every_dependency_has_an_upper_bound():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    requirements = [each for each in map(Requirement, project["dependencies"] + extras) if each.name != "seasoned"]
    assert [each.name for each in requirements if not any(part.operator == "<" for part in each.specifier)] == []


@pytest.mark.anyio
async def test_a_library_too_large_to_wait_for_still_catches_up(scope, repo, monkeypatch):
    monkeypatch.setattr(session, "LARGE_LIBRARY", 0)
    write_files(repo, {".agents/skills/rounding/SKILL.md": "Round money with decimals."})
    async with in_process(repo) as client:
        with anyio.fail_after(60):
            while await listed(client) != ["rounding"]:
                await anyio.sleep(0.05)
