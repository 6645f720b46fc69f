import json
import random
import subprocess
import sys

import pytest

from seasoned.cli.checkup import model_findings
from seasoned.hosts.headless.estimate import estimate_call
from seasoned.llm.litellm_call import _litellm
from seasoned.llm.prices import price_list_path, price_warnings, tariff_of
from seasoned.memory.store.settings import Settings, validate_settings
from seasoned.memory.store.store import Scope

LOCAL = "http://127.0.0.1:8000/v1"  # never contacted


def test_our_reading_of_the_price_list_agrees_with_litellm():
    makers = ("openai", "anthropic", "gemini", "bedrock_converse", "mistral", "openrouter", "azure")
    listed = [
        name
        for name, entry in json.loads(price_list_path().read_bytes()).items()
        if entry.get("mode") == "chat" and entry["litellm_provider"] in makers and entry.get("input_cost_per_token")
        if "off_peak_pricing" not in entry and "output_cost_per_reasoning_token" not in entry
    ]
    for name in [*random.Random(1).sample(listed, 40), "anthropic/claude-opus-latest", "openai/gpt-4o"]:
        theirs = sum(_litellm().cost_per_token(name, prompt_tokens=5000, completion_tokens=700))
        assert tariff_of(Settings(), name).price.of(5000, 700) == pytest.approx(theirs), name


@pytest.mark.parametrize(
    ("model", "warning"),
    [
        ({"name": "anthropic/claude-opus-4-6", "critic": "host:codex"}, None),
        ({"name": "ollama_chat/mine"}, None),
        ({"name": "openai/mine", "api_base": LOCAL}, None),
        ({"name": "openai/new", "price": [0, 0]}, None),
        ({"name": "openai/new"}, "model.price"),
        ({"name": "openai/new", "api_base": LOCAL, "api_key_env": "GATEWAY_KEY"}, "model.price"),
        ({"name": "gpt-4o", "judge": "azure/my-deployment"}, "azure/my-deployment has no known price"),
        ({"name": "openai/gpt-5.5-pro"}, "more than a day's budget"),
    ],
)
def test_a_model_that_dollars_cannot_limit_is_warned_about(model, warning):
    warnings = price_warnings(validate_settings({"model": model}))
    assert [warning in each for each in warnings] == ([True] if warning else [])


def test_the_warning_is_on_every_screen_until_a_price_is_given(cli, model_server):
    model_server.use()
    model_server.respond = lambda request: "ready"
    cli("config", "set", "model.api_key_env", "GATEWAY_KEY")

    def screens():
        commands = (["config", "set", "model.name", "openai/new"], ["status"])
        findings = [each.detail for each in model_findings(Scope.open("."))]
        return ["no known price" in text for text in (*(cli(*each).out for each in commands), str(findings))]

    assert screens() == [True] * 3
    for wrong in (["3"], ["3", "-1"], ["3", "nan"], ["3", "dear"]):
        cli("config", "set", "model.price", *wrong, status=1)
    cli("config", "set", "model.price", "3", "15")
    assert screens() == [False] * 3


def test_an_estimate_grows_with_the_prompt_and_the_answer_and_admits_an_unknown_price():
    short, long_prompt, long_answer = (
        estimate_call(Settings(), "anthropic/claude-opus-4-6", *sizes) for sizes in ([3500], [35_000], [3500, 6000])
    )
    assert (short.tokens, short.usd) == (3500, pytest.approx(1000 * 5e-6 + 2500 * 25e-6))
    assert all(short.usd < each.usd < each.most.usd < 1 for each in (long_prompt, long_answer))
    unknown = estimate_call(Settings(), "openai/new", 3500)
    assert (short.is_assumed, unknown.is_assumed, unknown.usd) == (False, True, pytest.approx(short.usd))


@pytest.mark.parametrize(
    "model",
    ["anthropic/claude-opus-4-8", "claude-opus-latest", "claude-sonnet-4-6", "gemini/gemini-2.5-pro", "gpt-6-sol"],
)
def test_a_first_reading_fits_the_default_budget_with_what_is_reserved(model):
    assert (most := estimate_call(Settings(), model, 4 * 80_000, 8000).most).tokens > 88_000
    assert most.usd < Settings().budget.usd


def test_neither_status_nor_an_estimate_imports_litellm(cli):
    cli("config", "set", "model.name", "openai/new")
    code = (
        "import sys; from seasoned.hosts.headless.estimate import *; from seasoned.cli.status import status_command; "
        "estimate_call(Settings(), 'gpt-5', 100); status_command([], standalone_mode=False); "
        "exit('litellm' in sys.modules)"
    )
    assert "no known price" in subprocess.check_output([sys.executable, "-c", code], text=True)
