"""From a conversation with the real Claude Code, through what it bills for reading that, to the Overview."""

import re

import pytest

from seasoned.llm.budget import spent_today
from tests.support.episodes import reading
from tests.support.host_model import TOKENS_READ, TOKENS_WRITTEN, HostModelServer, Shell, Tool
from tests.support.hosts import real_host
from tests.support.product import configure, run
from tests.support.replays import FIX, TASK, need_sandbox

CHECK = "python3 test_calc.py"
MODEL, USD_A_CALL = "claude-sonnet-4-5", (3 * TOKENS_READ + 15 * TOKENS_WRITTEN) / 1e6


def test_a_conversation_and_the_cost_of_learning_from_it_reach_the_overview(scope, repo, client, monkeypatch):
    configure(model={"name": f"host:claude-code/{MODEL}"})
    need_sandbox()
    with HostModelServer(Shell(CHECK), Shell(FIX), Shell(CHECK)) as model:
        host = real_host("claude-code", model, monkeypatch)
        run(repo, "init", "--host", "claude-code", "--yes")
        host.work(repo, TASK)
        model.requests.clear()  # the user's own conversation is no cost of learning
        model.respond = lambda request: Tool("StructuredOutput", reading(""))
        run(repo, "learn")

    calls = len(model.requests)
    assert calls and FIX in model.shown
    assert spent_today(scope.store).usd == pytest.approx(calls * USD_A_CALL)
    page = " ".join(re.sub(r"<[^>]+>", " ", client.get("/").text).split())
    assert "Tasks recorded 1 With a check 1 Became a case 1" in page
    [(usd, tokens)] = re.findall(r"Spent in \d+ days \$([\d.]+) ([\d,]+) tokens", page)
    assert float(usd) == pytest.approx(calls * USD_A_CALL, rel=0.05)
    assert tokens == f"{calls * (TOKENS_READ + TOKENS_WRITTEN):,}"
