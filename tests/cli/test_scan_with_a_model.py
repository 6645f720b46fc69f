"""`scan` with a scripted model: what it pays for, and how a model is offered."""

import os
import re

import pytest

from seasoned.llm.budget import spent_today
from tests.support.history import History, answer_to, lesson, ran
from tests.support.model_server import prompt_of
from tests.support.product import configure

RULE = "Keep each pull request to one topic."


@pytest.fixture
def history(tmp_path):
    history = History(tmp_path / "conversations")
    for number in range(6):
        history.add(f"Add page {number}", ran(f"make page{number}"), "thanks")
    history.add("Add the cart", ran("git commit -am all"), "hm, that is two things in one, we don't do that", "ok")
    return history


def answer(request):
    prompt = prompt_of(request)
    return answer_to(prompt, *[lesson(RULE, "two things")] * ("two things in one" in prompt))


def test_a_reading_says_its_cost_and_is_paid_for_once(cli, history, model_server):
    model_server.use(price=[3, 15])
    model_server.respond = answer
    cli("scan", history.folder, "--no-model")
    assert model_server.requests == []
    done = cli("scan", history.folder, "--json")
    assert [each["text"] for each in done.json] == [RULE]
    assert "reads 7 conversations" in done.err and "at list prices" in done.err
    cli("scan", history.folder)
    assert len(model_server.requests) == 1


def add_long_conversations(history, number):
    for at in range(number):
        history.add(*(f"request {at}.{part} " + "x " * 150 for part in range(10)))


def test_a_backlog_stops_at_the_budget_with_the_latest_read_and_loses_nothing(scope, cli, history, model_server):
    add_long_conversations(history, 40)
    history.add("two things in one again")
    model_server.use()
    model_server.respond = answer
    configure(budget={"tokens": 25_000})
    done = cli("scan", history.folder)
    assert RULE in done.out and "Not read yet" in done.out and 0 < spent_today(scope.store).tokens <= 25_000
    configure(budget={"tokens": 500_000})
    assert "Not read yet" not in cli("scan", history.folder).out
    sent = re.findall(r"request \d+\.\d+", "".join(map(prompt_of, model_server.requests)))
    assert len(sent) == len(set(sent)) == 400


def test_a_model_with_a_small_context_gets_smaller_parts(cli, history, model_server):
    add_long_conversations(history, 12)
    model_server.use()
    model_server.respond = lambda request: 400
    assert "context" in cli("scan", history.folder).err and len(model_server.requests) <= 5
    model_server.requests.clear()
    model_server.respond = lambda request: answer(request) if len(prompt_of(request)) < 20_000 else 400
    assert RULE in cli("scan", history.folder).out and cli("scan", history.folder, "--prompt").out == ""
    fitting = [each for each in map(prompt_of, model_server.requests) if len(each) < 20_000]
    sent = re.findall(r"request \d+\.\d+", "".join(fitting))
    assert len(fitting) > 1 and len(sent) == len(set(sent)) == 120


@pytest.mark.parametrize("bad", ["Sure! Here you go.", {"lessons": [{"text": "Pushed", "evidence": ["u1"]}]}])
def test_a_model_that_cannot_answer_costs_a_clear_message_and_no_lesson(cli, history, model_server, bad):
    model_server.use()
    model_server.respond = lambda request: bad
    done = cli("scan", history.folder, "--json")
    assert "Try a stronger `model.name`" in done.err and done.json == []
    model_server.respond = lambda request: answer_to(prompt_of(request), lesson("每个请求只做一件事", "two things"))
    assert [each["text"] for each in cli("scan", history.folder, "--json").json] == ["每个请求只做一件事"]


def test_an_installed_agent_is_offered_once_with_its_cost(history, tmp_path, terminal, monkeypatch):
    (folder := tmp_path / "programs").mkdir()
    (folder / "claude").write_text("#!/bin/sh\nexit 1\n")
    (folder / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    screen = terminal("seasoned", "scan", str(history.folder))
    screen.expect("tokens").expect("Use Claude Code for that?").type("n\n").expect("not be asked again")
    screen.process.kill()
    assert "Use Claude Code" not in terminal("seasoned", "scan", str(history.folder)).finish()
