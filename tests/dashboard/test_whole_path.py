"""From a hook's refusal, and from a model's call, to the Overview's figures. The model is scripted."""

import html
import re

import pytest

from seasoned.llm.budget import spent_today
from tests.dashboard.test_pages import words
from tests.support.agent import Claude
from tests.support.history import answer_to, lesson
from tests.support.host_model import TOKENS_READ, TOKENS_WRITTEN, HostModelServer, Shell, Tool
from tests.support.hosts import real_host
from tests.support.model_server import prompt_of
from tests.support.product import configure, run
from tests.support.replays import FIX, TASK

MODEL, USD_A_CALL = "claude-sonnet-4-5", (3 * TOKENS_READ + 15 * TOKENS_WRITTEN) / 1e6


def answer(cli, client):
    """The Overview's answer, which has to be that of `status`."""
    lines = re.findall(r"<li class=.*?</li>", client.get("/").text.partition('class="answer"')[2].partition("</ul>")[0])
    shown = " ".join(html.unescape(re.sub(r"<[^>]+>", "", line)) for line in lines)
    assert shown and shown in " ".join(cli("status").out.replace("`", "").split())
    return shown


def follow(client, page, pattern):
    link = html.unescape(re.search(rf'href="({pattern}[^"#]*)', page.text)[1])
    return client.get(link, params=client.base_url.join(link).params)


def test_a_hooks_refusal_becomes_a_stopped_mistake_that_leads_to_its_conversation(scope, repo, cli, client):
    cli("add", "no-npx", "--before", "npx", "-b", "Use pnpm exec.")
    assert answer(cli, client).startswith("No agent has received anything")
    for name, sends_it_again in (("heeds", False), ("insists", True)):
        agent = Claude(repo, name)
        agent.prompt(f"format the code, said to one who {name}")
        assert agent.before("npx prettier .")
        assert not agent.before("npx prettier ." if sends_it_again else "pnpm exec prettier .")
        agent.stop()
    cli("learn")
    assert answer(cli, client) == (
        "Repeats are not counted in 2 conversations that no model has read. Stopped 1 mistake: “Use pnpm exec.” "
        "Seasoned spent nothing in 30 days."
    )
    entry = follow(client, client.get("/"), "/library/entry")
    assert "complied 1 time, and went on regardless 1 time" in words(entry)
    assert "one who insists" in words(follow(client, entry, "/conversation"))


def test_a_models_reading_becomes_a_repeat_with_its_quotation_and_its_cost(
    scope, repo, cli, client, history, model_server
):
    for day in range(6):
        history.add(f"add page {day}", *[f"small commits, take {day}"] * (day % 3 == 0))
    model_server.use(price=[3, 15])
    model_server.respond = lambda request: answer_to(prompt_of(request), lesson("Commit often.", "small commits"))
    [found] = cli("scan", history.folder, "--json").json
    cli("review", "approve", found["id"])
    for name, prompt in (("one", "add a cart"), ("two", "one huge commit again?")):
        agent = Claude(repo, name)
        assert "Commit often." in agent.start()
        agent.prompt(prompt)
        agent.stop()
    news = {"id": "Commit often.", "repeated": ["huge commit"]}
    model_server.respond = lambda request: answer_to(prompt_of(request), known=[news])
    cli("learn")

    read, written = sum(len(prompt_of(each)) // 4 for each in model_server.requests), 20 * len(model_server.requests)
    told, usd, tokens = re.fullmatch(
        r"(.*) Learning cost \$(\S+), (\S+) tokens in 30 days.", answer(cli, client)
    ).groups()
    assert told == (
        "You repeated a kept lesson 1 time in 2 conversations, against 2 in 6 before. That is too few to tell. "
        "Still fails (said again 1×): “Commit often.”"
    )
    assert tokens == f"{read + written:,}" and float(usd) == pytest.approx((3 * read + 15 * written) / 1e6, rel=0.05)
    quotations = follow(client, client.get("/"), "/repeats")
    assert all(text in words(quotations) for text in ("one huge commit again?", "take 0", "take 3"))
    assert "one huge commit again?" in words(follow(client, quotations, "/conversation"))


def test_what_the_real_claude_code_bills_for_a_reading_reaches_the_overview(scope, repo, client, monkeypatch):
    configure(model={"name": f"host:claude-code/{MODEL}"})
    with HostModelServer(Shell(FIX)) as model:
        host = real_host("claude-code", model, monkeypatch)
        run(repo, "init", "--host", "claude-code", "--yes")
        host.work(repo, TASK)
        model.requests.clear()  # the user's own conversation is no cost of learning
        model.respond = lambda request: Tool("StructuredOutput", {"lessons": []})
        run(repo, "learn")

    calls = len(model.requests)
    assert calls and spent_today(scope.store).usd == pytest.approx(calls * USD_A_CALL)
    [(usd, tokens)] = re.findall(r"Learning cost \$([\d.]+), ([\d,]+) tokens", words(client.get("/")))
    assert float(usd) == pytest.approx(calls * USD_A_CALL, rel=0.05)
    assert tokens == f"{calls * (TOKENS_READ + TOKENS_WRITTEN):,}"
