"""`scan` with a scripted model: which conversations it pays for, and how a model is offered."""

import json
import os

import pytest

from tests.support.episodes import reading
from tests.support.history import History, ran
from tests.support.model_server import prompt_of, schema_of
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
    if schema_of(request) == "Topics":
        return {"topics": [{"items": ["o1"], "text": RULE}]}
    lessons = [{"kind": "preference", "text": RULE, "steps": [3]}] * ("two things" in prompt_of(request))
    return reading("", *lessons)


def test_the_most_telling_conversation_is_read_first_and_the_budget_holds(cli, history, model_server):
    model_server.use(price=[3, 15])
    model_server.respond = answer
    configure(budget={"usd": 0.5})
    done = cli("scan", history.folder, "--json")
    assert RULE in [each["text"] for each in done.json]
    assert "two things" in prompt_of(model_server.requests[0]) and 1 < len(model_server.requests) < 8
    assert "most telling conversation" in done.err and "at list prices" in done.err
    model_server.requests.clear()
    cli("scan", history.folder, "--no-model")
    assert model_server.requests == []
    cli("scan", history.folder)
    assert not any("two things in one" in prompt_of(each) for each in model_server.requests)


def test_a_model_that_cannot_answer_costs_a_clear_message_and_no_lesson(cli, history, model_server):
    history.add("never touch the .po files")
    model_server.use()
    model_server.respond = lambda request: "Sure! Here you go."
    done = cli("scan", history.folder, "--json")
    assert "Try a stronger `model.name`" in done.err and "never touch the .po files" in json.dumps(done.json)


def test_an_installed_agent_is_offered_once_with_its_cost(history, tmp_path, terminal, monkeypatch):
    (folder := tmp_path / "programs").mkdir()
    (folder / "claude").write_text("#!/bin/sh\nexit 1\n")
    (folder / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    screen = terminal("seasoned", "scan", str(history.folder))
    screen.expect("tokens").expect("Use Claude Code for that?").type("n\n").expect("not be asked again")
    screen.process.kill()
    assert "Use Claude Code" not in terminal("seasoned", "scan", str(history.folder)).finish()
