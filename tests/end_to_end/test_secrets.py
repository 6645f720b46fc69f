"""No secret is stored, sent, released or exported, by any route."""

import json
import subprocess

import pytest

from seasoned.base.snapshot import take_snapshot
from seasoned.base.spool import note_error
from seasoned.gate.process import process
from seasoned.memory.export import export
from seasoned.memory.releases import live_memories
from seasoned.memory.store.store import Scope
from seasoned.reflect.tips.offer import mine
from seasoned.worker.backends import Backends
from seasoned.worker.crashes import note_crash
from tests.support.episodes import candidates, really, record
from tests.support.gate import OTHERS, PRICES, add_cases, decided, propose
from tests.support.history import History, fails, ran
from tests.support.model_server import prompt_of
from tests.support.product import connect, run, seed

SECRET = "hunter2hunter2"
RANDOM = "9f3c1a7be2d04c58"  # too short to be withheld for its looks
LINE = f"deploy --password {SECRET}"


def text_under(folder, pattern):
    return "".join(file.read_text(encoding="utf-8") for file in folder.glob(pattern))


def test_a_hooks_error_log_holds_no_secret(home):
    note_error("codex", f"Could not run {LINE}")
    logged = text_under(home, "health/*")
    assert "deploy --password" in logged and SECRET not in logged


@pytest.mark.usefixtures("scope")
def test_the_workers_crash_log_holds_no_secret(home):
    try:
        raise ValueError(LINE)
    except ValueError:
        note_crash()
    logged = text_under(home, "*.log")
    assert "deploy --password" in logged and SECRET not in logged


def test_an_exported_memory_holds_no_secret(scope, repo):
    seed(scope, "deploy", description=f"When {LINE} fails", body=f"Run {LINE}")
    [memory] = live_memories(scope.store, scope.project.id)
    export(scope, memory, ".agents/skills")
    exported = text_under(repo, ".agents/skills/deploy/*")
    assert "deploy --password" in exported and SECRET not in exported


def stored_bytes(home):
    return b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())


@pytest.mark.anyio
@pytest.mark.usefixtures("sandbox")
async def test_a_value_from_the_projects_env_file_is_stored_and_sent_nowhere(repo, home, tmp_path, model_server):
    value, later = "plum-orchard-41", "pear-meadow-73"
    (repo / "api").mkdir()
    (repo / "api/.env").write_text(f"WEATHER={value}\nHOST=localhost\n")
    for moment in (
        {"hook_event_name": "UserPromptSubmit", "prompt": f"Try {each} on localhost"} for each in (value, later)
    ):
        payload = json.dumps({"session_id": "one", "cwd": str(repo), **moment})
        subprocess.run(["seasoned-hook", "claude-code"], input=payload, text=True, check=True)
    assert b"Try [REDACTED] on localhost" in stored_bytes(home) and value.encode() not in stored_bytes(home)

    (repo / ".env").write_text(f"MAPS={later}\n")  # after the hook saw it, and before the spool is read
    run(repo, "learn")
    History(tmp_path / "past", repo).add(f"use {value}", fails(f"./get {value}", f"error: {value} is unknown"))
    run(repo, "scan", tmp_path / "past")
    run(repo, "import", tmp_path / "past")
    async with connect(repo) as client:
        check = {"run": f"python -c \"assert 0, '{value[:4]}' '{value[4:]}'\""}
        answer = await client.call_tool("verify_subtask", {"goal": "It works", "checks": [check]})
        await client.call_tool("report_outcome", {"task": f"Try {value}", "outcome": "failure"})
    assert "AssertionError: [REDACTED]" in answer.content[0].text
    assert value.encode() not in stored_bytes(home) and later.encode() not in stored_bytes(home)

    model_server.use()
    model_server.script = ["No."]
    Backends(Scope.open(repo)).model("judge").complete([{"role": "user", "content": f"Is {value} right?"}])
    assert "Is [REDACTED] right?" in prompt_of(model_server.requests[-1])


@pytest.mark.usefixtures("sandbox")
def test_a_tip_with_a_random_value_waits_for_a_person(scope, repo):
    (repo / "Makefile").write_text('test:\n\t@test -n "$$WEATHER" || { echo "error: WEATHER is not set"; exit 1; }\n')
    steps = [really(repo, line) for line in ("make test", f"WEATHER={RANDOM} make test")]
    mine(scope, record(scope, steps=steps, start_snapshot=take_snapshot(scope.project)))
    process(scope, None, None)
    [tip] = candidates(scope)
    assert tip.state == "review" and "random-looking" in tip.reason
    assert live_memories(scope.store, scope.project.id) == []


def test_an_observed_tip_with_a_random_value_waits_for_a_person(cli, history):
    failing = fails("go test ./...", "pattern ./...: no such file or directory")
    history.add("go on", failing, ran("cd 3f78685c && go test ./..."), times=3)
    [tip] = cli("scan", history.folder, "--json").json
    assert ("3f78685c" in tip["text"], tip["state"]) == (True, "waiting") and "random-looking" in tip["reason"]


def test_a_lesson_with_a_commits_hash_is_not_replayed_but_waits(scope):
    add_cases(scope, PRICES + OTHERS)
    propose(scope, body="Change the price as commit 3f78685 did.")
    assert decided(scope).outcome == "ask"
    assert scope.store.trials.count_having() == 0


def test_a_memory_with_a_random_value_is_exported_only_by_name(cli, scope, repo, become_teammate):
    seed(scope, "weather", description="Use for tests", body=f"Run `WEATHER={RANDOM} make test`.")
    seed(scope, "lint", description="Use before a commit", body="Run `make lint`.")
    results = cli("export", "--all", "--agents-md", "--json").json
    assert [each["name"] for each in results if "random-looking" in each["reason"]] == ["weather", "weather"]
    exported = text_under(repo, "AGENTS.md") + text_under(repo, ".agents/skills/*/*")
    assert exported.count("make lint") == 2 and RANDOM not in exported

    cli("export", "weather", "--agents-md")
    assert {each["action"] for each in cli("export", "--all", "--agents-md", "--json").json} == {"unchanged"}
    assert RANDOM in text_under(repo, "AGENTS.md")
    become_teammate()
    assert "random-looking" in cli("prove", "weather", status=1).out
