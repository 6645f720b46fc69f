from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

from seasoned.llm import budget, provider
from seasoned.llm.budget import BudgetError, Cost, reserve, spent_today
from seasoned.llm.model import ContextTooSmallError, ModelError, RateLimitedError, ask
from seasoned.llm.provider import ProviderModel
from tests.support.host_model import HostModelServer
from tests.support.model_server import prompt_of, schema_of
from tests.support.product import configure


class Count(BaseModel):
    number: int


@pytest.fixture
def model(scope, model_server, monkeypatch):
    monkeypatch.setattr(provider, "RETRY_WAITS", (0, 0))
    model_server.use()
    return ProviderModel(scope, "openai/scripted", "critic")


def test_an_invalid_answer_is_sent_back_for_repair(model, model_server):
    model_server.script = ["three, I think", '```json\n{"number": 3}\n```']
    assert ask(model, "How many?", Count).number == 3
    assert schema_of(model_server.requests[0]) == "Count"
    assert "not valid" in prompt_of(model_server.requests[1])


@pytest.mark.parametrize(
    ("answer", "error", "requests"),
    [("yes", ModelError, 3), (429, RateLimitedError, 3), (503, ModelError, 3), (400, ContextTooSmallError, 1)],
)
def test_faults_are_retried_within_bounds_and_then_named(model, model_server, answer, error, requests):
    model_server.respond = lambda request: answer
    with pytest.raises(error):
        ask(model, "How many?", Count)
    assert len(model_server.requests) == requests


def test_secrets_never_reach_the_model(model, model_server):
    model_server.script = [{"number": 1}]
    ask(model, "The key is sk-ant-api03-" + "aB3x" * 10, Count)
    assert "aB3x" not in prompt_of(model_server.requests[0])


def test_a_call_that_the_budget_cannot_cover_is_never_sent(model, model_server):
    configure(budget={"tokens": 100})
    with pytest.raises(BudgetError, match=r"budget\.tokens"):
        ask(model, "How many?", Count)
    assert not model_server.requests


def test_a_priced_model_is_charged_in_money(scope, model_server):
    model_server.use()
    model_server.script = [{"number": 1}]
    ask(ProviderModel(scope, "openai/gpt-4o", "critic"), "How many?", Count)
    assert 0 < spent_today(scope.store).usd < 0.01


def test_parallel_spenders_stop_at_the_limit_and_resume_the_next_day(scope, monkeypatch):
    configure(budget={"runs": 5})

    def spend(_):
        try:
            with reserve(scope, "replay", Cost(runs=1)):
                return True
        except BudgetError:
            return False

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(spend, range(20))) == 5
    monkeypatch.setattr(budget, "today", lambda: "2999-01-01")
    assert spend(None)


@pytest.mark.parametrize(
    ("name", "status", "fault", "is_empty"),
    [
        ("openai/gpt-4o", 429, {"code": "insufficient_quota", "message": "You exceeded your current quota."}, True),
        ("openai/gpt-4o", 402, {"message": "Top up"}, True),
        ("anthropic/claude-haiku-4-5", 400, {"message": "Your credit balance is too low."}, True),
        (
            "gemini/gemini-2.5-pro",
            429,
            {"status": "RESOURCE_EXHAUSTED", "message": "Check your plan and billing."},
            False,
        ),
    ],
)
def test_an_empty_account_is_not_taken_for_a_rate_limit(scope, monkeypatch, name, status, fault, is_empty):
    monkeypatch.setattr(provider, "RETRY_WAITS", (0, 0))
    with HostModelServer() as server:
        server.use()
        server.respond = lambda request: (status, {"error": fault})
        with pytest.raises(ModelError, match="out of credit" if is_empty else "the work waits"):
            ask(ProviderModel(scope, name, "critic"), "How many?", Count)
    assert (len(server.requests) == 1, spent_today(scope.store).usd) == (is_empty, 0)
