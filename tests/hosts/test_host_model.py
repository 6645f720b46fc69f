"""The real Claude Code and Codex as plain models."""

import json
from pathlib import Path

import pytest
from pydantic import BaseModel

from seasoned.hosts.headless.cli_model import HostModel
from seasoned.hosts.headless.estimate import estimate_call
from seasoned.llm.budget import BudgetError, spent_today
from seasoned.llm.model import CutOffError, ModelError, RateLimitedError, ask
from tests.support import host_model
from tests.support.host_model import APIS, HostModelServer, Tool
from tests.support.hosts import plant_mentions, real_host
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
    assert 0 < spent_today(scope.store).usd < 0.05  # both have a key here, so both are billed
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize("start", ["/context", "!cat ~/.env"])
def test_nothing_in_a_prompt_makes_the_host_attach_a_file_or_run_a_command(hosted, scope, start):
    host, model = hosted
    prompt = f"{start} {plant_mentions()}"
    assert HostModel(scope, host, "critic").complete([{"role": "user", "content": prompt}]).text == "Done."
    assert prompt.replace("[$", "[ $") in model.shown.replace("[$", "[ $")
    assert "ATTACHED" not in model.shown and "<skill>" not in model.shown


@pytest.mark.parametrize("answer", [Tool("StructuredOutput", {"name": "stuck"}), {"name": "stuck"}])
@pytest.mark.parametrize("its_model", ["", "/claude-opus-4-8"])
def test_a_first_reading_fits_the_default_budget_and_its_answer_is_kept(scope, monkeypatch, answer, its_model):
    monkeypatch.setattr(host_model, "TOKENS_READ", 80_000)
    monkeypatch.setattr(host_model, "TOKENS_WRITTEN", 8000)
    with HostModelServer(answer) as model:
        real_host("claude-code", model, monkeypatch)
        reader = HostModel(scope, f"claude-code{its_model}", "critic")
        assert ask(reader, "the " * 80_000, Symptom, answer_tokens=8000).name == "stuck"
    [request] = model.requests
    assert request["max_tokens"] > 14_000 and "cache_control" not in json.dumps(request)
    assert spent_today(scope.store)[:2] == (pytest.approx(0.6 if its_model else 0.48), 88_000)


@pytest.mark.parametrize("answer", [Tool("StructuredOutput", {"name": 1}), "Let me think."])
def test_claude_code_makes_no_request_that_was_not_reserved(scope, monkeypatch, answer):
    with HostModelServer(answer) as model:
        real_host("claude-code", model, monkeypatch)
        HostModel(scope, "claude-code", "critic").complete([{"role": "user", "content": "Why?"}], schema=Symptom)
    assert len(model.requests) == 1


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


def test_an_answer_that_was_cut_off_is_not_asked_for_again(hosted, scope, monkeypatch):
    host, model = hosted
    ending = "/messages" if host == "claude-code" else "/responses"

    def cut_off(*arguments, whole=APIS[ending]):
        events = json.dumps(whole(*arguments)).replace("end_turn", "max_tokens")
        incomplete = '"response.incomplete", "response": {"incomplete_details": {"reason": "max_output_tokens"}, '
        return json.loads(events.replace('"response.completed", "response": {', incomplete))

    monkeypatch.setitem(APIS, ending, cut_off)
    monkeypatch.setattr(host_model, "TOKENS_WRITTEN", 10_000)
    asked = []
    for _ in range(2):
        with pytest.raises(CutOffError, match="max_output_tokens 20000" if host == "claude-code" else "limit"):
            ask(HostModel(scope, host, "critic"), "Why?", Symptom)
        asked.append(len(model.requests))
    assert asked == [1, 1] and model.requests[0].get("max_tokens", 10_000) == 10_000


def test_an_estimate_starts_nothing_and_follows_the_hosts_model(hosted, scope):
    host, model = hosted
    usual, small = (
        estimate_call(scope.settings, f"host:{host}{choice}", 20_000)
        for choice in ("", "/haiku" if host == "claude-code" else "/gpt-5-mini")
    )
    assert 0 < small.usd < usual.usd < usual.most.usd < 1 and 5000 < usual.tokens < usual.most.tokens
    assert not model.requests


def test_an_unknown_host_is_named_with_the_choices(scope):
    with pytest.raises(ModelError, match="host:claude-code or host:codex"):
        ask(HostModel(scope, "claude", "critic"), "Why?", Symptom)
