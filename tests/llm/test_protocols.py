"""Each provider's own protocol, through the real litellm."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from pydantic import BaseModel

from seasoned.llm import provider
from seasoned.llm.budget import BudgetError, spent_today
from seasoned.llm.model import CutOffError, ModelError, RateLimitedError, ask
from seasoned.llm.provider import ProviderModel
from seasoned.memory.store import jobs
from seasoned.worker import round as learning
from seasoned.worker.backends import Backends
from seasoned.worker.round import Round
from tests.support.episodes import record
from tests.support.provider_server import HANGS_UP, KEEPS_ALIVE, ProviderServer, Raw, Says

OPENAI, RESPONSES, ANTHROPIC = "openai/gpt-5", "openai/responses/gpt-5", "anthropic/claude-opus-4-6"
BEDROCK, GEMINI = "bedrock/global.anthropic.claude-opus-4-6-v1", "gemini/gemini-2.5-pro"
HOSTED = [OPENAI, RESPONSES, ANTHROPIC, BEDROCK, GEMINI, "azure/gpt-5"]
OLLAMA = ["ollama/unlisted", "ollama_chat/unlisted-too"]
KEYS = {
    "OPENAI_API_KEY": "for-openai",
    "ANTHROPIC_API_KEY": "for-anthropic",
    "GEMINI_API_KEY": "for-gemini",
    "AZURE_API_KEY": "azure-key",
    "AWS_ACCESS_KEY_ID": "aws-id",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
watching = []  # an audit hook cannot be removed, so this says when it applies


class Count(BaseModel):
    number: int


def only_the_endpoint(event, arguments):
    if watching and event in ("socket.connect", "socket.getaddrinfo"):
        (endpoint, others), address = watching[0], arguments[1] if event == "socket.connect" else arguments
        if address[:2] != endpoint:
            others.append(address[:2])
            raise OSError("not the configured endpoint")


sys.addaudithook(only_the_endpoint)


@pytest.fixture
def server(monkeypatch):
    """Any other connection is stopped before it is made, and fails the test."""
    monkeypatch.setattr(provider, "RETRY_WAITS", (0, 0))
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    with ProviderServer() as server:
        server.use()
        watching.append((server.server_address, others := []))
        yield server
        watching.clear()
    assert others == []


@pytest.fixture
def count(scope, server):
    return lambda name, prompt="How many?", **more: ask(ProviderModel(scope, name, "critic"), prompt, Count, **more)


def cap_of(request):
    """Each protocol has its own word for it."""
    options = request | request.get("inferenceConfig", {}) | request.get("generationConfig", {})
    options |= request.get("options", {})
    [cap] = [value for key, value in options.items() if key.startswith("max") or key == "num_predict"]
    return cap


@pytest.mark.parametrize("name", HOSTED + OLLAMA)
def test_a_cut_off_answer_is_paid_for_once_until_the_cap_is_raised(count, server, scope, name):
    server.script = [Says("", cut_off=True, written=10_000)]
    for _ in range(2):
        with pytest.raises(CutOffError, match=r"10,000 tokens.*model\.max_output_tokens 20000"):
            count(name)
    assert spent_today(scope.store).tokens == 10_100
    scope.settings.model.max_output_tokens = 20_000
    assert count(name).number == 3
    assert list(map(cap_of, server.requests)) == [10_000, 20_000]


def test_the_cap_follows_the_caller_and_the_model(count, server):
    count("anthropic/claude-fable-5", "word " * 4000, answer_tokens=6000)  # at $50 a million, within the default budget
    count("openai/gpt-4o")
    count("openai/gpt-4o", answer_tokens=50_000)
    assert list(map(cap_of, server.requests)) == [14_000, 2000, 16_384]


def test_a_small_server_is_asked_again_without_room_for_thinking(count, server):
    said = "'max_tokens' is too large: 10000. This model's maximum context length is 8192 tokens"
    server.script = [Raw(400, {"error": {"message": said}}), Says('{"number": 3}\n\n\n', cut_off=True)]
    assert count("hosted_vllm/small").number == 3
    assert list(map(cap_of, server.requests)) == [10_000, 2000]


@pytest.mark.parametrize(
    ("name", "prices"),  # for a million tokens: read, cached, written to the cache, and written
    [
        (OPENAI, (1.25, 0.125, 1.25, 10)),
        (RESPONSES, (1.25, 0.125, 0, 10)),
        (ANTHROPIC, (5, 0.5, 6.25, 25)),
        (BEDROCK, (5, 0.5, 6.25, 25)),
        (GEMINI, (1.25, 0.125, 0, 10)),
        ("openai/unlisted", (2, 0.2, 2, 8)),
    ],
)
def test_the_cache_is_booked_at_its_own_prices(count, server, scope, name, prices):
    scope.settings.model.price = [2, 8, 0.2]
    server.script = [Says(read=100, cached=50_000, cache_written=4000, written=20)]
    count(name)
    usd = sum(price * tokens for price, tokens in zip(prices, (100, 50_000, 4000, 20), strict=True)) / 1e6
    assert spent_today(scope.store)[:2] == (pytest.approx(usd), 4120 if prices[2] else 120)


def test_an_unpriced_model_is_booked_as_a_strong_one_and_stops_with_the_budget(count, server, scope):
    server.script = [Says(read=160_000, written=0)]
    count("anthropic/unlisted")
    assert spent_today(scope.store).usd == pytest.approx(0.8)
    with pytest.raises(BudgetError, match=r"budget\.usd"):
        count("anthropic/unlisted")
    assert count("openai/my-own").number == 3 and len(server.requests) == 2


def test_parallel_calls_wait_for_each_others_room(scope, server):
    server.respond = lambda request: time.sleep(0.1) or Says()
    model = ProviderModel(scope, "anthropic/claude-fable-5", "replay")  # each reserves over half of the budget
    with ThreadPoolExecutor(2) as pool:
        assert [each.number for each in pool.map(lambda _: ask(model, "How many?", Count), range(2))] == [3, 3]


@pytest.mark.parametrize(("name", "answer"), [(OPENAI, KEEPS_ALIVE), (ANTHROPIC, KEEPS_ALIVE), (RESPONSES, HANGS_UP)])
def test_an_answer_that_never_ends_is_given_up_and_booked_in_full(count, server, scope, name, answer):
    count(name)  # litellm loads each provider on first use
    server.script, scope.settings.model.timeout = [answer], 0.5 if answer == KEEPS_ALIVE else 60
    with pytest.raises(ModelError, match=r"model\.timeout" if answer == KEEPS_ALIVE else "broke"):
        count(name)
    assert len(server.requests) == 2 and spent_today(scope.store).usd > 0.1


@pytest.mark.parametrize("name", HOSTED)
@pytest.mark.parametrize("body", [{}, {"choices": [], "usage": {"prompt_tokens": 9, "total_tokens": 9}}])
def test_a_reply_without_an_answer_is_named_and_costs_only_its_prompt(count, server, scope, name, body):
    server.script = [Raw(200, body)]
    with pytest.raises(ModelError, match="no answer in it"):
        count(name)
    assert len(server.requests) == 1 and 0 < spent_today(scope.store).tokens < 500


def test_a_short_retry_after_is_waited_for(count, server):
    times, server.script = [], [Raw(429, headers={"Retry-After": "1"}), Says()]
    server.respond = lambda request: times.append(time.monotonic()) or server.script.pop(0)
    assert count(OPENAI).number == 3 and times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        *((name, lambda: Raw(429, headers={"Retry-After": "3600"})) for name in HOSTED),
        (RESPONSES, lambda: Raw(503, headers={"Retry-After": formatdate(time.time() + 3600, usegmt=True)})),
        (GEMINI, lambda: Raw(429, {"error": {"code": 429, "details": [{"retryDelay": "3600s"}]}})),
    ],
)
def test_a_long_retry_after_holds_every_request(count, server, scope, name, refusal):
    server.script = [refusal()]
    for prompt in ("How many?", "And now?"):
        with pytest.raises(RateLimitedError) as raised:
            count(name, prompt)
        assert 3500 < raised.value.wait <= 3600
    assert (len(server.requests), spent_today(scope.store)) == (1, (0, 0, 0))


@pytest.mark.parametrize("answer", [Raw(429, headers={"Retry-After": "3600"}), Says("", cut_off=True)])
def test_a_job_is_not_retried_in_the_background_while_that_is_useless(scope, server, answer, monkeypatch):
    server.script = [answer]
    monkeypatch.setattr(learning, "verify_episode", lambda scope, episode, reviewer: ask(reviewer, "How many?", Count))
    jobs.enqueue(scope.store, scope.project.id, "verify", record(scope).id)
    assert Round(Backends(scope), asked=False).run().problems
    assert not jobs.due(scope.store, scope.project.id, "verify", time.time() + 3000)
    assert jobs.due(scope.store, scope.project.id, "verify", time.time() + 31 * 86400)


def test_a_cloud_gets_its_own_sign_in_and_no_endpoint_gets_anothers_key(count, server):
    for name in HOSTED + OLLAMA:
        count(name)
    headers = dict(zip(HOSTED + OLLAMA, (request["headers"] for request in server.requests), strict=True))
    assert headers[BEDROCK]["authorization"].startswith("AWS4-HMAC-SHA256 Credential=aws-id/")
    assert headers["azure/gpt-5"]["api-key"] == "azure-key"
    assert "for-" not in str(headers)


@pytest.mark.parametrize("name", OLLAMA)
def test_ollama_is_given_a_context_that_holds_the_prompt_and_the_answer(count, server, name):
    count(name, "word " * 8000)
    assert [request["options"]["num_ctx"] for request in server.requests] == [32_768]


def test_what_is_missing_is_named_and_costs_nothing(count, server, scope, monkeypatch):
    monkeypatch.setitem(sys.modules, "google", None)
    monkeypatch.delenv("AZURE_API_KEY")
    scope.settings.model.api_key_env, server.script = "MY_KEY", [Raw(401)]
    missing = {"vertex_ai/gemini-2.5-pro": r"seasoned\[vertex\]", "azure/gpt-4o": "credentials", OPENAI: "MY_KEY"}
    for name, words in missing.items():
        with pytest.raises(ModelError, match=words):
            count(name)
    assert spent_today(scope.store) == (0, 0, 0)


@pytest.mark.parametrize("name", HOSTED)
def test_a_reply_tells_cached_input_from_the_rest(server, scope, name):
    server.script = [Says(read=100, cached=50_000)]
    reply = ProviderModel(scope, name, "critic").complete([{"role": "user", "content": "How many?"}])
    assert (reply.prompt_tokens, reply.cached_tokens) == (100, 50_000)
