"""When the worker has the model read. Conversations come through the hook, and the model is scripted."""

import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from seasoned.llm.budget import today
from seasoned.memory.store import ledger
from seasoned.reflect import schedule
from seasoned.worker.round import learn_everywhere
from tests.support.agent import Claude
from tests.support.history import History, answer_to, lesson
from tests.support.model_server import prompt_of, schema_of
from tests.support.product import run

HOUR = 3600


@pytest.fixture
def worker(scope, model_server, monkeypatch):
    """Wake the worker so many hours from now. Returns the prompts of the readings that it asked for."""
    model_server.use()
    model_server.respond = lambda request: {"lessons": []} if schema_of(request) == "Reading" else 418

    def wake(hours=0, asked=False):
        model_server.requests.clear()
        monkeypatch.setattr(schedule, "time", SimpleNamespace(time=lambda: time.time() + hours * HOUR))
        wake.problems = learn_everywhere(asked=asked)[scope.project.id].problems
        return [prompt_of(each) for each in model_server.requests if schema_of(each) == "Reading"]

    return wake


def talk(repo, words):
    agent = Claude(repo, words.replace(" ", "-"))
    agent.prompt(words)
    agent.end()


def test_a_conversation_is_read_as_soon_as_it_is_at_rest_and_nothing_new_takes_no_call(repo, worker):
    agent = Claude(repo)
    agent.prompt("keep the commits small")
    assert worker() == []
    agent.end()
    [prompt] = worker()
    assert "keep the commits small" in prompt
    assert worker() == worker(hours=30) == worker(asked=True) == []


def test_a_person_who_asks_has_even_an_open_conversation_read(repo, worker):
    Claude(repo).prompt("keep the commits small")
    assert len(worker(asked=True)) == 1


def test_learn_says_how_many_conversations_the_model_read(cli, repo, worker):
    for words in ("keep the commits small", "answer in German"):
        talk(repo, words)
    assert "The model read 2 conversations." in cli("learn").out
    assert cli("learn", "--json").json["read"] == 0


@pytest.mark.parametrize("fault", [401, "Sorry, I cannot."])
def test_a_failed_reading_is_not_tried_again_for_an_hour_and_loses_nothing(repo, worker, model_server, fault):
    talk(repo, "keep the commits small")
    working, model_server.respond = model_server.respond, lambda request: fault
    assert worker() and worker.problems
    model_server.respond = working
    talk(repo, "answer in German")
    assert worker() == worker(hours=0.9) == []
    [prompt] = worker(hours=1.1)
    assert "keep the commits small" in prompt and "answer in German" in prompt


def test_readings_come_at_once_while_they_are_cheap_and_then_the_pause_doubles(scope, repo, worker):
    for number in range(6):
        talk(repo, f"wish number {number}")
        assert len(worker()) == 1
    ledger.book(scope.store, today(), scope.project.id, "critic", (0.2, 0, 0))
    talk(repo, "a last cheap wish")
    assert len(worker()) == 1
    talk(repo, "another wish")
    assert [len(worker(hours)) for hours in (0, 0.9, 1.1)] == [0, 0, 1]
    talk(repo, "a further wish")
    assert [len(worker(hours)) for hours in (3, 3.2)] == [0, 1]
    talk(repo, "an urgent wish")
    assert len(worker(hours=3.2, asked=True)) == 1


def test_a_reading_of_one_conversation_is_shown_earlier_prompts_that_no_lesson_cites(repo, worker, model_server):
    past = History(Path.home() / ".claude/projects/earlier", repo)
    for words in [*(f"fix bug {number} {'soon ' * 50}" for number in range(60)), "keep the commits small"]:
        past.add(words)
    run(repo, "scan", "--no-model")
    model_server.respond = lambda request: answer_to(
        prompt_of(request),
        lesson("Keep each commit small.", "keep the commits small"),
        corrections=["fix bug 0 "],
    )
    assert len(worker()) == 1
    model_server.respond = lambda request: {"lessons": []}
    talk(repo, "add German")
    assert len(worker()) == 1
    talk(repo, "we need a French translation")
    [prompt] = worker()
    earlier, new = prompt.split("# Some of what the owner said before")[1].split("# What the owner said")
    assert "French" in new and "German" not in new
    assert "add German" in earlier and "fix bug 59 " in earlier and "fix bug 0 " in earlier
    assert "fix bug 1 " not in earlier and "keep the commits small" not in earlier
