"""The user's own agent reads the history, and the user decides on the lessons in that conversation."""

import json
import random
from pathlib import Path

import pytest

from seasoned.base.paths import EVERYWHERE
from seasoned.reflect.schedule import read_when_due
from seasoned.server.learning import paged
from seasoned.server.tools import HOST_OF_CLIENT
from tests.support.agent import Claude, steps
from tests.support.history import History, answer_to, lesson, ran
from tests.support.product import run
from tests.support.serving import call, in_process, refusal

pytestmark = pytest.mark.anyio
TOPICS = [f"topic{letter}" for letter in "abcdefghij"]


@pytest.fixture
def past(repo, scope):
    """Where Claude Code keeps this project's conversations."""
    return History(Path.home() / ".claude/projects/shop", repo)


async def digest(client):
    pages = [await call(client, "learn")]
    while "last page" not in pages[-1]:
        pages.append(await call(client, "learn", page=len(pages) + 1))
    return "\n".join(pages)


@pytest.fixture
def hooked(monkeypatch):
    """The test's client counts as the host whose hooks it fires."""
    monkeypatch.setitem(HOST_OF_CLIENT, "mcp", "claude-code")


async def test_the_user_decides_on_the_lessons_a_few_at_a_time_and_best_first(scope, repo, past, hooked):
    for topic in TOPICS:
        past.add(f"Please mind {topic} from now on", times=2)
    past.add("Format it", ran("npx prettier"), "No, mind topica")
    lessons = [lesson(f"Mind {each}.", each, personal=each == TOPICS[1]) for each in TOPICS]
    lessons[-1]["worth"] = 5
    lessons[0]["triggers"] = [{"before": "npx"}]
    (agent := Claude(repo)).start()
    agent.prompt("/seasoned:learn")
    async with in_process(repo) as client:
        agent.tool("mcp__seasoned__learn", {}, prompt := await digest(client))
        told = await call(client, "learn", answer=answer_to(prompt, *lessons))
        assert "wait: 10" in told and "Mind" not in told
        question = agent.notice_at_stop()
        assert "1. Mind topicj.\n   You said it in 2 conversations: “Please mind topicj from now on”" in question
        assert "before running `npx`.\n   It would have spoken 1 time" in question
        assert "`keep 3 everywhere`" in question and "9." not in question
        assert "changed nothing" in agent.reply("keep 9")
        assert "kept 1 lesson for all your projects" in agent.reply("keep 1, keep 3 everywhere, drop 2")
        assert "9. Mind topich." in agent.notice_at_stop()
        assert agent.reply("keep all") == "Seasoned has kept 2 lessons."
        assert "No conversation is left to read. Lessons that wait: 5" in await call(client, "learn")

    assert [each.body for each in scope.store.memories.having(project=EVERYWHERE)] == ["Mind topicb."]
    assert Claude(repo, "later").notice_at("SessionStart").startswith("Seasoned: 5 lessons wait")
    briefing = Claude(repo, "next").start()
    assert [topic[-1] for topic in TOPICS if topic in briefing] == list("bhij")
    assert not any("topic" in step.input + step.output or step.kind == "prompt" for step in steps(scope))


async def test_a_faulty_or_early_answer_loses_nothing(scope, repo, past):
    for number in range(80):
        past.add(f"Request {number}: " + "请把这段话记下来。" * 20)
    async with in_process(repo) as client:
        first = await call(client, "learn")
        answer = answer_to(first, lesson("Write it down.", "Request"))
        assert "not read page 2" in await refusal(client, "learn", answer=answer)
        assert "no page 99" in await refusal(client, "learn", page=99)
        await digest(client)
        assert "JSON" in await refusal(client, "learn", answer="I found no lessons.")
        assert "`evidence`" in await refusal(client, "learn", answer={"lessons": [lesson("Made up.", "u99999")]})
        assert "`seasoned review`" in await call(client, "learn", answer=f"```json\n{json.dumps(answer)}\n```")
        run(repo, "pause")
        assert "Recording is off" in await call(client, "learn")
    assert [each.memory.body for each in scope.store.candidates.having()] == ["Write it down."]


async def test_the_user_hears_what_was_left_out_and_once_that_transcripts_are_deleted(scope, repo, past):
    past.add("Please mind topica from now on")
    (damaged := Path.home() / ".claude/projects/shop/damaged.jsonl").write_text("Not JSON")
    async with in_process(repo) as client:
        first = await call(client, "learn", answer=answer_to(await digest(client), lesson("Mind it.", "topica")))
        damaged.unlink()
        second = await call(client, "learn")
    for words, expected in {"reaches back": [True, True], "30 days": [True, False], "left out": [True, False]}.items():
        assert [words in each for each in (first, second)] == expected


def test_pages_fit_and_join_up_to_the_whole():
    chance = random.Random(1)
    for _ in range(200):
        text = "".join(chance.choices(["a", "\n", '"', "中", "😀", "\x01", "x" * 150, "\u2028"], k=100))
        pages = paged(text, 120, 4)
        assert "".join(pages) == text
        assert all(len(json.dumps(each, ensure_ascii=False).encode()) <= 122 for each in pages)
        assert all(each.count("\n") <= 4 for each in pages)


def test_a_scripts_run_does_not_use_up_the_suggestion(scope, repo, past, monkeypatch):
    past.add("Fix the sum", times=8)
    run(repo, "scan", "--json")
    read_when_due(scope, None, asked=False)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    assert not Claude(repo).notice_at_stop()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "1")
    assert "8 conversations" in Claude(repo, "two").notice_at_stop()


def test_the_command_is_suggested_once_for_a_batch_of_new_conversations(scope, repo, past):
    def suggested_after(conversations):
        past.add("Fix the sum", times=conversations)
        run(repo, "scan", "--json")
        read_when_due(scope, None, asked=False)
        return Claude(repo).notice_at_stop()

    assert not suggested_after(7)
    assert (
        suggested_after(1) == "Seasoned has not read 8 conversations yet. `/seasoned:learn` finds the lessons in them."
    )
    assert not suggested_after(10)
    assert "24 conversations" in suggested_after(6)
