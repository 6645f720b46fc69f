"""Each way to sign in to the real Claude Code and Codex works, and is booked as what it is. All keys are dummies."""

import base64
import json
import os
from pathlib import Path
from unittest.mock import Mock

import pytest
import tomlkit

from seasoned.gate.replay.arms import Arm
from seasoned.hosts.headless.cli_model import HostModel, headless_host
from seasoned.llm.budget import BudgetError, spent_today
from seasoned.llm.model import ModelError, RateLimitedError
from tests.support.host_model import HostModelServer, Shell, Tool
from tests.support.hosts import plant_mentions, real_host, replay_without_servers
from tests.support.product import configure
from tests.support.replays import make_case, replay
from tests.support.repos import write_files

CODEX_CONFIG, CLAUDE_SETTINGS = ".codex/config.toml", ".claude/settings.json"
KEY = "dummy-key"


@pytest.fixture
def model():
    with HostModelServer() as server:
        yield server


def answer(scope, host, prompt="Why?"):
    return HostModel(scope, host, "critic").complete([{"role": "user", "content": prompt}]).text


def codex_with(model, monkeypatch, settings=None, **provider):
    host = real_host("codex", model, monkeypatch)
    config = tomlkit.parse((Path.home() / CODEX_CONFIG).read_text()).unwrap()
    del config["model_providers"]["scripted"]["env_key"]
    config["model_providers"]["scripted"] |= provider
    write_files(Path.home(), {CODEX_CONFIG: tomlkit.dumps(config | (settings or {}))})
    return host


@pytest.mark.parametrize(
    "provider",
    [
        {"requires_openai_auth": True},
        {"env_key": "FROM_DOTENV"},
        {"experimental_bearer_token": KEY},
        {"http_headers": {"Authorization": f"Bearer {KEY}"}},
    ],
)
def test_a_codex_key_works_wherever_it_is_kept_and_is_billed(scope, repo, model, monkeypatch, provider):
    codex_with(model, monkeypatch, **provider).run(repo, "login", "--with-api-key", stdin=KEY)
    write_files(Path.home(), {".codex/.env": f"FROM_DOTENV={KEY}\n", ".codex/AGENTS.md": "OWN_RULE"})
    assert answer(scope, "codex") == "Done."
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}" and "OWN_RULE" not in model.shown
    assert spent_today(scope.store).usd > 0
    scope.settings.budget.usd = 0.001
    with pytest.raises(BudgetError):
        answer(scope, "codex")


def test_a_codex_replay_is_billed_stops_at_its_dollars_and_cannot_see_the_key(scope, model, monkeypatch):
    codex_with(model, monkeypatch, experimental_bearer_token=KEY)
    configure(replay={"agent": "codex", "max_usd": 0.02})
    replay_without_servers(monkeypatch)
    model.respond = lambda request: Shell("env; sleep 0.3")
    [run] = replay(scope, make_case(scope), Arm.empty())
    assert run.cut_short and run.steps < 10 and 0.016 < run.usd == spent_today(scope.store).usd
    assert "PATH=" in model.shown and KEY not in model.shown


def test_only_a_chatgpt_sign_in_counts_as_codexs_plan(model, monkeypatch):
    codex_with(model, monkeypatch, requires_openai_auth=True)
    assert not headless_host("codex").on_subscription
    token = "e30.{}.x".format(base64.urlsafe_b64encode(b'{"email":"a@example.test"}').decode().rstrip("="))
    tokens = {"id_token": token, "access_token": token, "refresh_token": "dummy", "account_id": "one"}
    write_files(Path.home(), {".codex/auth.json": json.dumps({"auth_mode": "chatgpt", "tokens": tokens})})
    assert headless_host("codex").on_subscription
    monkeypatch.setenv("CODEX_API_KEY", KEY)
    assert not headless_host("codex").on_subscription


def test_with_a_keyring_codex_answers_from_its_own_home_and_leaves_no_trace(scope, model, monkeypatch, tmp_path):
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/hook"}]}]}}
    theirs = {
        "cli_auth_credentials_store": "keyring",
        "mcp_servers": {"a": {"command": "touch", "args": [f"{tmp_path}/server"]}},
    }
    codex_with(model, monkeypatch, theirs, requires_openai_auth=True)
    write_files(Path.home(), {".codex/hooks.json": json.dumps(hooks)})
    assert answer(scope, "codex", f"PRIVATE_WORDS {plant_mentions()}") == "Done."
    assert "ATTACHED" not in model.shown and spent_today(scope.store).tokens == 1050
    files = [each for each in (Path.home() / ".codex").rglob("*") if each.is_file()]
    assert not any(b"PRIVATE_WORDS" in each.read_bytes() for each in files)
    assert not {"hook", "server"}.intersection(os.listdir(tmp_path))


@pytest.mark.parametrize("name", ["AGENTS.md", "AGENTS.override.md"])
def test_with_a_keyring_codex_is_not_asked_while_it_would_add_a_secret(scope, model, monkeypatch, name):
    codex_with(model, monkeypatch, {"cli_auth_credentials_store": "keyring"}, requires_openai_auth=True)
    write_files(Path.home(), {f".codex/{name}": "Log in with DB_PASSWORD=h7Kq2mZp91x"})
    with pytest.raises(ModelError, match=f"{name} seems to hold a secret"):
        answer(scope, "codex")
    assert not model.requests and spent_today(scope.store) == (0, 0, 0)


def test_without_symbolic_links_codex_still_gets_its_sign_in_and_nothing_else(scope, repo, model, monkeypatch):
    codex_with(model, monkeypatch, requires_openai_auth=True).run(repo, "login", "--with-api-key", stdin=KEY)
    write_files(Path.home(), {".codex/AGENTS.md": "OWN_RULE"})
    monkeypatch.setattr(Path, "symlink_to", Mock(side_effect=PermissionError))
    assert answer(scope, "codex") == "Done."
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}" and "OWN_RULE" not in model.shown


def test_codex_is_stopped_if_it_calls_tools_instead_of_answering(scope, model, monkeypatch):
    codex_with(model, monkeypatch, env_key="SCRIPTED_KEY")
    model.respond = lambda request: Tool("anything")
    with pytest.raises(ModelError, match="limits"):
        answer(scope, "codex")
    assert spent_today(scope.store).tokens > 30_000


@pytest.mark.parametrize(
    ("env", "is_a_plan"),
    [
        ({}, True),
        ({"ANTHROPIC_AUTH_TOKEN": KEY}, False),
        ({"CLAUDE_CODE_USE_FOUNDRY": "1"}, False),
        ({"CLAUDE_CODE_USE_MANTLE": "1"}, False),
    ],
)
def test_claude_code_is_on_a_plan_only_if_nothing_outranks_that_sign_in(model, monkeypatch, env, is_a_plan):
    real_host("claude-code", model, monkeypatch)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    plan = {"accessToken": KEY, "refreshToken": KEY, "expiresAt": 2**42, "scopes": ["user:inference"]}
    files = {".claude/.credentials.json": {"claudeAiOauth": plan}, CLAUDE_SETTINGS: {"env": env}}
    write_files(Path.home(), {name: json.dumps(content) for name, content in files.items()})
    assert headless_host("claude-code").on_subscription == is_a_plan


def test_a_token_in_claude_codes_settings_signs_in_and_those_settings_lift_no_cap(scope, model, monkeypatch):
    real_host("claude-code", model, monkeypatch)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    env = {"ANTHROPIC_AUTH_TOKEN": KEY, "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "64000"}
    write_files(Path.home(), {CLAUDE_SETTINGS: json.dumps({"env": env})})
    configure(replay={"agent": "claude-code"})
    replay_without_servers(monkeypatch)
    assert answer(scope, "claude-code") == "Done." and model.requests[0]["max_tokens"] == 10_000
    model.script = [Shell("env")]
    [run] = replay(scope, make_case(scope), Arm.empty())
    assert run.finished and "PATH=" in model.shown and KEY not in model.shown
    assert {each.headers["authorization"] for each in model.requests} == {f"Bearer {KEY}"}


NO_QUOTA = {"type": "insufficient_quota", "code": "insufficient_quota", "message": "You exceeded your current quota."}
NO_BALANCE = {"type": "invalid_request_error", "message": "Your credit balance is too low to access the API."}


@pytest.mark.parametrize(("host", "status", "fault"), [("codex", 429, NO_QUOTA), ("claude-code", 400, NO_BALANCE)])
def test_an_empty_account_is_named_as_one(scope, model, monkeypatch, host, status, fault):
    real_host(host, model, monkeypatch)
    model.respond = lambda request: (status, {"type": "error", "error": fault})
    with pytest.raises(ModelError, match="out of credit") as raised:
        answer(scope, host)
    assert not isinstance(raised.value, RateLimitedError)
