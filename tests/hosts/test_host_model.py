"""The real Claude Code and Codex as plain models."""

import json
from pathlib import Path

import pytest
from pydantic import BaseModel

from seasoned.hosts.cli_model import HostModel
from seasoned.llm.budget import BudgetError, spent_today
from seasoned.llm.model import ModelError, RateLimitedError, ask
from tests.support.host_model import HostModelServer, Tool
from tests.support.hosts import real_host
from tests.support.product import configure
from tests.support.repos import write_files


class Symptom(BaseModel):
    name: str


@pytest.fixture(params=["claude-code", "codex"])
def hosted(request, monkeypatch):
    with HostModelServer() as model:
        real_host(request.param, model, monkeypatch)
        yield request.param, model


def test_it_answers_within_the_budget_with_no_hook_and_no_secret(hosted, scope, tmp_path):
    host, model = hosted
    hooks = json.dumps(
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/x"}]}]}}
    )
    write_files(Path.home(), {".claude/settings.json": hooks, ".codex/hooks.json": hooks})
    answer = {"name": "stuck"}
    model.script = [Tool("StructuredOutput", answer)] if host == "claude-code" else ["Let me think.", answer]
    assert ask(HostModel(scope, host, "critic"), "It ran mysql --password hunter2hunter2", Symptom).name == "stuck"
    assert "It ran mysql" in model.shown and "hunter2" not in model.shown
    assert spent_today(scope.store).tokens == 1050 * len(model.requests)
    assert not (tmp_path / "x").exists()


def test_a_rate_limit_and_a_missing_sign_in_leave_the_work_waiting(hosted, scope, monkeypatch):
    host, model = hosted
    model.respond = lambda request: 429
    with pytest.raises(RateLimitedError):
        ask(HostModel(scope, host, "critic"), "Why?", Symptom)
    monkeypatch.delenv("ANTHROPIC_API_KEY" if host == "claude-code" else "SCRIPTED_KEY")
    with pytest.raises(ModelError, match="signed in"):
        ask(HostModel(scope, host, "critic"), "Why?", Symptom)
    assert spent_today(scope.store) == (0, 0, 0)


def test_it_is_not_started_without_room_in_the_budget(hosted, scope):
    host, model = hosted
    configure(budget={"tokens": 100})
    with pytest.raises(BudgetError):
        ask(HostModel(scope, host, "critic"), "Why?", Symptom)
    assert not model.requests


def test_an_unknown_host_is_named_with_the_choices(scope):
    with pytest.raises(ModelError, match="host:claude-code or host:codex"):
        ask(HostModel(scope, "claude", "critic"), "Why?", Symptom)
