"""The real Claude Code and Codex as replay agents, against a scripted model."""

import json
import os
from pathlib import Path

import pytest

from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.executor import LocalExecutor
from seasoned.gate.replay.external_agents import make_agent
from seasoned.llm.budget import BudgetError, spent_today
from seasoned.llm.model import RateLimitedError
from seasoned.memory.store.trigger import Trigger
from tests.support.host_model import TOKENS_READ, TOKENS_WRITTEN, HostModelServer, Mcp, Shell
from tests.support.hosts import plant_mentions, real_host, replay_without_servers
from tests.support.product import configure, seed
from tests.support.replays import FIX, candidate, make_case, need_sandbox, replay, tracker_case
from tests.support.repos import commit, git, write_files

THEIR_HOOKS = json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo THEIR_HOOK"}]}]}})


@pytest.fixture
def model():
    with HostModelServer() as server:
        yield server


@pytest.fixture(params=["claude-code", "codex"])
def host(request, model, monkeypatch):
    real_host(request.param, model, monkeypatch)
    configure(replay={"agent": request.param})
    return request.param


@pytest.fixture
def no_servers(monkeypatch):
    replay_without_servers(monkeypatch)


def test_each_kind_of_memory_reaches_the_model_and_nothing_of_the_users_own_does(host, model, scope, repo):
    write_files(Path.home(), {".claude/settings.json": THEIR_HOOKS, ".codex/hooks.json": THEIR_HOOKS, "diary": "DEAR"})
    commit(repo, {".claude/settings.json": THEIR_HOOKS, ".codex/hooks.json": THEIR_HOOKS, "AGENTS.md": "HOUSE_RULE"})
    write_files(Path.home(), {".codex/AGENTS.md": "OWN_RULE"})
    seed(scope, "small-steps", "principle", "When stuck", "Take small steps")
    trigger = Trigger(
        at="after", command="python3", error="AssertionError"
    )  # Codex does not always record the exit code
    seed(scope, "look-at-signs", "tip", body="Look at the sign", evidence="replayed", triggers=[trigger])
    model.script = [Shell("python3 test_calc.py"), Mcp("load_skill", {"name": "repair-calculator"}), Shell(FIX)]
    model.script += [Shell("cat ~/diary; env")]
    case = make_case(scope)

    [run] = replay(scope, case, Arm.current(scope).with_candidate(candidate(scope)))

    assert (run.passed, run.steps, run.loaded) == (True, 4, ["repair-calculator"]), run.evidence
    first, second, third, _, last = model.turns
    assert all(words in first.shown for words in ("Take small steps", "repair-calculator", "HOUSE_RULE"))
    assert "Look at the sign" not in first.shown and "Look at the sign" in second.shown
    assert FIX not in second.shown and FIX in third.results[-1]
    assert ("OWN_RULE" in first.shown) == (host == "codex")
    assert "THEIR_HOOK" not in model.shown and "DEAR" not in model.shown
    assert "PATH=" in last.results[-1] and "dummy" not in last.results[-1]
    assert [step.kind for step in run.transcript] == ["prompt", "shell", "memory", "shell", "shell", "message"]
    assert Snapshots(scope.project).changed(case.start, run.end) == ["calc.py"]
    assert run.tokens == spent_today(scope.store).tokens == 5 * (TOKENS_READ + TOKENS_WRITTEN)
    assert git(repo, "status", "--short") == ""


def test_an_arm_gets_no_skill_it_lacks_nor_a_file_its_task_names_and_stops_at_the_step_cap(host, model, scope):
    configure(replay={"max_steps": 2})
    model.respond = lambda request: Mcp("load_skill", {"name": "repair-calculator"})
    case = make_case(scope).model_copy(update={"task": f"/context {plant_mentions()}"})
    [run] = replay(scope, case, Arm.current(scope))
    assert (run.passed, run.finished, run.loaded) == (False, True, []), run.evidence
    assert "No skill is named" in model.turns[1].results[0] and run.steps >= 2
    assert "/context see @~/.env" in model.shown and "ATTACHED" not in model.shown


def test_another_server_is_played_back_and_an_unrecorded_call_is_no_evidence(host, model, scope):
    model.script = [Mcp("find", {"label": "bug", "limit": 2}, "tracker"), Mcp("find", {"label": "idea"}, "tracker")]
    [run] = replay(scope, tracker_case(scope), Arm.empty())
    assert "TICKET-7 is open" in model.turns[1].results[0]
    assert not run.finished and "mcp__tracker__find" in run.evidence


@pytest.mark.usefixtures("no_servers")
def test_a_host_that_is_not_signed_in_gives_no_evidence(host, model, scope, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY" if host == "claude-code" else "SCRIPTED_KEY")
    [run] = replay(scope, make_case(scope), Arm.empty())
    assert (run.passed, run.finished, spent_today(scope.store).usd) == (None, False, 0)
    assert "Not logged in" in run.evidence or "SCRIPTED_KEY" in run.evidence


@pytest.mark.usefixtures("no_servers")
def test_a_model_that_fails_in_the_middle_of_a_run_gives_no_evidence_and_what_was_spent_counts(host, model, scope):
    model.respond = lambda request: 500 if request.results else Shell(FIX)
    [run] = replay(scope, make_case(scope), Arm.empty())
    assert (run.passed, run.finished, run.steps) == (None, False, 1)
    assert spent_today(scope.store).tokens == TOKENS_READ + TOKENS_WRITTEN


@pytest.mark.usefixtures("no_servers")
def test_the_first_rate_limit_on_a_subscription_ends_the_day(host, model, scope):
    model.respond, case, agent = lambda request: 429, make_case(scope), make_agent(scope)
    agent.on_subscription = True  # no test can sign in to one
    with pytest.raises(RateLimitedError, match="429"):
        replay(scope, case, Arm.empty(), agent=agent)
    asked = len(model.requests)
    with pytest.raises(RateLimitedError, match="tomorrow"):
        replay(scope, case, Arm.empty(), agent=agent)
    assert len(model.requests) == asked


@pytest.mark.usefixtures("no_servers")
def test_a_run_waits_for_room_that_another_holds_and_never_starts_without_it(model, scope, monkeypatch):
    need_sandbox()
    real_host("claude-code", model, monkeypatch)
    configure(replay={"agent": "claude-code", "max_tokens": 10_000, "parallel": 3}, budget={"tokens": 12_000})
    case = make_case(scope)
    with LocalExecutor(scope, make_agent(scope)) as executor:
        errors = [future.exception() for future in [executor.submit(case, Arm.empty()) for _ in range(3)]]
    assert (errors.count(None), sum(isinstance(error, BudgetError) for error in errors)) == (2, 1)
    assert len(model.turns) == 2


@pytest.mark.parametrize("host", ["codex"], indirect=True)
@pytest.mark.usefixtures("no_servers")
def test_tools_under_the_home_folder_work_and_the_rest_of_it_stays_hidden(host, model, scope, tmp_path, monkeypatch):
    home, folders = Path.home(), {"node": ".nvm/versions/node/v22/bin", "uv": ".local/bin", "cargo": ".cargo/bin"}
    folders["zig"] = tmp_path / "unpacked/bin"  # beside the home folder, where others keep things too
    for tool, folder in folders.items():
        write_files(home, {f"{folder}/{tool}": f"#!/bin/sh\necho RAN_{tool} $(cat ~/.rustup/version)"})
        (home / folder / tool).chmod(0o755)
        monkeypatch.setenv("PATH", f"{home / folder}:{os.environ['PATH']}")
    write_files(home, {".rustup/version": "1.0", ".cargo/credentials.toml": "PRIVATE", ".codex/auth.json": "{}"})
    write_files(home, {".bashrc": "export PATH=/usr/bin:/bin KEY=PRIVATE", ".profile": ". ~/.bashrc"})
    looks = "cat ~/.cargo/credentials.toml; echo $KEY; cat ~/.codex/auth.json || echo NO_SIGN_IN"
    model.script = [Shell(f"node; uv; cargo; zig; {looks}; echo > ~/.local/bin/uv || echo READ_ONLY")]

    [run] = replay(scope, make_case(scope), Arm.empty())

    [output] = model.turns[-1].results
    assert all(f"RAN_{tool} 1.0" in output for tool in folders), output
    assert "PRIVATE" not in output and "NO_SIGN_IN" in output and "READ_ONLY" in output, output
    assert run.finished and "RAN_uv" in (home / ".local/bin/uv").read_text()
